import re

import pytest

from mgcnn.datamodules import Quickstart

SPLITS = Quickstart().read_splits()


def words(split):
    return {tuple(re.findall(r"\w+", text.lower())) for text in SPLITS[split].text_a + SPLITS[split].text_b}


@pytest.mark.parametrize("split", SPLITS)
def test_each_split_is_balanced(split):
    labels = SPLITS[split].labels
    assert len(labels) >= 100
    assert 0.45 < labels.count("1") / len(labels) < 0.55


@pytest.mark.parametrize("other", ["train", "val"])
def test_no_test_sentence_is_a_form_of_one_in_another_split(other):
    """Two forms of one sentence differ by a phrase, so they share its other words. Others share few."""
    known = [set(text) for text in words(other)]
    everywhere = {
        word for word in set().union(*known) if sum(word in text for text in map(set, words("train"))) > 12
    }
    for text in map(set, words("test")):
        own = text - everywhere
        assert own
        assert max(len(own & seen) for seen in known) <= max(1, len(own) // 2), text
