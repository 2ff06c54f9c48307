"""A temporal convolutional network."""

from torch import Tensor, nn

from mgcnn.nn.convolution import Convolution
from mgcnn.nn.encoders.base import Encoder, last_position, window
from mgcnn.nn.phrases import Level


class _ResidualBlock(nn.Module):
    """ReLU(x + F(x)), where F is two causal convolutions."""

    def __init__(self, dim: int, width: int, dilation: int) -> None:
        super().__init__()
        reach = (width - 1) * dilation
        self.first = Convolution(dim, width, before=reach, after=0, dilation=dilation)
        self.second = Convolution(dim, width, before=reach, after=0, dilation=dilation)

    def forward(self, sequence: Tensor) -> Tensor:
        return (sequence + self.second(self.first(sequence).relu())).relu()


class TCN(Encoder):
    """Causal, dilated convolutions in residual blocks; the text's vector is its last position's.

    Args:
        blocks: The number of blocks. The dilation doubles with each.
        width: The width of every filter.
    """

    def __init__(self, blocks: int = 3, width: int = 3) -> None:
        super().__init__()
        self.blocks, self.width = blocks, width
        self._require_positive("blocks", "width")

    def level_names(self) -> list[str]:
        return ["state"]

    def build(self, dim: int) -> None:
        self.stack = nn.Sequential(
            *(_ResidualBlock(dim, self.width, 2**block) for block in range(self.blocks))
        )

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        states = self.stack(words)
        return [(states, lengths)], last_position(states, lengths)

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        return window(position, 1 + 2 * (self.width - 1) * (2**self.blocks - 1), length)
