"""Summing arrays that are mostly zeros, as the gradient of a table of word vectors is.

An array is cut into blocks, and a flag says whether a block holds anything. Other blocks are never touched.
"""

import numpy as np

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.training.buffers import add_scaled, copy_scaled

BLOCK = 64  # floats


@kernel
def pack(blocks: np.ndarray, flags: np.ndarray, values: np.ndarray, scale: float) -> None:
    for block in range((len(values) + BLOCK - 1) // BLOCK):
        part, nonzero = values[block * BLOCK : (block + 1) * BLOCK], np.int32(0)
        for i in range(len(part)):
            nonzero = np.int32(nonzero + (part[i] != 0))
        flags[block] = nonzero > 0
        if nonzero:
            copy_scaled(blocks, block * BLOCK, scale, part, 0, len(part))


@kernel
def add_up(blocks: np.ndarray, flags: np.ndarray, start: int, end: int) -> None:
    """The last of `blocks` [arrays + 1, blocks, BLOCK] gets the sum of the others, from `start` to `end`."""
    last, count = len(flags) - 1, flags.shape[1]
    for block in range(start, end):
        at, begun = (last * count + block) * BLOCK, False
        for array in range(last):
            if flags[array, block] and begun:
                add_scaled(blocks, at, 1.0, blocks, (array * count + block) * BLOCK, BLOCK)
            elif flags[array, block]:
                copy_scaled(blocks, at, 1.0, blocks, (array * count + block) * BLOCK, BLOCK)
                begun = True
        flags[last, block] = begun


@kernel
def unpack(values: np.ndarray, blocks: np.ndarray, flags: np.ndarray) -> None:
    for block in range((len(values) + BLOCK - 1) // BLOCK):
        if flags[block]:
            at = block * BLOCK
            copy_scaled(values, at, 1.0, blocks, at, min(BLOCK, len(values) - at))
