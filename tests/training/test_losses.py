from math import exp, log

import pytest
import torch

from mgcnn.nn import GPCNN, Association
from mgcnn.nn.batch import PairBatch
from mgcnn.training import MatchingModule
from mgcnn.training.losses import best_candidates, group_blocks, in_batch_losses, pair_losses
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
