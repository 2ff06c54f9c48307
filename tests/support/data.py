"""Small inputs for the datamodules' tests."""

import csv
import zlib
from types import SimpleNamespace

import numpy as np

from mgcnn.vocabulary.tokenizer import Tokens


class WordTokenizer:
    """One token a word, so that a test can tell from a batch which text it holds."""

    def __init__(self, max_tokens=512):
        self.max_tokens = max_tokens
        self.calls = 0

    def ids(self, text):
        return [1 + zlib.crc32(word.encode()) % 1_000_003 for word in text.split()][: self.max_tokens]

    def encode(self, texts):
        self.calls += 1
        rows = [self.ids(text) for text in texts]
        cut = np.array([len(text.split()) > self.max_tokens for text in texts])
        return Tokens(np.concatenate(rows).astype(np.int32), np.cumsum([0, *map(len, rows)]), cut)


def write_csv(path, rows, header=("text_a", "text_b", "label")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def varied_rows(count, labels=("no", "yes"), tag=""):
    """Distinct pairs of many lengths."""
    return [
        (f"a{tag}{i}" + " x" * (i * 7 % 13), f"b{tag}{i}" + " y" * (i * 5 % 11), labels[i % len(labels)])
        for i in range(count)
    ]


def ready(data, rank=0, world_size=1, max_tokens=512):
    """`data` as one rank of a run has it just before training."""
    data.trainer = SimpleNamespace(global_rank=rank, world_size=world_size, evaluating=True)
    data.setup()
    data.tokenizer = WordTokenizer(max_tokens)
    return data


def batch_rows(loader):
    return [batch.rows.tolist() for batch in loader]
