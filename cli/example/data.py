"""The digits, and their fixed split into training and validation sets."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA_FILE = Path(__file__).parent / "digits.npz"
CLASSES = 10


class Split(NamedTuple):
    images: np.ndarray  # (n, 64): 8x8 pixels, from 0 to 1.
    labels: np.ndarray  # (n,): the digit.


def load_splits() -> tuple[Split, Split]:
    """The training set and the validation set. Every third image is held out."""
    if not DATA_FILE.exists():
        raise SystemExit(f"{DATA_FILE.name} is missing. Run `python prepare.py` first.")
    with np.load(DATA_FILE) as stored:
        images, labels = stored["images"].astype(np.float32) / 16, stored["labels"]
    held_out = np.arange(len(labels)) % 3 == 0
    return Split(images[~held_out], labels[~held_out]), Split(images[held_out], labels[held_out])
