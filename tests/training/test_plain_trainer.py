"""The modules under a `Trainer` of the user's own."""

import json
import random
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch import Callback, LightningDataModule, Trainer, seed_everything
from lightning.pytorch.callbacks import (
    EarlyStopping,
    EMAWeightAveraging,
    LearningRateMonitor,
    ModelCheckpoint,
)
from lightning.pytorch.cli import instantiate_class
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from torch.utils.data import DataLoader

from mgcnn import InputError, Matcher
from mgcnn.datamodules import PairDataModule, PairFiles, Pairs
from mgcnn.nn import MLP, GridPooling
from mgcnn.training import MatchingModule, PretrainingModule
from mgcnn.training.optimiser import linear_schedule

pytestmark = pytest.mark.filterwarnings("ignore::lightning.pytorch.utilities.warnings.PossibleUserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def make(config):
    def module_and_data(task="binary", **settings):
        seed_everything(0, verbose=False)
        spec = yaml.safe_load(config(task).read_text())
        spec["model"]["init_args"] |= settings
        return instantiate_class((), spec["model"]), instantiate_class((), spec["data"])

    return module_and_data


def trainer(**settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saving = any(isinstance(callback, ModelCheckpoint) for callback in settings.get("callbacks", []))
    return Trainer(
        **{"accelerator": "cpu", "max_epochs": 3, "enable_checkpointing": saving} | quiet | settings
    )


def val_loss(module, *loader, **data):
    return trainer().validate(module, *loader, verbose=False, **data)[0]["val_loss"]


class Steps(Callback):
    def __init__(self):
        self.rows, self.losses, self.rates = [], [], []

    def on_train_batch_start(self, trainer, module, batch, index):
        self.rows.append(batch.rows.tolist())
        self.rates.append(trainer.optimizers[0].param_groups[1]["lr"])

    def on_train_batch_end(self, trainer, module, outputs, *_):
        self.losses.append(outputs["loss"].item())


@pytest.mark.parametrize("task", ["binary", "pretraining"])
def test_any_logger_gets_the_figures_the_rates_and_the_settings(make, task):
    module, data = make(task, schedule="linear")
    steps, logger = Steps(), CSVLogger("logs")
    trainer(logger=logger, log_every_n_steps=4, callbacks=[steps, LearningRateMonitor()]).fit(module, data)

    table = pd.read_csv(Path(logger.log_dir, "metrics.csv"))
    losses = torch.tensor(steps.losses)
    assert table.train_loss.dropna().tolist() == pytest.approx(losses.view(3, 6).mean(1).tolist())
    assert table.train_loss_step.dropna().iloc[0] == pytest.approx(losses[:4].mean().item())
    assert table.dropna(subset="train_loss_step").step.tolist() == [3, 7, 11, 15]
    assert table.val_loss.count() == 3
    assert table["lr-AdamW/matrices"].nunique() > 2
    assert steps.rates == pytest.approx([0.02 * linear_schedule(step, 18) for step in range(18)])
    logged = yaml.safe_load(Path(logger.log_dir, "hparams.yaml").read_text())
    assert logged == dict(module.hparams)
    assert (logged["lr"], logged["encoder"]["class_path"]) == (0.02, "mgcnn.nn.GPCNN")


@pytest.mark.parametrize(
    ("task", "weights_only"), [("binary", False), ("binary", True), ("pretraining", False)]
)
def test_the_best_checkpoint_holds_the_weights_that_earned_its_score(make, task, weights_only):
    module, data = make(task, average=1.0)
    best = ModelCheckpoint("best", monitor="val_loss", save_weights_only=weights_only)
    trainer(callbacks=[best]).fit(module, data)
    assert val_loss(module, datamodule=data) == pytest.approx(module.metrics["val_loss"])

    loaded = type(module).load_from_checkpoint(best.best_model_path)
    assert loaded.hparams == module.hparams
    assert val_loss(loaded, datamodule=make(task)[1]) == best.best_model_score.item()
    assert val_loss(loaded, data.val_dataloader()) == pytest.approx(best.best_model_score.item())


def test_a_checkpoint_brings_its_own_tokenizer_to_other_data(make):
    module, data = make()
    (fitting := trainer(max_epochs=1)).fit(module, data)
    fitting.save_checkpoint("last.ckpt")
    other = PairFiles(data.sources["test"], data.sources["val"])
    assert val_loss(make()[0], datamodule=other, ckpt_path="last.ckpt") == module.metrics["val_loss"]
    with pytest.raises(InputError, match="another module's tokenizer"):
        stranger = make()[0]
        stranger.prepare(other)
        val_loss(module, other.val_dataloader())


@pytest.mark.parametrize("task", ["binary", "classes", "ranking", "similarity"])
def test_predictions_are_the_matchers_scores_in_row_order(make, task):
    module, data = make(task, average=1.0)
    rows = Path(data.sources["val"]).read_text().splitlines()
    Path("shuffled.jsonl").write_text("\n".join(random.Random(0).sample(rows, len(rows))))
    data.sources["val"] = "shuffled.jsonl"
    (fitting := trainer(max_epochs=1)).fit(module, data)

    matcher, val = module.to_matcher(), data.splits["val"]
    pairs = list(zip(val.text_a, val.text_b, strict=True))
    assert module.training
    predicted = torch.cat(fitting.predict(module, data.val_dataloader()))
    assert predicted.tolist() == pytest.approx(matcher.score(pairs).tolist(), abs=1e-5)
    batch = next(iter(data.val_dataloader()))
    logits = torch.from_numpy(matcher.logits(pairs))[batch.rows]
    torch.testing.assert_close(module.eval()(batch), logits, rtol=0, atol=1e-5)
    assert len(torch.cat(fitting.predict(module, datamodule=data))) == len(data.splits["test"])


def test_to_matcher_calibrates_when_given_data(make):
    module, data = make()
    trainer(max_epochs=1).fit(module, data)
    assert module.to_matcher().calibration.scale == 1 != module.to_matcher(data).calibration.scale


def test_a_loader_is_measured_against_its_own_split(make):
    module, data = make()
    module.prepare(data)
    trainer(max_epochs=1).fit(module, data.train_dataloader(), data.val_dataloader())
    expected = module.metrics["val_loss"]
    assert trainer().test(module, data.val_dataloader(), verbose=False)[0]["test_loss"] == expected


def test_a_mid_epoch_checkpoint_resumes_to_the_same_weights(make):
    settings = {"average": 1.0, "dropout": 0.2, "schedule": "linear"}
    unbroken, data = make(**settings)
    every = ModelCheckpoint("steps", "{step}", every_n_train_steps=8, save_top_k=-1)
    trainer(callbacks=[every]).fit(unbroken, data)
    resumed, data = make(**settings)
    with pytest.warns(match="callbacks used to create the checkpoint"):
        trainer().fit(resumed, data, ckpt_path="steps/step=8.ckpt")
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("limit_val_batches", [1.0, 0])
def test_early_stopping_can_watch_the_training_loss(make, limit_val_batches):
    stopping = EarlyStopping("train_loss", min_delta=10, patience=1)
    trainer(callbacks=[stopping], max_epochs=9, limit_val_batches=limit_val_batches).fit(*make())
    assert stopping.stopped_epoch == 1


def test_reloading_keeps_the_orders_and_overfitting_repeats_its_batches(make):
    def rows(**settings):
        trainer(callbacks=[steps := Steps()], **settings).fit(*make())
        return steps.rows

    plain = rows()
    assert plain[:6] != plain[6:12]
    assert rows(reload_dataloaders_every_n_epochs=1) == plain
    assert rows(overfit_batches=2) == 3 * plain[:2]


def test_the_tuner_finds_values_that_training_uses(make):
    module, data = make(average=1.0)
    fitting = trainer(callbacks=[steps := Steps()], max_epochs=5)
    found = Tuner(fitting).lr_find(module, datamodule=data, num_training=24, min_lr=1e-4)
    assert found.results["lr"] == sorted(set(found.results["lr"]))
    size = Tuner(fitting).scale_batch_size(module, datamodule=data, max_trials=5, steps_per_trial=1)
    fitting.fit(module, data)
    assert set(steps.rates) == {found.suggestion()} == {module.hparams.lr}
    assert [len(rows) for rows in steps.rows] == [size] * (5 * 96 // size)
    assert size == 32


@pytest.mark.filterwarnings("ignore:You're using the WeightAveraging callback")
def test_lightnings_own_averaging_sees_the_network(make):
    plain, averaged = make(), make()
    trainer(max_epochs=1).fit(*plain)
    seed_everything(0, verbose=False)
    trainer(max_epochs=1, callbacks=[EMAWeightAveraging(decay=0.9)]).fit(*averaged)
    assert averaged[0].metrics["val_loss"] != pytest.approx(plain[0].metrics["val_loss"])


def test_a_subclass_with_its_own_settings_and_data_loads_from_the_path(make):
    class Mine(MatchingModule):
        def __init__(self, hidden=4, **kwargs):
            super().__init__(**kwargs | {"head": MLP(hidden=hidden), "pooling": GridPooling(3)})

    class InMemory(PairDataModule):
        def read_splits(self):
            return {"train": Pairs([f"a {n}" for n in range(40)], [f"b {n}" for n in range(40)], [0, 1] * 20)}

    module = Mine(hidden=5, **make()[0].hparams)
    (fitting := trainer(max_epochs=1)).fit(module, InMemory("binary", 16))
    fitting.save_checkpoint("mine.ckpt")
    assert Mine.load_from_checkpoint("mine.ckpt").network.head.hidden == 5


def test_other_data_is_told_what_to_use(make):
    loader = DataLoader([("a cat", "the cat", 1)] * 4)
    with pytest.raises(InputError, match="PairDataModule"):
        trainer().fit(make()[0], LightningDataModule.from_datasets(loader.dataset, loader.dataset))
    with pytest.raises(InputError, match="PairDataModule"):
        trainer().fit(make()[0], loader)
    with pytest.raises(InputError, match=r"module\.prepare\(data\)"):
        make()[1].train_dataloader()


def test_format_1_checkpoints_load_from_the_path_alone():
    for name in ("files", "tasks"):
        with tarfile.open(FIXTURES / "v1" / f"{name}.tar.xz") as archive:
            archive.extractall(name, filter="data")
    assert PretrainingModule.load_from_checkpoint("tasks/pretraining.ckpt").hparams.noise_words == 10
    with pytest.raises(InputError, match="PretrainingModule"):
        MatchingModule.load_from_checkpoint("tasks/pretraining.ckpt")

    pairs = json.loads((FIXTURES / "v1" / "expected.json").read_bytes())["pairs"]
    matcher = MatchingModule.load_from_checkpoint("files/last.ckpt").to_matcher()
    # Its last epoch was its best, so the saved model has the same weights.
    assert matcher.logits(pairs) == pytest.approx(Matcher.load("files/recommended").logits(pairs), abs=1e-4)
