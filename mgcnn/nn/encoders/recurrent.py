"""LSTM encoders."""

import torch
from torch import Tensor, nn

from mgcnn.nn.encoders.base import Encoder, last_position
from mgcnn.nn.phrases import Level
from mgcnn.nn.precision import full_precision


def _reverse(sequence: Tensor, lengths: Tensor) -> Tensor:
    """Each text back to front, with its padding still at the end."""
    positions = torch.arange(sequence.shape[1], device=sequence.device)
    source = torch.where(positions < lengths[:, None], lengths[:, None] - 1 - positions, positions)
    return sequence.gather(1, source[..., None].expand_as(sequence))


class LSTM(Encoder):
    """The hidden state at each token; the text's vector is the state at its last one."""

    def level_names(self) -> list[str]:
        return ["state"]

    def build(self, dim: int) -> None:
        self.lstm = nn.LSTM(dim, dim, batch_first=True)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        states = _run(self.lstm, words)
        return [(states, lengths)], last_position(states, lengths)

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        return 0, position + 1


class BiLSTM(Encoder):
    """Both directions' states, joined and projected; the text's vector joins the two last states."""

    def level_names(self) -> list[str]:
        return ["state"]

    def build(self, dim: int) -> None:
        # Two LSTMs rather than a packed sequence, which needs the lengths on the host.
        self.forwards = nn.LSTM(dim, dim, batch_first=True)
        self.backwards = nn.LSTM(dim, dim, batch_first=True)
        self.project = nn.Linear(2 * dim, dim)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        ahead = _run(self.forwards, words)
        behind = _reverse(_run(self.backwards, _reverse(words, lengths)), lengths)
        chunk = torch.cat([last_position(ahead, lengths), behind[:, 0]], dim=-1)
        return [(self.project(torch.cat([ahead, behind], dim=-1)), lengths)], self.project(chunk)


def _run(lstm: nn.LSTM, words: Tensor) -> Tensor:
    # In fp32: a CPU without native bf16 has no bf16 LSTM kernel.
    with full_precision(words):
        return lstm(words.float())[0]
