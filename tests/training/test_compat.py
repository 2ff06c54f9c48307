"""If one of these fails, Lightning has changed its insides: mend mgcnn/training/compat.py."""

import inspect
import re
import signal
from datetime import timedelta
from pathlib import Path

import pytest
import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.demos.boring_classes import BoringModel
from lightning.pytorch.strategies import DDPStrategy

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


class Watcher(compat.LeanCallback):
    def __init__(self):
        self.progress, self.handlers = [], set()

    def on_train_batch_start(self, trainer, *_):
        self.progress.append(compat.progress(trainer))
        self.handlers.add(signal.getsignal(signal.SIGTERM))
        if trainer.global_step == 6:
            trainer.save_checkpoint("six.ckpt")


def test_hooks_that_are_not_callable_are_skipped_and_the_counters_say_where_training_is():
    trainer(callbacks=[watcher := Watcher()]).fit(BoringModel())
    assert Watcher.on_after_backward is None
    assert watcher.progress == [(epoch, batch) for epoch in (1, 2) for batch in range(4)]


def test_a_checkpoints_counters_can_be_set():
    trainer(callbacks=[Watcher()]).fit(BoringModel())
    checkpoint = torch.load("six.ckpt")
    assert checkpoint["loops"]["fit_loop"]["epoch_loop.state_dict"] == {"_batches_that_stepped": 6}
    compat.set_progress(checkpoint, epoch=1, batch=1)
    torch.save(checkpoint, "set.ckpt")
    trainer(callbacks=[watcher := Watcher()]).fit(BoringModel(), ckpt_path="set.ckpt")
    assert watcher.progress == [(2, 1), (2, 2), (2, 3)]


def test_lightnings_signal_handling_can_be_turned_off():
    fitting = trainer(callbacks=[watcher := Watcher()])
    assert "_broadcast_sigterm_tensor()" in inspect.getsource(type(fitting.fit_loop.epoch_loop).advance)
    compat.leave_signals_alone(fitting)
    fitting.fit(BoringModel())
    assert watcher.handlers == {signal.getsignal(signal.SIGTERM)}


def test_lightning_still_notes_the_running_hook_in_a_plain_attribute():
    assert "_current_fx_name" in vars(compat.LeanModule())


def test_launchers_can_be_told_apart():
    names = ["auto", "ddp", "ddp_spawn"]
    assert [compat.spawns_or_forks(trainer(strategy=name)) for name in names] == [False, False, True]


def test_a_module_reaches_its_trainer_its_loader_and_its_predictions():
    class Module(BoringModel):
        def setup(self, stage):
            self.batches = len(compat.training_loader(compat.attached_trainer(self)))

        def on_predict_epoch_end(self):
            compat.predictions(self.trainer)[0][:] = ["replaced"]

    module = Module()
    assert compat.attached_trainer(module) is None
    assert trainer(limit_predict_batches=1).predict(module) == ["replaced"]
    assert module.batches == len(module.train_dataloader())


def test_the_arguments_of_every_constructor_are_found():
    class Base(LightningModule):
        def __init__(self, first=1, second=2):
            super().__init__()
            self.given = compat.constructor_arguments(inspect.currentframe())

    class Derived(Base):
        def __init__(self, third=3, **kwargs):
            super().__init__(**kwargs)

    assert Derived(second=5).given == {"first": 1, "second": 5, "third": 3}


def test_no_other_file_uses_a_private_name_of_lightnings():
    private = re.compile(r"(?:trainer|strategy|_loop)\._\w|\.fit_loop\b|from lightning\S* import .*\b_\w")
    package = Path(mgcnn.__file__).parent
    files = [*package.rglob("*.py"), *(package / "datamodules").glob("**/*.py")]
    assert {path.name for path in files if private.search(path.read_text(encoding="utf-8"))} == {"compat.py"}


def test_a_strategy_keeps_its_timeout():
    assert compat.collective_timeout(DDPStrategy(timeout=timedelta(seconds=7))) == timedelta(seconds=7)
