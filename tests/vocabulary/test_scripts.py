from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from mgcnn.vocabulary.building import build_vocabulary, transformer_vocabulary
from mgcnn.vocabulary.scripts import UnknownScripts, known_scripts
from support.bert import write_tiny_bert
from support.models import SENTENCES, tiny_vocabulary

UNRELATED = [
    ("ข้าวผัดกุ้ง", "รถยนต์ไฟฟ้า"),
    ("ลืมรหัสผ่าน", "ขอเงินคืน"),
    ("Поезд уходит утром.", "Кошка спит на диване."),
    ("نسيت كلمة المرور", "أريد استرداد المال"),
    ("मेरा कार्ड खो गया", "आज मौसम अच्छा है"),
    ("비밀번호를 잊었어요", "환불하고 싶어요"),
    ("冰箱坏了", "我想退款"),
    ("パスワードを忘れた", "返金してほしい"),
    ("🍎", "🍏"),
    ("🍎🍌", "🚗 🚕"),
]


@cache
def english():
    return UnknownScripts(["LATIN"], tiny_vocabulary().tokenizer)


def highest_scores(scripts, pairs):
    return expit(scripts.ceilings(pairs))


def test_unrelated_texts_in_unknown_scripts_score_near_zero():
    assert highest_scores(english(), UNRELATED).max() < 0.02


def test_near_copies_in_unknown_scripts_may_still_match():
    pairs = [
        ("ลืมรหัสผ่าน", "ลืมรหัสผ่านครับ"),
        ("Поезд уходит утром", "поезд уходти утром!"),
        ("冰箱坏了", "冰箱坏了吗"),
    ]
    assert highest_scores(english(), pairs).min() > 0.9


@given(st.text(st.characters(), max_size=20))
def test_a_copy_has_no_ceiling(text):
    assert english().ceilings([(text, text), (text, f" {text} ")]).tolist() == [np.inf] * 2


def test_known_text_is_left_to_the_network_even_with_a_stray_emoji():
    plain, stray = english().ceilings(
        [("The café's 2 roads", "rain…"), ("Is the road shut? 🙏", "Is it open?")]
    )
    assert plain == np.inf and stray > 9


def test_a_script_is_known_from_the_training_text_but_not_from_a_quoted_name():
    tokenizer = tiny_vocabulary().tokenizer
    assert known_scripts([*SENTENCES * 9, "He is from Тула."], tokenizer) == ["LATIN"]
    assert known_scripts(["Поезд уходит в 9", "ลืมรหัสผ่าน 🍎"], tokenizer) == ["CYRILLIC", "SYMBOL", "THAI"]


def test_a_model_of_another_script_knows_neither_english_nor_characters_that_it_never_saw():
    texts = ["冰箱坏了", "我想退款"]
    tokenizer = build_vocabulary(lambda: texts, "han", size=400, max_tokens=9, vectors=None, dim=3).tokenizer
    scripts = UnknownScripts(known_scripts(texts, tokenizer), tokenizer)
    scores = highest_scores(scripts, [tuple(texts), ("猫", "猪"), ("my card", "the rain")])
    assert scores.tolist() == pytest.approx([1, 0, 0], abs=0.01)


def test_a_transformer_knows_the_scripts_that_it_has_words_of(tmp_path):
    letters = "абвгдежзиклмнопрстуфхцчшщъыьэюяё"
    words = [*letters, *(first + second for first in letters for second in letters), "α", "β"]
    tokenizer = transformer_vocabulary(str(write_tiny_bert(tmp_path, words=words)), 64).tokenizer
    known = known_scripts(["a dog"], tokenizer)
    assert known == ["CYRILLIC", "LATIN"]
    scores = highest_scores(
        UnknownScripts(known, tokenizer), [("да", "но"), ("α", "β"), ("ї", "є"), ("🍎", "🚗")]
    )
    assert scores.tolist() == pytest.approx([1, 0, 0, 0], abs=0.01)
