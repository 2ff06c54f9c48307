from math import exp, log

import numpy as np
import pytest
import torch

from mgcnn.nn import GPCNN, Association
from mgcnn.nn.batch import PairBatch, TextBatch, Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.training import MatchingModule, PretrainingModule
from mgcnn.training.averaging import WeightAverage
from mgcnn.training.base import linear_schedule
from mgcnn.training.losses import best_candidates, group_blocks, in_batch_losses, pair_losses
from mgcnn.training.pretraining.nce import NoiseContrast
from support.models import TASKS, random_texts, recommended_parts, shaken, tiny_network


def sigmoid(x):
    return 1 / (1 + exp(-x))


def losses(logits, targets, kind, groups=None, ranking_loss="softmax"):
    logits = torch.tensor(logits).view(len(targets), -1)
    groups = groups and torch.tensor(groups)
    return pair_losses(logits, torch.tensor(targets), groups, kind, ranking_loss).tolist()


@pytest.mark.parametrize("kind", ["binary", "similarity"])
def test_cross_entropy_takes_soft_labels(kind):
    expected = [-log(sigmoid(2)), -0.25 * log(sigmoid(-1)) - 0.75 * log(sigmoid(1))]
    assert losses([2.0, -1.0], [1.0, 0.25], kind) == pytest.approx(expected)


def test_cross_entropy_over_classes():
    expected = -log(exp(2) / (exp(1) + exp(2) + exp(0)))
    assert losses([[1.0, 2.0, 0.0]], [1.0], "classes") == pytest.approx([expected])


# A graded group, a padded group with one positive, and a group with none.
SCORES = [0.5, 0.2, 1.0, 3.0, 0.0, 1.0, 2.0]
RELEVANCE = [2.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0]
GROUPS = [[0, 1, 2], [3, 4, -1], [5, 6, -1]]


def test_hinge_covers_every_ordered_pair():
    graded = ((1 - 0.5 + 0.2) + (1 - 0.5 + 1.0) + (1 - 0.2 + 1.0)) / 3
    assert losses(SCORES, RELEVANCE, "ranking", GROUPS, "hinge") == pytest.approx([graded, 0, 0])


def test_softmax_shares_the_target_by_relevance():
    total = exp(0.5) + exp(0.2) + exp(1.0)
    graded = -2 / 3 * log(exp(0.5) / total) - 1 / 3 * log(exp(0.2) / total)
    expected = [graded, -log(sigmoid(3)), 0]
    assert losses(SCORES, RELEVANCE, "ranking", GROUPS) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("ranking_loss", ["softmax", "hinge"])
def test_padding_gets_no_gradient_and_bf16_gives_an_fp32_loss(ranking_loss):
    logits = torch.tensor(SCORES, dtype=torch.bfloat16)[:, None].requires_grad_()
    loss = pair_losses(logits, torch.tensor(RELEVANCE), torch.tensor(GROUPS), "ranking", ranking_loss).sum()
    loss.backward()
    assert loss.dtype == torch.float32
    assert logits.grad[:3].isfinite().all()
    assert logits.grad[5:].eq(0).all()  # -1, the padding, indexes the last pair


def test_the_best_candidate_is_never_padding():
    targets = torch.tensor([0.0, 2.0, 1.0, 0.0, 1.0, 0.0, 3.0])  # -1, the padding, indexes the 3
    assert best_candidates(targets, torch.tensor(GROUPS)).tolist() == [1, 4, 6]


def test_each_query_picks_its_answer_from_the_batch():
    cosines = torch.tensor([[0.5, 0.25], [0.0, -0.5]])
    assert in_batch_losses(cosines).tolist() == pytest.approx([-log(sigmoid(3)), -log(sigmoid(-6))])


def test_in_batch_negatives_add_their_loss_for_the_best_candidates():
    channel = Association(4)
    network = shaken(tiny_network(**recommended_parts(channels=[channel])))
    a, b = random_texts([3, 5], seed=1), random_texts([4, 2, 6, 3], seed=2)
    index, groups = torch.tensor([0, 0, 1, 1]), torch.tensor([[0, 1], [2, 3]])
    batch = PairBatch(a, b, torch.tensor([0.0, 1.0, 1.0, 0.0]), torch.arange(4), index, groups)

    def loss(in_batch_negatives):
        module = MatchingModule(encoder=GPCNN(), head=network.head, in_batch_negatives=in_batch_negatives)
        module.network, module.task = network, TASKS["ranking"]
        return module.training_step(batch)

    cosines = channel.all_cosines(network.text(a), network.text(b))[:, [1, 2]]
    torch.testing.assert_close(loss(True) - loss(False), in_batch_losses(cosines).mean())


