"""The transformer cross-encoders that mgcnn is compared with, and a plain way to fine-tune them.

They get what our models get: tokens made once, batches of similar lengths, and the same losses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from mgcnn.data.groups import Groups
from mgcnn.datamodules.batching.sampler import BucketSampler, Shard
from mgcnn.nn.batch import Texts
from mgcnn.task import Task

SCORING_BATCH_SIZE = 32
WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Checkpoint:
    name: str
    lr: float


PEERS = {
    "tinybert": Checkpoint("cross-encoder/ms-marco-TinyBERT-L2-v2", lr=2e-4),
    "minilm": Checkpoint("cross-encoder/ms-marco-MiniLM-L6-v2", lr=5e-5),
}


@dataclass
class EncodedPairs:
    """Pair i is `offsets[i]:offsets[i + 1]` of `ids` and `segments`."""

    ids: np.ndarray
    segments: np.ndarray
    offsets: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def inputs(self, rows: np.ndarray) -> dict[str, Tensor]:
        """A padded batch, by the names that transformers' models take."""
        ids = Texts.gather(self.ids, self.offsets, rows)
        return {
            "input_ids": ids.ids,
            "token_type_ids": Texts.gather(self.segments, self.offsets, rows).ids,
            "attention_mask": (torch.arange(ids.ids.shape[1]) < ids.lengths[:, None]).long(),
        }


class Peer:
    """A pretrained cross-encoder. For any `task` but ranking, which it was trained on, its head is new."""

    def __init__(self, key: str, task: Task | None = None, device: str = "cpu") -> None:
        self.checkpoint = PEERS[key]
        self.device = device
        self.tokenizer = AutoTokenizer.from_pretrained(self.checkpoint.name)
        self.model = AutoModelForSequenceClassification.from_pretrained(self.checkpoint.name)
        if task is not None and task.kind != "ranking":
            self.model.classifier = torch.nn.Linear(self.model.config.hidden_size, task.outputs)
        self.model.to(device)

    def encode(self, text_a: Sequence[str], text_b: Sequence[str]) -> EncodedPairs:
        encoded = self.tokenizer(list(text_a), list(text_b), truncation=True, return_attention_mask=False)
        return EncodedPairs(
            ids=np.concatenate(encoded["input_ids"]),
            segments=np.concatenate(encoded["token_type_ids"]),
            offsets=np.cumsum([0, *map(len, encoded["input_ids"])]),
        )

    def forward(self, pairs: EncodedPairs, rows: np.ndarray) -> Tensor:
        inputs = {name: tensor.to(self.device) for name, tensor in pairs.inputs(rows).items()}
        return self.model(**inputs).logits

    @torch.inference_mode()
    def logits(self, pairs: EncodedPairs) -> np.ndarray:
        """[pairs, outputs], in the order given."""
        self.model.eval()
        order = np.argsort(pairs.lengths, kind="stable")
        batches = np.split(order, range(SCORING_BATCH_SIZE, len(order), SCORING_BATCH_SIZE))
        return torch.cat([self.forward(pairs, rows) for rows in batches]).cpu().numpy()[np.argsort(order)]


class FineTuner:
    """AdamW with warm-up, linear decay and clipping, for `epochs` passes over `items` pairs or groups."""

    def __init__(
        self, peer: Peer, task: Task, *, items: int, epochs: int, batch_size: int, lr: float | None = None
    ) -> None:
        self.peer = peer
        self.task = task
        self.sampler = BucketSampler(items, batch_size, Shard())
        self.optimizer = torch.optim.AdamW(peer.model.parameters(), lr=lr or peer.checkpoint.lr, fused=True)
        steps = epochs * len(self.sampler)
        self.schedule = get_linear_schedule_with_warmup(self.optimizer, round(WARM_UP_SHARE * steps), steps)

    def steps(self, pairs: EncodedPairs, groups: Groups, rng: np.random.Generator) -> Iterator[int]:
        """One pass over `groups`, whose rows index `pairs`, yielding each step's number of pairs.

        Unless ranking, each group is one pair.
        """
        self.peer.model.train()
        for indices in self.sampler.batches(groups.highest(pairs.lengths[groups.a_rows]), rng):
            batch = groups.select(indices)
            self._loss(self.peer.forward(pairs, batch.a_rows), batch).backward()
            torch.nn.utils.clip_grad_norm_(self.peer.model.parameters(), 1.0)
            self.optimizer.step()
            self.schedule.step()
            self.optimizer.zero_grad()
            yield len(batch.targets)

    def _loss(self, logits: Tensor, batch: Groups) -> Tensor:
        targets = torch.from_numpy(batch.targets).to(logits.device)
        if self.task.kind == "classes":
            return functional.cross_entropy(logits, targets.long())
        if self.task.kind != "ranking":
            return functional.binary_cross_entropy_with_logits(logits[:, 0], targets)
        positions = torch.from_numpy(batch.positions()).to(logits.device)
        scores = logits[positions, 0].masked_fill(positions < 0, torch.finfo(logits.dtype).min)
        relevance = targets[positions].masked_fill(positions < 0, 0)
        return functional.cross_entropy(scores, relevance / relevance.sum(dim=1, keepdim=True))
