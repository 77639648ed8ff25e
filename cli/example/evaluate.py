"""How a model is scored."""

from collections.abc import Callable

import numpy as np
from data import Split


def evaluate(predict: Callable[[np.ndarray], np.ndarray], split: Split) -> tuple[float, float]:
    """Mean cross-entropy and accuracy. `predict` maps images to one logit per class."""
    logits = predict(split.images).astype(np.float64)
    logits -= logits.max(axis=1, keepdims=True)
    log_probabilities = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    loss = -log_probabilities[np.arange(len(split.labels)), split.labels].mean()
    accuracy = (logits.argmax(axis=1) == split.labels).mean()
    return float(loss), float(accuracy)
