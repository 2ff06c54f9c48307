"""If one of these fails, Lightning has changed its insides: mend mgcnn/training/compat.py."""

import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.demos.boring_classes import BoringModel
from lightning.pytorch.loops import training_epoch_loop

import mgcnn
from mgcnn.training import compat

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def trainer(**settings):
    off = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    return Trainer(
        accelerator="cpu", max_epochs=2, limit_train_batches=4, limit_val_batches=1, **off, **settings
    )


class Watcher(Callback):
    def __init__(self):
        self.positions, self.handlers, self.validations = [], set(), 0

    def on_train_batch_start(self, trainer, *_):
        self.positions.append(tuple(compat.position(trainer).values()))
        self.handlers.add(signal.getsignal(signal.SIGTERM))
        if trainer.global_step == 6:
            trainer.save_checkpoint("six.ckpt")

    def on_validation_end(self, *_):
        self.validations += 1


def test_the_counters_say_where_training_is():
    trainer(callbacks=[watcher := Watcher()]).fit(BoringModel())
    assert watcher.positions == [(epoch, batch, 64) for epoch in (0, 1) for batch in range(4)]


@pytest.mark.parametrize(("batches", "first"), [(64, 1), (32, 0)])
def test_a_checkpoint_is_rewound_to_any_batch_unless_the_epochs_length_has_changed(batches, first):
    class Module(BoringModel):
        def on_load_checkpoint(self, checkpoint):
            saved = {"epoch": 1, "batch": 1, "batches": batches}
            assert compat.rewind(checkpoint, saved, compat.attached_trainer(self)) == (1, first)

    trainer(callbacks=[Watcher()]).fit(BoringModel())
    assert torch.load("six.ckpt")["loops"]["fit_loop"]["epoch_loop.state_dict"] == {
        "_batches_that_stepped": 6
    }
    module = Module()
    assert compat.attached_trainer(module) is None
    trainer(callbacks=[watcher := Watcher()]).fit(module, ckpt_path="six.ckpt")
    assert (watcher.positions, watcher.validations) == ([(1, batch, 64) for batch in range(first, 4)], 1)


@pytest.mark.parametrize("left_alone", [False, True])
def test_lightnings_signal_handling_can_be_turned_off(left_alone, monkeypatch):
    """Left on, it takes over SIGTERM, and under DDP it broadcasts in every step."""
    fitting, broadcasts = trainer(callbacks=[watcher := Watcher()]), []
    monkeypatch.setattr(Trainer, "world_size", 2)
    distributed = SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        broadcast=lambda *_, **__: broadcasts.append(1),
    )
    monkeypatch.setattr(
        training_epoch_loop, "torch", SimpleNamespace(distributed=distributed, tensor=torch.tensor)
    )
    if left_alone:
        compat.leave_signals_alone(fitting)
    fitting.fit(BoringModel())
    assert (watcher.handlers == {signal.getsignal(signal.SIGTERM)}) == left_alone
    assert len(broadcasts) == (0 if left_alone else 8)


def test_launchers_can_be_told_apart():
    names = ["auto", "ddp", "ddp_spawn"]
    assert [compat.spawns_or_forks(trainer(strategy=name)) for name in names] == [False, False, True]


def test_no_other_file_uses_a_private_name_of_lightnings():
    private = re.compile(r"(?:trainer|strategy|_loop)\._\w|\.fit_loop\b|from lightning\S* import .*\b_\w")
    package = Path(mgcnn.__file__).parent
    files = [*package.rglob("*.py"), *(package / "datamodules").glob("**/*.py")]
    assert {path.name for path in files if private.search(path.read_text(encoding="utf-8"))} == {"compat.py"}
