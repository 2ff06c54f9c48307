import numpy as np

from mgcnn.records.comparisons import Comparisons
from mgcnn.records.regression import Correction


def pairs(count, low, seed):
    values = np.random.default_rng(seed).uniform(low, low + 0.4, (count, 30)).astype(np.float32)
    return Comparisons({(field, "ngrams"): field for field in range(30)}, values)


def test_one_wrong_link_among_many_foreseen_labels_leaves_the_other_links_alone():
    labelled, logits = pairs(100, 0, seed=0), np.full(100, -10, np.float32)
    labelled.values[0] += 0.6
    logits[0] = 2
    correction = Correction.fit(labelled, logits, np.zeros(100, bool))
    assert (correction(pairs(50, 0.6, seed=1), np.full(50, 2, np.float32)) > 1).all()
    assert correction(labelled, logits)[0] < 2
