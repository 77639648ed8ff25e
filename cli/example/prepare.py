"""Save scikit-learn's copy of the digits once, so that training needs only numpy."""

import numpy as np
from data import DATA_FILE


def main() -> None:
    if DATA_FILE.exists():
        return
    from sklearn.datasets import load_digits  # Slow to import, so only when it is needed.

    digits = load_digits()
    partial = DATA_FILE.with_suffix(".partial.npz")
    np.savez(partial, images=digits.data.astype(np.uint8), labels=digits.target)
    partial.replace(DATA_FILE)
    print(f"Saved {len(digits.target)} images to {DATA_FILE.name}")


if __name__ == "__main__":
    main()
