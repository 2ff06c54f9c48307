"""STS-B without any training: the cosine of the means of a model's starting vectors.

python -m benchmarks.mean_vectors MODEL
"""

import argparse

import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional

from benchmarks.corpora import load_corpus
from benchmarks.processes import print_table
from mgcnn.inference.folder import load_model
from mgcnn.training.transfer import text_encoder_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a model folder")
    model = load_model(parser.parse_args().model)
    table = text_encoder_of(model.network).embedding.start

    def means(texts: list[str]) -> Tensor:
        tokens = model.tokenizer.encode(texts)
        ids, starts = (torch.from_numpy(array).long() for array in (tokens.ids, tokens.offsets[:-1]))
        return functional.embedding_bag(ids, table, starts, mode="mean")

    data, rows = load_corpus("stsb"), []
    for split in ("val", "test"):
        pairs = data.splits[split]
        cosines = functional.cosine_similarity(means(pairs.text_a), means(pairs.text_b))
        rows.append([split, f"{100 * spearmanr(cosines.numpy(), data.task.targets(pairs)).statistic:.1f}"])
    print_table(["Split", "Spearman"], rows)


if __name__ == "__main__":
    main()
