"""Results that every rank, and a resumed run, must agree on."""

from collections.abc import Callable

import numpy as np

from mgcnn.cache import cached_folder


def cached_array(kind: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    folder = cached_folder(kind, key, lambda draft: np.save(draft / "array.npy", compute()))
    return np.load(folder / "array.npy")
