"""The tokenising kernel against SentencePiece."""

import random
import string
from collections import Counter

import pytest

from mgcnn.datamodules import MSRP
from mgcnn.kernels.scoring.texts import QuickTokenizer
from mgcnn.vocabulary.pieces import learn_pieces, scored_pieces, split_words, with_pieces
from mgcnn.vocabulary.tokenizer import Tokenizer
from support.models import SENTENCES

ODD = ["", " ", "\0", "a\0b", "a\x01b\x7f", "<pad> <0x41>", "Café ▁ 港口", "\ud800", "!" * 600, "the " * 600]
ODD += ["a" * length for length in range(60, 68)]


def tokenizer(texts, size, scoring, max_tokens=512):
    model = learn_pieces(Counter(word for text in texts for word in split_words(text)), size)
    pieces = scored_pieces(model)
    if scoring == "equal":  # as borrowed pieces have
        pieces = dict.fromkeys(pieces, -10.1)
    elif scoring == "across words":
        pieces["▁the▁road"] = -1.0
    return Tokenizer(with_pieces(model, pieces.items()), max_tokens)


def assert_same_tokens(tokenizer, texts):
    expected, (found, was_cut) = tokenizer.encode(texts), QuickTokenizer(tokenizer).encode(texts)
    spans = zip(texts, found.spans, expected.offsets, expected.offsets[1:], strict=False)
    for text, (start, end), first, last in spans:
        assert found.ids[start:end].tolist() == (expected.ids[first:last].tolist() or [0]), text
    assert was_cut.tolist() == expected.was_cut.tolist()


@pytest.mark.parametrize("max_tokens", [1, 9, 512])
@pytest.mark.parametrize("scoring", ["learned", "equal", "across words"])
def test_any_text_gets_the_same_tokens(scoring, max_tokens):
    rng = random.Random(0)
    # Runs of few letters can be spelled in many equally good ways.
    runs = ["".join(rng.choices("00ab ", k=rng.randrange(80))) for _ in range(300)]
    noise = ["".join(rng.choices(string.printable, k=rng.randrange(12))) for _ in range(300)]
    trained = tokenizer([*SENTENCES, *runs[:100], *noise[:30]] * 3, 500, scoring, max_tokens)
    assert_same_tokens(trained, [*ODD, *SENTENCES, *runs, *noise])
    for text in [*ODD, "!", "a"]:
        assert_same_tokens(trained, [text])


def test_real_sentences_get_the_same_tokens(corpora):
    data = MSRP(str(corpora / "msrp"))
    data.setup()
    pairs = data.splits["test"]
    assert_same_tokens(tokenizer(pairs.text_a[:500], 2000, "learned"), list(pairs.text_b))
