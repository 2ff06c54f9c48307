import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn import InputError
from mgcnn.vocabulary.building import build_vocabulary
from mgcnn.vocabulary.pieces import RESERVED
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.vectors.sources import WordVectors
from mgcnn.vocabulary.vectors.starting import LENGTH, StartingVectors, reduce_width
from support.models import SENTENCES, tiny_vocabulary


def ids(text, tokenizer=None):
    return (tokenizer or tiny_vocabulary().tokenizer).encode([text]).ids.tolist()


def scaled(vector):
    return LENGTH * np.array(vector) / np.linalg.norm(vector)


def build(texts, key, **settings):
    settings = {"size": 400, "max_tokens": 512, "vectors": None, "dim": 3, **settings}
    return build_vocabulary(lambda: texts, key, **settings)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The ROAD", "the road"),
        ("caf\u00e9", "cafe\u0301"),
        ("it’s “shut”, now", 'it \' s " shut " , now'),
        ("a\u00a0b\tc\u200b\n", "a b c"),
        ("１２", "12"),
        ("\u200b \ufeff", ""),
    ],
)
def test_spellings_of_one_text_get_the_same_tokens(one, other):
    assert ids(one) == ids(other)


@pytest.mark.parametrize(("one", "other"), [("港口", "山路"), ("ដំរី", "ឆ្មា"), ("sí", "si"), ("13", "31")])
def test_different_texts_get_different_tokens_even_if_unseen(one, other):
    assert ids(one) != ids(other)


@pytest.mark.parametrize(
    "texts",
    [
        ("25 mg", "2.5 mg", "2,5 mg", "2/5 mg", "2-5 mg", "2⁵ mg"),
        ("18", "-18", "+18", "18%", "$18", "€18", "<18", "18°"),
        ("C", "C#", "C++"),
        ("1½", "11⁄2"),
    ],
)
def test_signs_points_and_exponents_change_the_tokens(texts):
    assert len({tuple(ids(text)) for text in texts}) == len(texts)


@given(st.text(max_size=30))
def test_words_line_up_with_tokens_for_any_text(text):
    tokenizer = tiny_vocabulary().tokenizer
    spans, word_of_token = tokenizer.words(text)
    assert len(word_of_token) == len(ids(text)) and 0 not in ids(text)
    assert sorted(set(word_of_token)) == list(range(len(spans)))


def test_words_keep_the_users_spelling():
    text = 'The CAFÉ\'s  2.5 港口, ("shut")!'
    words = [text[start:end] for start, end in tiny_vocabulary().tokenizer.words(text)[0]]
    assert words == ["The", "CAFÉ", "'", "s", "2", ".", "5", "港", "口", ",", "(", '"', "shut", '"', ")", "!"]


def test_a_chinese_character_is_one_token_wherever_it_stands():
    tokenizer = build(["一个男人在弹吉他。"] * 50 + ["猫", "iPhone手机"], "chinese").tokenizer
    assert ids("男人弹猫", tokenizer) == ids("男 人 弹 猫", tokenizer)
    assert len(ids("男人弹猫", tokenizer)) == 4
    assert ids("iPhone手机", tokenizer) == ids("iphone 手 机", tokenizer)


@pytest.mark.parametrize("text", ["男性がギターをひいている", "ผู้ชายกำลังเล่นกีตาร์"])
def test_a_text_without_spaces_is_divided_into_words_that_spell_it(text):
    spans, _ = build([text[:8], text[4:], text[::-1]], text).tokenizer.words(text)
    assert len(spans) > 3
    assert "".join(text[start:end] for start, end in spans) == text


def test_words_stop_where_the_text_is_cut():
    for limit in range(1, 9):
        spans, word_of_token = Tokenizer(tiny_vocabulary().tokenizer.proto, limit).words("road ឆ្មា 港口")
        assert len(word_of_token) == limit and word_of_token[-1] == len(spans) - 1


