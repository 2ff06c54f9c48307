import numpy as np
import pytest

from mgcnn import InputError, Matcher
from mgcnn.data.passages import MOST_CHARACTERS, passage_spans
from mgcnn.inference import long_texts
from mgcnn.inference.decision import Calibration
from support.models import SENTENCES, recommended_parts, shaken, tiny_model

LIMIT = 64
FIRST, SECOND, OTHER = (" ".join(SENTENCES[start : start + 2] * 4) for start in (0, 2, 4))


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


def test_a_query_gets_the_score_of_its_best_passage(monkeypatch):
    monkeypatch.setattr(long_texts, "passage_spans", lambda text, size: passage_spans(text, size, enough=1))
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