def test_blocks_hold_each_group_once():
    blocks = group_blocks(torch.tensor([7, 2, 7, 5, 2, 7, 9]))
    assert sorted(group for block in blocks for group in block.tolist()) == [[0, 2, 5], [1, 4], [3], [6]]


def test_nce_is_the_formula_with_its_correction():
    nce = NoiseContrast(np.array([0, 4, 2, 1]), dim=2)
    q = [0, 0.5, 0.3, 0.2]  # each count plus one, padding aside
    nce.weight.data = torch.tensor([[0.0, 0.0], [1.0, 0.0], [0.0, 2.0], [-1.0, 1.0]])
    nce.bias.data = torch.tensor([0.0, -1.0, -2.0, 0.5])
    p = [0, exp(0.5 - 1.0), exp(-0.6 - 2.0), exp(-0.8 + 0.5)]  # exp(u . h + b) at h = (0.5, -0.3)
    true, noise, k = 2, [1, 3, 1], 3
    expected = -log(p[true] / (p[true] + k * q[true])) - sum(log(k * q[w] / (p[w] + k * q[w])) for w in noise)
    words = torch.tensor([true, *noise])
    assert nce(torch.tensor([0.5, -0.3]), words).item() == pytest.approx(expected)
    assert nce.unigram_loss(words).item() == pytest.approx(log(1 + k) + k * log(1 + 1 / k))


def test_noise_is_the_unigram_distribution():
    noise = NoiseContrast(np.array([9, 4, 2, 1]), dim=2).noise(torch.arange(1000))
    assert noise.bincount().tolist() == [0, 500, 300, 200]


TEXTS = Texts(
    torch.tensor([[1, 2, 3, 4, 5, 6, 7, 8, 9], [10, 11, 12] + [0] * 6, [0] * 9]), torch.tensor([9, 3, 0])
)


def pretraining(**settings):
    torch.manual_seed(0)
    module = PretrainingModule(encoder=GPCNN(), dim=4, **settings)
    module.build(TextEncoder(vocab_size=13, tuned_rows=13, dim=4, encoder=GPCNN()), np.arange(13))
    torch.nn.init.normal_(module.nce.weight)
    return module


@pytest.mark.parametrize("hide_target", [False, True])
def test_context_is_the_mean_of_the_chunk_and_six_neighbours(hide_target):
    module = pretraining(target_fraction=0.5, hide_target=hide_target)
    context, words, weights = module.examples(TEXTS, torch.randint(2**62, (3, 9, 11)))
    assert (weights > 0).sum(1).tolist() == [5, 2, 0]
    assert weights.sum(1).tolist() == pytest.approx([1, 1, 0])
    for row in range(2):
        ids = TEXTS.ids[row, : TEXTS.lengths[row]].tolist()
        targets = words[row, weights[row] > 0, 0].tolist()
        assert len(set(targets)) == len(targets)
        seen = [0 if hide_target and word in targets else word for word in ids]
        chunk = module.network(Texts(torch.tensor([seen]), torch.tensor([len(ids)]))).chunk[0]
        for slot, target in enumerate(targets):
            near = [word for at, word in enumerate(ids) if 1 <= abs(at - ids.index(target)) <= 3]
            expected = (chunk + module.network.embedding(torch.tensor(near)).sum(0)) / 7
            torch.testing.assert_close(context[row, slot], expected)


def test_a_texts_validation_loss_is_the_same_in_any_batch():
    module = pretraining()
    together = module.evaluate_batch(TextBatch(TEXTS, torch.tensor([4, 8, 2])))
    alone = module.evaluate_batch(TextBatch(Texts(TEXTS.ids[1:2, :3], torch.tensor([3])), torch.tensor([8])))
    torch.testing.assert_close(alone[0], together[1])


def test_the_average_weighs_recent_steps_and_forgets_the_start():
    weight = torch.tensor([100.0])
    average = WeightAverage({"weight": weight}, decay=0.5)
    for value in (1.0, 2.0, 4.0):
        weight.fill_(value)
        average.update()
    average.swap()
    assert weight.item() == pytest.approx((1 * 0.25 + 2 * 0.5 + 4) / 1.75)
    average.swap()
    assert weight.item() == 4


def test_the_linear_schedule_warms_up_then_falls():
    factors = [linear_schedule(step, 100) for step in (0, 4, 5, 62, 99)]
    assert factors == pytest.approx([0.2, 1, 1, 0.4, 1 / 95])
    assert linear_schedule(0, 1) == 1