def test_kinds_mark_digits_word_starts_and_punctuation():
    kinds = tiny_vocabulary().tokenizer.kinds()
    digit, start, mark = kinds[ids("road 9 ?")].sum(axis=0)
    assert (digit, start, mark) == (1, 3, 1) and not kinds[0].any()


def test_pieces_are_numbered_by_frequency():
    vocabulary = tiny_vocabulary()
    counted = np.bincount(vocabulary.tokenizer.encode(SENTENCES * 3).ids, minlength=len(vocabulary.counts))
    assert np.array_equal(vocabulary.counts, counted) and (np.diff(counted[RESERVED:]) <= 0).all()
    assert counted[vocabulary.learned - 1] > 0 == counted[vocabulary.learned :].sum()


def test_the_same_text_gives_the_same_tokenizer():
    assert build(SENTENCES, "once").tokenizer.proto == build(SENTENCES, "again").tokenizer.proto


def test_a_very_long_line_and_a_large_alphabet_are_learned_from():
    tokenizer = build(
        ["harbour road " * 2000, " ".join(map(chr, range(0x4E00, 0x5200)))], "odd", size=10
    ).tokenizer
    assert all(token >= RESERVED for token in ids("harbour", tokenizer))


def test_text_without_words_is_refused():
    with pytest.raises(InputError, match="no words"):
        build(["\u200b", " "], "blank")


@pytest.mark.parametrize("borrow", [True, False])
def test_vectors_report_their_coverage_and_may_lend_their_words(tmp_path, caplog, borrow):
    path = tmp_path / "vectors.txt"
    path.write_text("Road 1 0 0\nrain 0 1 0\nglacier 0 0 1\n")
    with caplog.at_level("INFO", "mgcnn"):
        vocabulary = build(["road rain road snow"], "three", vectors=str(path), borrow=borrow)
    assert vocabulary.coverage == 0.75 and "75.0%" in caplog.text
    unseen = ids("glacier", vocabulary.tokenizer)
    assert (len(unseen) == 1) == borrow
    if borrow:
        np.testing.assert_allclose(vocabulary.table[unseen[0]], scaled([-1, -1, 2]), rtol=1e-6)


def test_a_piece_that_a_token_table_lacks_is_spelled_from_its_parts():
    source = WordVectors(["▁road", "s", "▁cafe"], np.eye(3, dtype=np.float32), subwords=True)
    road, suffix, cafe = reduce_width(source.vectors, 3)
    table = StartingVectors(source, 3).table(["▁roads", "▁cafe\u0301"])
    np.testing.assert_allclose(table[RESERVED:], [scaled(road + suffix), scaled(cafe)], atol=1e-6)


def test_a_chinese_character_gets_its_vector_though_the_source_starts_no_word_with_it():
    source = WordVectors(["▁", "猫", "▁road"], np.eye(3, dtype=np.float32), subwords=True)
    table = StartingVectors(source, 3).table(["▁猫"])
    np.testing.assert_allclose(table[RESERVED], scaled(reduce_width(source.vectors, 3)[1]), atol=1e-6)


@pytest.mark.parametrize("dim", [2, 12])
def test_reducing_keeps_the_distances_of_vectors_that_fit(dim):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 9)) + 5
    reduced = reduce_width(vectors, dim)
    ratios = np.linalg.norm(reduced[1:] - reduced[0], axis=1) / np.linalg.norm(
        vectors[1:] - vectors[0], axis=1
    )
    assert reduced.shape == (30, dim) and np.ptp(ratios) < 1e-5


def test_pieces_are_edited_without_sentencepieces_generated_module():
    """That module refuses every protobuf that is older than the one that generated it."""
    program = """
import collections, sys
sys.modules["sentencepiece.sentencepiece_model_pb2"] = None
from mgcnn.vocabulary import pieces, tokenizer
model = pieces.with_pieces(pieces.learn_pieces(collections.Counter(a=1), 0), [("▁road", -1.0)])
print(tokenizer.Tokenizer(model).encode(["ROAD"]).ids.tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"[{RESERVED}]\n"
