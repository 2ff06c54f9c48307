"""A cross-encoder of TinyBERT-L2's shape, with random weights. Speed doesn't depend on them."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import BertConfig, BertForSequenceClassification

from benchmarks.gpu_data import WORDS
from benchmarks.peers import PEERS, EncodedPairs, FineTuner, Peer
from mgcnn.data.groups import Groups
from mgcnn.task import Task

_SHAPE = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 512}
_IDS = {word: number for number, word in enumerate(["[PAD]", "[CLS]", "[SEP]", *WORDS])}
_TRAINING_BATCH = 64  # as ours
_SCORING_BATCH = {"cpu": 32, "cuda": 512}


class ShapedPeer(Peer):
    """Its tokenizer is a look-up of whole words, which costs less than a real one."""

    def __init__(self, device: str) -> None:
        self.checkpoint, self.device = PEERS["tinybert"], device
        self.model = BertForSequenceClassification(BertConfig(num_labels=1, **_SHAPE)).to(device)

    def encode(self, text_a: Sequence[str], text_b: Sequence[str]) -> EncodedPairs:
        rows = [f"[CLS] {a} [SEP] {b} [SEP]".split() for a, b in zip(text_a, text_b, strict=True)]
        ids = np.array([_IDS[word] for row in rows for word in row])
        return EncodedPairs(ids, np.zeros_like(ids), np.cumsum([0, *map(len, rows)]))

    @torch.inference_mode()
    def score(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        self.model.eval()
        encoded, size = self.encode(*zip(*pairs, strict=True)), _SCORING_BATCH[self.device]
        order = np.argsort(encoded.lengths)
        batches = np.split(order, range(size, len(order), size))
        return torch.cat([self.forward(encoded, rows) for rows in batches]).cpu().numpy()[np.argsort(order)]

    def train_on(self, pairs: EncodedPairs) -> None:
        """One epoch."""
        count = len(pairs.lengths)
        groups = Groups.of_rows(np.arange(count), (np.arange(count) % 2).astype(np.float32))
        tuner = FineTuner(self, Task("binary", ("0", "1")), items=count, epochs=1, batch_size=_TRAINING_BATCH)
        for _ in tuner.steps(pairs, groups, np.random.default_rng(0)):
            pass
        float(next(self.model.parameters()).detach().sum())  # waits for the device
