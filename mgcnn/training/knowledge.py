"""What a matcher knows before it has seen a label: a transformer, a fitted table, and the prior."""

import json

import numpy as np
import torch

from mgcnn.datamodules import PairDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation.overlap import common_words
from mgcnn.nn import MLP, AlignmentPooling
from mgcnn.nn.network import Network
from mgcnn.vocabulary.building import Vocabulary
from mgcnn.vocabulary.subwords import HubTokenizer
from mgcnn.vocabulary.transformer import load_pretrained, token_limit
from mgcnn.vocabulary.vectors.starting import WEIGHT_LOGIT_SCALE

PRIOR = 8.0
_SAMPLED_PAIRS = 2000


def transformer_vocabulary(name: str, max_tokens: int) -> Vocabulary:
    """The tokenizer, settings and weights of a Hugging Face encoder, by its folder or its name."""
    model, theirs = load_pretrained(name)
    if model.config.is_encoder_decoder or not theirs.is_fast:
        raise InputError(
            f"{name} can't serve as the encoder. Give --vectors an encoder-only model with a tokenizer.json, "
            "such as sentence-transformers/all-MiniLM-L6-v2."
        )
    tokenizer = HubTokenizer(theirs.backend_tokenizer.to_str().encode())
    prefix, suffix = tokenizer.special_tokens()
    limit = token_limit(model, theirs) - len(prefix) - len(suffix)
    tokenizer.max_tokens = min(max_tokens, limit)
    config = json.loads(model.config.to_json_string(use_diff=False))
    settings = {
        "config": {key: value for key, value in config.items() if not key.startswith("_")},
        "prefix": prefix,
        "suffix": suffix,
        "token_ids": tokenizer.token_ids,
        "unknown": max(tokenizer.unknown, 0),
        "max_tokens": limit,
    }
    counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
    return Vocabulary(
        tokenizer, None, 0, counts, None, transformer=settings, transformer_weights=model.state_dict()
    )


@torch.no_grad()
def add_alignment_to_prior(network: Network) -> None:
    """Start the recommended head on the mean best match of two-token phrases, by a fitted table's weights."""
    pooling, head = network.pooling, network.head
    if not (isinstance(pooling, AlignmentPooling) and isinstance(head, MLP)):
        return
    pooling.by_word.weight[0, -1] = WEIGHT_LOGIT_SCALE
    levels = 1 + len(network.text.encoder.level_names())
    side = 2 * pooling.hidden + 2 * levels + 1
    phrases = 2 * pooling.hidden + min(1, levels - 1)
    if network.symmetric and network.two_sided:  # the first row is then the mean of both texts'
        head.direct.weight[0, phrases] = 1.0
    else:
        head.direct.weight[0, [phrases, side + phrases]] = 0.5


def count_labels(data: PairDataModule) -> int:
    """A group counts once, since its candidates share their query and are often mined."""
    train = data.splits["train"]
    grouped = data.task.kind == "ranking" or train.groups is not None
    return int(train.group_ids().max()) + 1 if grouped else len(train)


def likeness_is_positive(data: PairDataModule) -> bool:
    """False for more than two classes, and for labels such as "contradicts", which fall as texts agree."""
    if data.task.outputs > 1:
        return False
    if "train_mined_negatives" in data.summary():  # they were chosen for their overlap
        return True
    train = data.splits["train"]
    rows = np.random.default_rng(0).permutation(len(train))[:_SAMPLED_PAIRS]
    overlap, targets = common_words(train.select(rows))[:, 0], data.task.targets(train)[rows]
    # Under two standard errors, a negative correlation is as likely to be chance.
    return bool(np.cov(overlap, targets)[0, 1] >= -2 * overlap.std() * targets.std() / np.sqrt(len(rows)))
