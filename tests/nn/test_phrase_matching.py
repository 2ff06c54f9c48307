"""Summing filters, idioms, and which granularities are compared."""

import pytest
import torch

from mgcnn import InputError, nn
from mgcnn.inference.assembly import describe
from mgcnn.nn import fast
from mgcnn.nn.batch import Texts
from mgcnn.nn.granularities import within_levels
from mgcnn.nn.idioms import Idioms
from mgcnn.nn.pooling import grid_pool, of_transpose, phrase_pool
from support.models import random_texts, recommended_parts, shaken, tiny_network

A, B = random_texts([0, 1, 5, 17, 9], seed=1), random_texts([6, 12, 1, 14, 3], seed=2)
IDIOMS = [tuple(ids.tolist()) for ids in (A.ids[3, :2], A.ids[3, 4:7], B.ids[1, 10:12], B.ids[3, :3])]
SETTINGS = [{"idioms": IDIOMS}, {"granularities": "same"}, {"granularities": "words"}]


def test_summing_filters_start_as_a_bell_over_their_window_and_a_model_does_not_store_that():
    network = tiny_network(encoder=nn.GPCNN(width=3, sums=0.5))
    words = torch.randn(1, 3, 8)
    ((phrases, _), _), _ = network.text.encoder(words, torch.tensor([3]))
    bell = torch.tensor([-0.5, 0, -0.5]).exp()
    torch.testing.assert_close(phrases[0, 2], (0.5 * bell / bell.norm() @ words[0]).tanh())
    assert describe(network) == describe(tiny_network(encoder=nn.GPCNN(width=3)))


def test_the_longest_idiom_wins_and_none_reaches_into_padding():
    idioms = Idioms(3, vocab_size=10, dim=2)
    idioms.fill([(1, 2, 3), (1, 2), (4, 4)])
    marked = idioms.mark(torch.tensor([[1, 2, 5, 1, 2, 3], [2, 1, 4, 4, 1, 0]]))
    assert marked.tolist() == [[11, 12, 5, 31, 32, 33], [2, 1, 24, 24, 1, 0]]
    assert torch.equal(idioms.mark(marked), marked)


def test_an_idiom_is_more_than_the_sum_of_its_words():
    text = shaken(tiny_network(**recommended_parts(idioms=[(7, 8)]))).text
    text.encoder.importance.data.zero_()
    chunks = text(Texts(torch.tensor([[7, 8], [8, 7]]), torch.tensor([2, 2]))).chunk
    torch.testing.assert_close(chunks[0] - chunks[1], text.idioms.vectors[0])


@pytest.mark.parametrize("parts", [dict, recommended_parts])
@pytest.mark.parametrize("settings", SETTINGS)
def test_the_kernels_agree_symmetry_holds_and_no_step_waits_for_the_device(parts, settings):
    network = shaken(tiny_network(**parts(symmetric=True, **settings)))

    def run():
        logits = network(A, B)
        return logits, torch.autograd.grad(
            logits.square().sum(), network.parameters(), materialize_grads=True
        )

    quick = run()
    with fast.disabled():
        torch.testing.assert_close(quick, run(), atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(network(B, A), quick[0], atol=1e-5, rtol=0)
    network.to("meta")(A.to("meta"), B.to("meta")).sum().backward()


@pytest.mark.parametrize(("match", "least"), [(nn.DirectSim, 0), (nn.IndirectSim, 0), (nn.Cosine, -1)])
def test_each_granularity_meets_only_its_own(match, least):
    network = shaken(tiny_network(match=match()))
    a, b = network.encode(A, B)
    whole = network.match(a.vectors, b.vectors)
    own = within_levels(whole, a, b)
    same = torch.block_diag(*(torch.ones(sizes) for sizes in zip(a.sizes, b.sizes, strict=True))).bool()
    torch.testing.assert_close(own.squash(own.raw()), whole.squash(whole.raw()).where(same, least))


@pytest.mark.parametrize("parts", [dict, recommended_parts])
@pytest.mark.parametrize("granularities", ["all", "same", "words"])
def test_the_encoder_counts_unless_only_words_are_compared(parts, granularities):
    network = shaken(tiny_network(**parts(granularities=granularities)))
    before = network(A, B)
    shaken(network.text.encoder)
    assert torch.equal(network(A, B), before) == (granularities == "words")


def test_an_unknown_choice_of_granularities_is_named():
    with pytest.raises(InputError, match="all, same or words, not 'own'"):
        tiny_network(granularities="own")


@pytest.mark.parametrize(("pooling", "pool"), [(nn.GridPooling, grid_pool), (nn.PhrasePooling, phrase_pool)])
@pytest.mark.parametrize("size", [3, 4, 8])
def test_the_other_order_is_read_from_the_pooled_cells_where_they_hold_it(pooling, pool, size):
    matrix, rows, columns = torch.randn(1, 7, 5), torch.ones(1, 7).bool(), torch.ones(1, 5).bool()
    swapped = of_transpose(pooling(size), pool(matrix, rows, columns, size))
    if (pooling, size) == (nn.PhrasePooling, 3):
        assert swapped is None
    else:
        assert torch.equal(swapped, pool(matrix.mT, columns, rows, size))
