"""What the processes of a run do together."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from lightning.pytorch import Trainer
from torch import Tensor, distributed

from mgcnn import acceleration
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network, TextEncoder

T = TypeVar("T")


def gather(trainer: Trainer, value: T) -> list[T]:
    """Every rank's value, on every rank."""
    values = [value] * trainer.world_size
    if len(values) > 1:
        with torch.inference_mode(False):  # collectives write to their buffers from another thread
            distributed.all_gather_object(values, value)
    return values


def in_row_order(outputs: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Batches' rows and values, joined and sorted on the CPU, without the fillers of idle ranks."""
    rows, values = (torch.cat(column).cpu() for column in zip(*outputs, strict=True))
    order = rows.argsort(stable=True)[int((rows < 0).sum()) :]
    return rows[order], values[order]


def freeze_unused(network: Network | TextEncoder, vocab_size: int) -> None:
    """DDP raises on weights that get no gradient, such as a phrase projection under a Siamese head."""
    texts = Texts(torch.arange(1, 25).view(2, 12) % vocab_size, torch.tensor([12, 7]))
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    with acceleration.disabled():  # a kernel may give zeros where a GPU would give no gradient
        output = network(texts, texts) if isinstance(network, Network) else network(texts).chunk
        gradients = torch.autograd.grad(output.sum(), weights, allow_unused=True)
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.requires_grad_(gradient is not None)
