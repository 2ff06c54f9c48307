"""What a score must say, whichever vectors are used."""

import copy
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import settings as budget
from hypothesis import strategies as st

from mgcnn import Index
from mgcnn.search.alphabet import Alphabet
from mgcnn.vocabulary.transformer import Transformer, load_pretrained
from support.bert import write_tiny_bert
from support.lists import TEXTS, UNREADABLE, random_texts

ANY_TEXT = st.text(st.characters(), min_size=1, max_size=12).filter(str.strip)


def score(a, b, **settings):
    return Index([a, b], **{"vectors": None} | settings).nearest([a], 2)[1][0, 1]


def loosely(text):
    return unicodedata.normalize("NFKC", text).casefold().split()


@pytest.fixture(scope="module", params=[True, False], ids=["exact", "approximate"])
def started(request, settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mgcnn.search.neighbours._TOO_FEW_TO_CLUSTER", 10)
        index = Index(random_texts(20, words=2), exact=request.param, **settings)
        index.search(["the neighbours are built now"])
        assert (index._data.approximate is None) == request.param
        yield index


@budget(max_examples=30)
@given(st.lists(ANY_TEXT, min_size=1, max_size=5))
@example(["!!!", "\0a\0", "half \ud800", "冰箱坏了", "🙂", "x" * 5000, "\u200b", "a\nb", "´", "\u0301"])
def test_any_text_finds_its_copy_first_and_no_other_scores_1(started, texts):
    texts = [text for text in texts if loosely(text)]
    similarity = started._data.similarity
    index = copy.deepcopy(started, {id(similarity): similarity})
    index.add(variant for text in texts for variant in (text + ".", text[::-1], f"{text} {text}", text))
    for text, hits in zip(texts, index.search(texts, top=8), strict=True):
        assert hits[0].score == 1
        assert all(-1 <= hit.score < 1 or loosely(hit.text) == loosely(text) for hit in hits)


@pytest.mark.parametrize(
    ("a", "b", "most"),
    [
        ("convert PDF to Word", "convert Word to PDF", 0.95),
        ("上海", "海上", 0.5),
        ("25 mg", "2.5 mg", 0.5),
        ("15 kg", "1,5 kg", 0.5),
        ("5 mg", ".5 mg", 0.7),
        ("1/2 inch", "12 inch", 0.6),
        ("1½ inch", "11/2 inch", 0.6),
        ("1-2 days", "12 days", 0.6),
        ("-18 C", "18 C", 0.5),
        ("−18 C", "18 C", 0.5),
        ("-$5.00", "$5.00", 0.8),
        ("5% off", "5 off", 0.6),
        ("10² m", "102 m", 0.5),
        ("3:1", "31", 0.1),
        ("6' pole", '6" pole', 0.7),
        ("C developer", "C# developer", 0.85),
        ("type O-", "type O", 0.8),
        ("a ≠ b", "a = b", 0.5),
        ("1/12/2020", "11/2/2020", 0.5),
        ("great :)", "great :(", 0.99),
        ("!!!", "???", 0),
    ],
)
def test_order_signs_points_and_symbols_count(a, b, most):
    assert score(a, b) <= most


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Café PS-LX350H", "cafe pslx350h"),
        ("KIRMIZI HALI", "kırmızı halı"),
        ("Łódź Główna", "Lodz Glowna"),
        ("Ærø Đorđe þing", "Aero Dorde thing"),
        ("don’t call 555-1234", "dont call 5551234"),
        ("1,000 sheets", "1000 sheets"),
        ("room ١٢٣", "room 123"),
    ],
)
def test_other_spellings_of_a_text_are_near_copies(a, b):
    assert 0.9 <= score(a, b) < 1


def test_other_scripts_are_not_spelled_in_latin():
    assert score("мир", "mir") == score("是", "市") == 0


def test_texts_that_the_model_cannot_read_are_compared_by_their_spelling(settings):
    index = Index([*TEXTS, *UNREADABLE], **settings)
    assert np.abs(index.nearest(UNREADABLE, 30)[1][:, 1:]).max() < 0.1
    [[hit]] = index.search([UNREADABLE[0] + "ๆ"], top=1)
    assert hit.text == UNREADABLE[0] and hit.score > 0.75


def test_a_model_whose_cosines_are_all_high_is_centred_even_in_a_short_list(tmp_path):
    model, _ = load_pretrained(write_tiny_bert(tmp_path, width=64))
    model.encoder.layer[-1].output.LayerNorm.bias.data += 3  # the same large part in every embedding
    model.save_pretrained(tmp_path)
    a, b = Transformer(tmp_path).embed(texts := ["the dog sleeps on my old red car", "can i change it"])
    assert a @ b > 0.9 and abs(score(*texts, vectors=tmp_path, transformer=True)) < 0.5


def test_a_model_is_given_the_scripts_and_accents_that_it_has_many_tokens_for():
    english, texts = [f"▁word{number}" for number in range(3000)], ["Café, мир 🍎", "ł ข"]
    few, many = (Alphabet.of_tokens([*english, "🍎", *["é", "ł", "мир"] * count]) for count in (5, 500))
    assert few.readable(texts)[0] == ["Cafe", "l"]
    assert many.readable(texts)[0] == ["Café мир", "ł"]
