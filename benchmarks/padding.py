"""The share of padding in one epoch of MSRP's batches, with and without bucketing."""

import numpy as np

from benchmarks.corpora import load_corpus
from benchmarks.processes import print_table
from mgcnn.datamodules.batching.sampler import BucketSampler, Shard
from mgcnn.vocabulary.building import build_vocabulary

_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    data, rng = load_corpus("msrp"), np.random.default_rng(0)
    vocabulary = build_vocabulary(
        data.training_texts, data.fingerprint, size=8000, max_tokens=512, vectors=_VECTORS, dim=50
    )
    train = data.splits["train"]
    lengths = np.stack(
        [vocabulary.tokenizer.encode(side).lengths for side in (train.text_a, train.text_b)], axis=1
    )
    rows = []
    for size in (32, 64):
        sampler = BucketSampler(len(lengths), size, Shard())
        plans = sampler.batches(lengths, rng), np.array_split(rng.permutation(len(lengths)), len(sampler))
        padded = (sum(len(batch) * lengths[batch].max(axis=0).sum() for batch in plan) for plan in plans)
        rows.append([f"Batches of {size}", *(f"{1 - lengths.sum() / total:.1%}" for total in padded)])
    print_table(["Padding on MSRP", "Bucketed", "Shuffled"], rows)


if __name__ == "__main__":
    main()
