"""Search with models from Hugging Face. The texts and their labels are model-written."""

import csv
import os
from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest

from mgcnn import Index, InputError
from mgcnn.vocabulary.quantised import QuantisedEncoder
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER, Transformer, load_pretrained
from mgcnn.vocabulary.vectors import fitted
from support.lists import UNREADABLE

with (Path(__file__).parents[2] / "examples" / "faq.csv").open(encoding="utf-8") as file:
    FAQ = [row["question"] for row in csv.DictReader(file)]
# Each shares no telling word with the entries that answer it.
QUERIES = {
    "forgot login credentials": {0, 7},
    "package came broken": {8},
    "international shipping to Canada": {6},
    "money back waiting time": {4, 22},
    "cheaper prices for university pupils": {10},
    "speak with a human agent": {20},
    "billed two times": {25},
    "unsubscribe from newsletters": {9, 23},
    "send me the receipt": {15},
    "privacy of information": {29},
}
QUICKSTART = {"I forgot my login": {0, 7}, "My parcel has not turned up": {1}}
FINNISH = ["unohdin salasanani", "punainen sähköauto", "paistettua riisiä", "haluan rahani takaisin"]
SPELLINGS = [
    "25 mg",
    "2.5 mg",
    "KIRMIZI HALI",
    "kırmızı halı",
    "Łódź Główna",
    "Lodz Glowna",
    "PS-LX350H",
    "PSLX350H",
]


def downloaded(name):
    try:
        load_pretrained(name)
    except InputError as error:
        pytest.skip(f"needs a download: {error}")
    return name


@pytest.fixture(scope="module", params=[False, True], ids=["table", "transformer"])
def minilm(request, tmp_path_factory):
    read_alone = fitted._read_alone

    def read_a_sample(transformer, ids):
        """Reading every token takes half a minute, and these tests need few."""
        used = transformer.tokenize([*FAQ, *QUICKSTART, *QUERIES, *FINNISH, *SPELLINGS])
        chosen = np.isin(ids, [*ids[::30], *(token for text in used for token in text)])
        vectors = np.zeros((len(ids), transformer.width), np.float32)
        vectors[chosen] = read_alone(transformer, np.array(ids)[chosen].tolist())
        return vectors

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MGCNN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(fitted, "_read_alone", read_a_sample)
        downloaded(DEFAULT_ENCODER)
        yield {"transformer": request.param}


@pytest.fixture(scope="module")
def faq(minilm):
    return Index([*FAQ, *UNREADABLE, *FINNISH, *SPELLINGS], letters=0.25, **minilm)


def answered(index):
    return sum(
        row in QUERIES[query] for query, [row] in zip(QUERIES, index.nearest([*QUERIES], 1)[0], strict=True)
    )


def test_questions_in_other_words_find_their_answers(minilm):
    assert answered(Index(FAQ, **minilm)) >= 8 and answered(Index(FAQ, vectors=None)) <= 4


def test_the_quickstart_finds_the_right_answers(minilm):
    script = (Path(__file__).parents[2] / "scripts" / "quickstart").read_text()
    for query, [hit] in zip(QUICKSTART, Index(FAQ, **minilm).search([*QUICKSTART], top=1), strict=True):
        assert query in script and hit.index in QUICKSTART[query]


def test_the_int8_teacher_agrees_with_pytorch():
    texts = [*FAQ, " ".join(FAQ * 3)]
    exact = Transformer(downloaded(DEFAULT_ENCODER)).embed(texts)
    assert np.einsum("ij,ij->i", QuantisedEncoder().embed(texts), exact).min() > 0.97


def test_texts_that_the_model_cannot_read_score_near_0(faq, minilm):
    assert faq.nearest(UNREADABLE, 2)[1][:, 1].max() < 0.1
    finnish = Index([*FAQ, *FINNISH], **minilm).nearest(FINNISH, 99)
    assert np.median(finnish[1][finnish[0] >= len(FAQ)]) < 0.15


def test_spellings_of_one_text_group_and_different_doses_do_not(faq):
    groups = [[faq.texts[row] for row in group] for group in faq.duplicates() if group[0] >= len(FAQ)]
    assert groups == [SPELLINGS[2:4], SPELLINGS[4:6], SPELLINGS[6:]]
    assert faq.search(["25 mg"])[0][1].score < 0.6


def test_copies_with_other_punctuation_are_one_group(minilm):
    texts = [FAQ[8] + "".join(marks) for marks in islice(product("!?.,;:", repeat=4), 1100)]
    assert Index(texts, **minilm).duplicates() == [list(range(1100))]


@pytest.mark.skipif(not os.environ.get("MGCNN_LONG_TESTS"), reason="set MGCNN_LONG_TESTS=1")
@pytest.mark.parametrize("texts", [FAQ, [FAQ[0], FAQ[8], FAQ[19]]], ids=["many", "few"])
def test_unrelated_texts_score_near_0_with_a_model_whose_cosines_are_all_high(texts):
    index = Index(texts, vectors=downloaded("intfloat/e5-small-v2"), transformer=True)
    assert abs(np.median(index.nearest(texts, len(texts))[1][:, 1:])) < 0.15
    assert index.search(["How could I reset the password?"])[0][0].score > 0.7
