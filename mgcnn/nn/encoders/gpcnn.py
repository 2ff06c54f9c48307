"""The paper's generalised phrase CNN (section 4)."""

import torch
from torch import Tensor, nn

from mgcnn.nn.convolution import Convolution
from mgcnn.nn.encoders.base import Encoder, window
from mgcnn.nn.masks import length_mask, lowest, masked_max
from mgcnn.nn.phrases import Level


def dynamic_k(lengths: Tensor, block: int, blocks: int, alpha: int) -> Tensor:
    """Eq. 2: how many values block `block`, counted from 1, keeps."""
    if block == blocks:
        return torch.ones_like(lengths)
    return (((blocks - block) * lengths + blocks - 1) // blocks).clamp(min=alpha)


def k_max(sequence: Tensor, counts: Tensor, k: Tensor, size: int) -> Tensor:
    """Each dimension's `k` largest of the first `counts` values, in their order, then zeros.

    Of equal values the earlier is kept. [texts, positions, dim], [texts], [texts] -> [texts, size, dim]
    """
    kept = length_mask(k, size)[..., None]
    positions = sequence.shape[1]
    real = torch.where(length_mask(counts, positions)[..., None], sequence.detach(), lowest(sequence))
    largest = real.argsort(dim=1, descending=True, stable=True)[:, :size]
    in_order = torch.where(kept, largest, positions - 1).sort(dim=1).values
    return sequence.gather(1, in_order) * kept


class GPCNN(Encoder):
    """Blocks of wide convolution (Eq. 1) and dynamic k-max pooling (Eq. 2).

    Args:
        blocks: L, the number of blocks.
        width: w, the width of every filter.
        alpha: The least number of values that a block before the last passes on.
        sums: Above 0, each filter starts as a sum of its window, weighted by a bell curve of this norm. A
            phrase then starts near its words, and so can come to match one. At 0, filters start near zero.
    """

    start_only = ("sums",)

    def __init__(self, blocks: int = 2, width: int = 5, alpha: int = 4, sums: float = 0.0) -> None:
        super().__init__()
        self.blocks, self.width, self.alpha, self.sums = blocks, width, alpha, sums
        self._require_positive("blocks", "width", "alpha", *["sums"] * bool(sums))

    def level_names(self) -> list[str]:
        return [f"block {block}" for block in range(1, self.blocks + 1)]

    def build(self, dim: int) -> None:
        reach = self.width - 1
        convolutions = [Convolution(dim, self.width, before=reach, after=reach) for _ in range(self.blocks)]
        self.convolutions = nn.ModuleList(convolutions)
        for convolution in convolutions:
            # Small, so that untrained phrases add little noise to the matches of words.
            nn.init.normal_(convolution.weight, std=0.17 / (self.width * dim) ** 0.5)
            if self.sums:
                bell = (-((torch.arange(self.width) - reach / 2) ** 2) / 2).exp()
                convolution.weight.data = torch.kron(self.sums * bell[None] / bell.norm(), torch.eye(dim))
                nn.init.zeros_(convolution.bias)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        levels: list[Level] = []
        sequence, counts, sizes = words, lengths, self.padded_sizes(words.shape[1])
        for block, convolution in enumerate(self.convolutions, 1):
            sequence, counts = convolution(sequence).tanh(), counts + self.width - 1  # Eq. 1
            levels.append((sequence, counts))
            if block < self.blocks:
                k = torch.minimum(dynamic_k(lengths, block, self.blocks, self.alpha), counts)
                sequence, counts = k_max(sequence, counts, k, sizes[block + 1] - self.width + 1), k
        return levels, masked_max(sequence, length_mask(counts, sequence.shape[1]))

    def padded_sizes(self, tokens: int) -> list[int]:
        """Of the words, each block and the chunk. Asking a tensor for its largest k would stall a GPU."""
        sizes, k = [tokens], tokens
        for block in range(1, self.blocks + 1):
            sizes.append(k + self.width - 1)
            share = ((self.blocks - block) * tokens + self.blocks - 1) // self.blocks
            k = torch.sym_min(torch.sym_max(share, self.alpha), sizes[-1])
        return [*sizes, 1]

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        # After k-max pooling, each dimension of a vector comes from a different place in the text.
        return window(position, self.width, length) if level == 0 else None
