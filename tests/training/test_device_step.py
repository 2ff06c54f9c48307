"""On torch's `meta` device tensors have no values, so a step that would wait for a GPU raises."""

import pytest
import torch
import yaml
from lightning.pytorch.cli import instantiate_class
from torch.utils._python_dispatch import TorchDispatchMode

from mgcnn.configs import bundled_configs


class NoCopiesFromTheHost(TorchDispatchMode):
    """A plain copy to a GPU waits too, as does indexing with a list or with a tensor on the CPU."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        given = torch.utils._pytree.tree_leaves(args)
        on_host = any(torch.is_tensor(value) and value.is_cpu and value.ndim for value in given)
        assert not (on_host and torch.is_tensor(result) and result.is_meta), operator
        return result


def model_of(name):
    return yaml.safe_load(bundled_configs()[name].read_text())["model"]


@pytest.mark.parametrize(
    ("task", "base", "overlay"),
    [
        ("binary", "paraphrase", None),
        ("classes", "classify", None),
        ("ranking", "rank", None),
        ("ranking", "coherence-paper", None),
        ("binary", "msrp-paper", None),
        ("binary", "msrp-paper", "encoder-bilstm"),
        ("binary", "msrp-paper", "encoder-tcn"),
        ("binary", "msrp-paper", "encoder-cnn"),
        ("pretraining", "pretrain", None),
        ("pretraining", "pretrain-paper", None),
    ],
)
def test_a_training_step_never_waits_for_the_device(config, task, base, overlay):
    spec = model_of(base)
    spec["init_args"] |= {"dim": 8, "vocab_size": 400} | (model_of(overlay)["init_args"] if overlay else {})
    module = instantiate_class((), spec)
    module.prepare(data := instantiate_class((), yaml.safe_load(config(task).read_text())["data"]))
    batch = data.transfer_batch_to_device(next(iter(data.train_dataloader())), torch.device("meta"), 0)
    module.to("meta")
    with NoCopiesFromTheHost():
        loss = module.training_step(batch)
        loss.backward()
    assert loss.is_meta
    assert any(weight.grad is not None for weight in module.network.parameters())
