"""Seeded nonsense in the shape of prose."""

import io
import random
from functools import cache

import sentencepiece

from mgcnn.vocabulary.tokenizer import Tokenizer

_WORDS = [
    a + b + c
    for a in ("ba", "do", "ki", "lu", "mo", "ne")
    for b in "lmnrstv"
    for c in ("ay", "en", "or", "us")
]


def documents(count=100, sentences=3, seed=0):
    """Each document is a list of two-clause sentences."""
    rng = random.Random(seed)

    def clause():
        return " ".join(rng.sample(_WORDS, rng.randint(5, 12)))

    return [[f"{clause().capitalize()}, {clause()}." for _ in range(sentences)] for _ in range(count)]


def write_documents(path, documents):
    path.write_text("\n\n".join(" ".join(sentences) for sentences in documents), encoding="utf-8")
    return str(path)


@cache
def prose_tokenizer():
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(sentence for document in documents() for sentence in document),
        model_writer=proto,
        model_type="bpe",
        vocab_size=300,
        pad_id=0,
        unk_id=3,
        minloglevel=2,
    )
    return Tokenizer(proto.getvalue())


def token_rows(texts):
    return [tuple(ids[:length].tolist()) for ids, length in zip(texts.ids, texts.lengths, strict=True)]
