import numpy as np
import pytest

from mgcnn import InputError, Matcher, nn
from mgcnn.cli import main
from mgcnn.inference.folder import save_model
from mgcnn.inference.heat_map import save_heat_map
from mgcnn.inference.stored import TorchModel
from mgcnn.vocabulary.building import build_vocabulary
from support.models import TASKS, random_pairs, recommended_parts, tiny_network

VECTORS = {
    word: np.eye(16)[axes].sum(axis=0)
    for word, axes in {
        **{
            word: [axis]
            for axis, word in enumerate(
                ["the", "heavy", "rain", "closed", "road", "snow", "sun", "shut", "off", "a"]
            )
        },
        "downpour": [1, 2],
    }.items()
}


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "words.txt"
    path.write_text("".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in VECTORS.items()))
    return build_vocabulary(
        lambda: [" ".join(VECTORS)], "words", size=300, max_tokens=64, vectors=str(path), dim=16
    )


def model(vocabulary, **parts):
    return TorchModel(tiny_network(vocabulary, dim=16, **parts), vocabulary.tokenizer, TASKS["binary"])


def test_a_word_matches_a_phrase_and_the_rest_is_listed(vocabulary):
    matcher = Matcher(model(vocabulary, **recommended_parts()))
    a, b = "Heavy  rain closed the road", "A downpour shut off the road"
    found = matcher.explain(a, b)
    assert [(m.phrase_a, m.phrase_b, m.granularity_a, m.granularity_b) for m in found.matches] == [
        ("Heavy  rain", "downpour", "2 tokens", "word"),
        ("the road", "the road", "2 tokens", "2 tokens"),
    ]
    assert (found.unmatched_a, found.unmatched_b, found.blurred) == (["closed"], ["A", "shut off"], [])
    assert (found.score, found.label) == (matcher.score([(a, b)])[0], matcher.predict([(a, b)])[0])
    assert found.word_matrix.shape == (5, 6) and found.word_matrix[4, 5] == pytest.approx(1)


def test_neighbouring_matches_are_joined_unless_that_would_hide_what_changed(vocabulary):
    matcher = Matcher(model(vocabulary, **recommended_parts()))
    found = matcher.explain(
        "snow shut off the road heavy rain closed", "Snow shut off the road downpour closed"
    )
    assert [(m.phrase_a, m.phrase_b, m.granularity_b) for m in found.matches] == [
        ("snow shut off the road", "Snow shut off the road", "joined"),
        ("heavy rain", "downpour", "word"),
        ("closed", "closed", "word"),
    ]


@pytest.mark.parametrize("granularities", ["same", "words"])
def test_what_a_model_does_not_compare_is_not_shown(vocabulary, granularities):
    matcher = Matcher(model(vocabulary, **recommended_parts(granularities=granularities)))
    assert [m.phrase_a for m in matcher.explain("heavy rain", "downpour").matches] == ["heavy"]


@pytest.mark.parametrize("longest", [1, 3])
def test_a_word_that_recurs_is_matched_every_time_and_in_order(vocabulary, longest):
    matcher = Matcher(model(vocabulary, **recommended_parts(encoder=nn.PhraseSums(longest))))
    text = "the rain the snow the sun closed the road " * 6
    found = matcher.explain(text, text)
    assert found.unmatched_a == found.unmatched_b == []
    assert all(match.span_a == match.span_b for match in found.matches)


def test_phrases_after_k_max_pooling_are_not_given_a_span(vocabulary):
    found = Matcher(model(vocabulary, encoder=nn.GPCNN(3))).explain("heavy rain closed the road", "the road")
    assert found.blurred == ["block 2", "block 3"] and "Not listed: block 2, block 3" in str(found)
    assert {match.granularity_a for match in found.matches} <= {"word", "block 1"}


@pytest.mark.parametrize("encoder", [nn.GPCNN, nn.LSTM, nn.BiLSTM, nn.CNN, nn.TCN, nn.PhraseSums])
def test_every_word_is_either_matched_or_unmatched(vocabulary, encoder):
    matcher = Matcher(model(vocabulary, encoder=encoder()))
    for a, b in random_pairs(12, longest=4):
        found = matcher.explain(a, b)
        parts = [match.phrase_a for match in found.matches] + found.unmatched_a
        assert sorted("".join(parts).replace(" ", "")) == sorted("".join(found.words_a))


def test_long_texts_are_explained_to_their_ends(vocabulary):
    matcher = Matcher(model(vocabulary, **recommended_parts()))
    start = "shut off. " * 60 + "snow closed the road"
    found = matcher.explain(f"{start} heavy rain closed", f"{start} downpour closed")
    assert found.matches[-2][:4] == ("heavy rain", "downpour", (184, 186), (184, 185))
    assert found.words_a[184:] == ["heavy", "rain", "closed"]
    assert found.word_matrix.shape == (187, 186) and found.word_matrix[-1, -1] == pytest.approx(1)
    assert found.unmatched_a == found.unmatched_b == []
    assert max(map(len, str(found).splitlines())) < 160


def test_a_passage_that_meets_several_is_matched_once(vocabulary):
    matcher = Matcher(model(vocabulary, **recommended_parts()))
    found = matcher.explain("the road", "snow shut off the road. " * 30)
    assert [match.phrase_a for match in found.matches] == ["the road"] and not found.unmatched_a


def test_texts_too_long_to_explain_or_to_plot_are_refused(vocabulary, tmp_path):
    matcher = Matcher(model(vocabulary, **recommended_parts()))
    with pytest.raises(InputError, match=r"10,001 tokens\. Explain a part of at most 10,000"):
        matcher.explain("road " * 10_001, "road")
    with pytest.raises(InputError, match=r"1,001 words\. Plot a part of at most 1,000"):
        save_heat_map(matcher.explain("road " * 1001, "road"), tmp_path / "match.png")


def test_a_siamese_model_has_nothing_to_explain(vocabulary):
    siamese = model(vocabulary, match=None, pooling=None, channels=[nn.SentenceVectors()], head=nn.MLP())
    with pytest.raises(InputError, match="only whole texts"):
        Matcher(siamese).explain("a", "b")


def test_the_command_shows_text_as_text(vocabulary, tmp_path, capsys):
    save_model(model(vocabulary, **recommended_parts()), tmp_path / "model")
    plot = tmp_path / "match.svg"
    main(
        [
            "explain",
            str(tmp_path / "model"),
            "snow \x1b[2J $\\frac$ the road",
            "the road",
            "--plot",
            str(plot),
        ]
    )
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and "snow \\u001b[2J $\\frac$" in printed
    assert "<!-- frac -->" in plot.read_text()
