import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn import InputError, Matcher
from mgcnn.data.passages import MOST_CHARACTERS, passage_spans
from mgcnn.inference import paired_passages
from mgcnn.inference.decision import Calibration
from support.lists import random_texts
from support.models import SENTENCES, recommended_parts, shaken, tiny_model

LIMIT = 64
FIRST, SECOND, OTHER = (" ".join(SENTENCES[start : start + 2] * 4) for start in (0, 2, 4))

SHORT_TOKENIZER, TOKENIZER = (tiny_model("binary", max_tokens=limit).tokenizer for limit in (LIMIT, 1024))


def matcher(kind, **settings):
    model = tiny_model(kind, max_tokens=LIMIT, **recommended_parts(**settings))
    shaken(model.network)
    model.calibration = Calibration(shift=-3)  # so that only copies score high
    return Matcher(model)


@pytest.mark.parametrize("kind", ["binary", "similarity"])
@pytest.mark.parametrize("symmetric", [True, False])
def test_a_copy_scores_clearly_above_a_text_with_another_second_half(kind, symmetric):
    text, changed = f"{FIRST} {SECOND}", f"{FIRST} {OTHER}"
    score = matcher(kind, symmetric=symmetric, copies_match=True).score
    copy, half, turned, short = score([(text, text), (text, changed), (changed, text), SENTENCES[:2]])
    assert half < 0.7 * copy and short == score([SENTENCES[:2]])[0]
    assert not symmetric or half == pytest.approx(turned)


@pytest.mark.parametrize("left_out", [1, 3, 7])
@pytest.mark.parametrize("reworded", [False, True])
def test_sentences_missing_at_the_start_do_not_shift_the_later_passages(left_out, reworded):
    sentences = [f"{text}." for text in random_texts(120, words=8)]
    whole, rest = " ".join(sentences), " ".join(sentences[left_out:])
    if reworded:  # each sentence loses its first word
        rest = " ".join(sentence.split(" ", 1)[1] for sentence in sentences[left_out:])
    passages = paired_passages.pair_passages(TOKENIZER, (whole, rest))
    assert len(passages.a) == len(passages.b) > 5
    other_ends = sum(a[-20:] != b[-20:] for a, b in zip(passages.a, passages.b, strict=True))
    assert other_ends <= (1 if reworded else 0)
    assert paired_passages.pair_passages(TOKENIZER, (rest, whole))[:2] == (passages.b, passages.a)


@given(
    st.lists(st.sampled_from(["the road ", "It rains. ", "港", "\n", " " * 250, *SENTENCES]), max_size=60),
    st.data(),
)
def test_a_pairs_passages_hold_all_of_it_and_a_copy_is_cut_alike(parts, data):
    text, other = "".join(parts), "".join(data.draw(st.permutations(parts))[::2] + parts[5:])
    a, b, *_ = paired_passages.pair_passages(SHORT_TOKENIZER, (text, other))
    assert ["".join("".join(side).split()) for side in (a, b)] == ["".join(t.split()) for t in (text, other)]
    assert not SHORT_TOKENIZER.encode(a + b).cut
    a, b, *_ = paired_passages.pair_passages(SHORT_TOKENIZER, (text, text))
    assert a == b


def test_a_query_gets_the_score_of_its_best_passage(monkeypatch):
    monkeypatch.setattr(
        paired_passages, "passage_spans", lambda text, size, _: passage_spans(text, size, enough=1)
    )
    score = matcher("ranking").score
    alone = score([("the road", sentence) for sentence in SENTENCES])
    best_last = " ".join(SENTENCES[row] for row in np.argsort(alone).repeat(3))
    assert score([("the road", best_last)]) == pytest.approx(alone.max())


def test_several_classes_and_texts_without_spaces_are_read_whole():
    assert np.isfinite(matcher("classes").logits([("港" * 900, "口" * 900), (FIRST, "")])).all()
    ends = matcher("classes", symmetric=True).logits([(f"{FIRST} {end}", FIRST) for end in (SECOND, OTHER)])
    assert not np.allclose(*ends)


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="Divide it into texts of at most 2,000,000"):
        matcher("binary").score([("a " * MOST_CHARACTERS, "b")])
