"""A tiny model that predicts the next character of scikit-learn's descriptions of its data sets."""

import re
from functools import cache

import numpy as np
from scipy.special import log_softmax
from sklearn import datasets

ALPHABET = " abcdefghijklmnopqrstuvwxyz"
STEPS = 120
BATCH_SIZE = 64
EMBEDDING_SIZE = 8
LONGEST_CONTEXT = 6


@cache
def windows() -> tuple[np.ndarray, np.ndarray]:
    """Stretches of text for training and for validation. Every fifth block of 200 characters is held out."""
    loaders = (datasets.load_iris, datasets.load_digits, datasets.load_wine, datasets.load_breast_cancer)
    text = " ".join(re.findall("[a-z]+", " ".join(load().DESCR for load in loaders).lower()))
    rows = np.lib.stride_tricks.sliding_window_view([ALPHABET.index(letter) for letter in text], LONGEST_CONTEXT + 1)
    is_held_out = np.arange(len(rows)) // 200 % 5 == 0
    return rows[~is_held_out], rows[is_held_out]


class Model:
    def __init__(self, context: int, hidden: int, activation: str, init_scale: float, rng: np.random.Generator) -> None:
        shapes = [(len(ALPHABET), EMBEDDING_SIZE), (context * EMBEDDING_SIZE, hidden), (hidden, len(ALPHABET))]
        scales = [1, init_scale / np.sqrt(context * EMBEDDING_SIZE), init_scale / np.sqrt(hidden)]
        self.weights = [rng.normal(0, scale, shape) for scale, shape in zip(scales, shapes, strict=True)]
        self.context, self.is_relu = context, activation == "relu"

    def loss_and_gradients(self, rows: np.ndarray) -> tuple[float, list[np.ndarray]]:
        embedding, first, second = self.weights
        letters = np.eye(len(ALPHABET))[rows[:, -1 - self.context : -1].ravel()]
        targets = np.eye(len(ALPHABET))[rows[:, -1]]
        inputs = (letters @ embedding).reshape(len(rows), -1)
        hidden = np.maximum(inputs @ first, 0) if self.is_relu else np.tanh(inputs @ first)
        log_probabilities = log_softmax(hidden @ second, axis=1)

        d_logits = (np.exp(log_probabilities) - targets) / len(rows)
        d_hidden = d_logits @ second.T * (hidden > 0 if self.is_relu else 1 - hidden**2)
        d_embedding = letters.T @ (d_hidden @ first.T).reshape(-1, EMBEDDING_SIZE)
        loss = -(log_probabilities * targets).sum() / len(rows)
        return loss, [d_embedding, inputs.T @ d_hidden, hidden.T @ d_logits]


def language_model_loss(seed: int, optimizer: str, rate: float, momentum: float, decay: bool, **shape) -> float:
    rng = np.random.default_rng(seed)
    train, validation = windows()
    model = Model(rng=rng, **shape)
    means, squares = ([np.zeros_like(weights) for weights in model.weights] for _ in range(2))
    for step, batch in enumerate(rng.choice(train, (STEPS, BATCH_SIZE)), start=1):
        size = rate * (1 - step / STEPS) if decay else rate
        _, gradients = model.loss_and_gradients(batch)
        for weights, gradient, mean, square in zip(model.weights, gradients, means, squares, strict=True):
            mean += (1 - momentum) * (gradient - mean)
            if optimizer == "adam":
                square += 0.01 * (gradient**2 - square)
                weights -= size * mean / (1 - momentum**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            else:
                weights -= size * mean / (1 - momentum)
    return model.loss_and_gradients(validation)[0]
