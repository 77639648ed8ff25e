"""A network with one hidden layer, and its gradients."""

import numpy as np


class Network:
    def __init__(self, inputs: int, hidden: int, classes: int, dropout: float, rng: np.random.Generator) -> None:
        self.dropout = dropout
        self.rng = rng
        self.parameters = {
            "w1": self._weights(inputs, hidden),
            "b1": np.zeros(hidden, np.float32),
            "w2": self._weights(hidden, classes),
            "b2": np.zeros(classes, np.float32),
        }

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self._logits(self._hidden(images))

    def loss_and_gradients(self, images: np.ndarray, labels: np.ndarray) -> tuple[float, dict[str, np.ndarray]]:
        """Mean cross-entropy on one batch, with dropout, and its gradient for each parameter."""
        hidden = self._hidden(images)
        kept = (self.rng.random(hidden.shape, np.float32) >= self.dropout) / np.float32(1 - self.dropout)
        hidden *= kept
        probabilities = softmax(self._logits(hidden))
        rows = np.arange(len(labels))
        loss = -np.log(probabilities[rows, labels] + 1e-12).mean()

        d_logits = probabilities
        d_logits[rows, labels] -= 1
        d_logits /= len(labels)
        d_hidden = (d_logits @ self.parameters["w2"].T) * kept * (hidden > 0)
        return float(loss), {
            "w1": images.T @ d_hidden,
            "b1": d_hidden.sum(axis=0),
            "w2": hidden.T @ d_logits,
            "b2": d_logits.sum(axis=0),
        }

    def _hidden(self, images: np.ndarray) -> np.ndarray:
        return np.maximum(images @ self.parameters["w1"] + self.parameters["b1"], 0)

    def _logits(self, hidden: np.ndarray) -> np.ndarray:
        return hidden @ self.parameters["w2"] + self.parameters["b2"]

    def _weights(self, inputs: int, outputs: int) -> np.ndarray:
        return self.rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)


def softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)
