"""The fitted table, the prior and cross-validation."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from lightning.pytorch import Trainer

from mgcnn import nn
from mgcnn.data.holdout import folds
from mgcnn.data.pairs import read_pairs
from mgcnn.datamodules import PairFiles
from mgcnn.task import Task
from mgcnn.training import MatchingModule, cross_validation
from mgcnn.vocabulary.transformer import Transformer
from mgcnn.vocabulary.vectors.fitted import fitted_table
from support.bert import WORDS, write_tiny_bert
from support.data import write_csv
from support.training import (
    SignalAt,
    assert_same_weights,
    callback,
    checkpoint_here,
    curve,
    figures,
    fit,
    mgcnn,
    runs,
    weights,
)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_tiny_bert(tmp_path_factory.mktemp("bert")))


def training_file(config):
    return yaml.safe_load(config.read_text())["data"]["init_args"]["train"]


def untrained(data, **settings):
    parts = {"encoder": nn.PhraseSums(), "match": nn.Cosine(), "pooling": nn.AlignmentPooling()}
    module = MatchingModule(**parts, head=nn.MLP(), dim=17, vocab_size=400, **settings)
    module.prepare(data)
    return module


def test_few_labels_start_from_the_cosine_of_the_fitted_table(bert, config):
    data = PairFiles(training_file(config("binary")))
    matcher = untrained(data, vectors=bert, few_labels=100).to_matcher()
    train, table = data.splits["train"], fitted_table(list(data.training_texts()), bert)
    cosines = (table.embed(train.text_a) * table.embed(train.text_b)).sum(axis=1)
    logits = matcher.logits(zip(train.text_a, train.text_b, strict=True))[:, 0]
    assert np.corrcoef(cosines, logits)[0, 1] > 0.9
    assert logits.max() == pytest.approx(3 + 2, abs=0.01)  # a copy's cosine, and its alignment


def test_many_labels_get_no_prior(bert, config):
    assert (
        untrained(PairFiles(training_file(config("binary"))), vectors=bert, few_labels=50).network.prior == 0
    )


def test_nothing_is_built_in_when_the_positive_class_means_different(bert, config):
    data = PairFiles(training_file(config("binary")), positive="no")
    network = untrained(data, vectors=bert, few_labels=100, copies_match=True).network
    assert (network.prior, network.copies_match) == (0, False)


def test_folds_are_even_and_keep_groups_whole(config):
    pairs = read_pairs(training_file(config("ranking")))
    fold_of = folds(pairs, Task.infer(pairs, "ranking"), 5, seed=0)
    assert sorted(np.bincount(fold_of)) == [18, 18, 18, 21, 21]
    assert len(set(zip(pairs.group_ids(), fold_of, strict=True))) == 32


@pytest.mark.parametrize("task", ["binary", "ranking"])
def test_every_label_is_validated_once_and_trained_on(config, task, monkeypatch, capsys):
    train, trained_on = Trainer.fit, []

    def watched(trainer, module, datamodule, **more):
        trained_on.append({name: set(pairs.lines) for name, pairs in datamodule.splits.items()})
        train(trainer, module, datamodule=datamodule, **more)

    monkeypatch.setattr(Trainer, "fit", watched)
    saved = fit(config(task), "model", "--data.val=null", "--model.few_labels=100", "--trainer.max_epochs=3")
    *by_fold, final = trained_on
    assert len(by_fold) == 5
    assert len(final["train"]) == saved["val_pairs"] == 96
    assert sorted(line for fold in by_fold for line in fold["val"]) == sorted(final["train"])
    assert all(fold["train"] == final["train"] - fold["val"] for fold in by_fold)

    headline = "accuracy" if task == "binary" else "p_at_1"
    assert 0.5 < saved[f"val_{headline}_low"] < saved[f"val_{headline}"] <= saved[f"val_{headline}_high"]
    assert "with 95% confidence" in capsys.readouterr().out
    assert json.loads(Path("model/metrics.json").read_text())[f"val_overlap_{headline}"] > 0.5


def test_a_validation_file_is_used_as_it_is(config):
    assert fit(config("binary"), "model", "--model.few_labels=100")["val_pairs"] == 27


FEW = ["--data.val=null", "--model.few_labels=100", "--trainer.max_epochs=3", "--model.dropout=0.2"]


def test_the_runs_curves_and_checkpoint_are_those_of_the_saved_model(config, tmp_path, capsys):
    saved = fit(config("binary"), "model", *FEW, "--model.average=1", "--run_name", tmp_path.name)
    (run,) = runs(tmp_path.name)
    assert len(curve(run, "train_loss")) == len(curve(run, "val_loss")) == saved["best_epoch"]
    for name in ("val_loss", "val_accuracy", "val_log_loss"):
        assert curve(run, name)[-1] == pytest.approx(saved[name])
    assert run.data.params["dataset.train_pairs"] == "96"
    checkpointed = MatchingModule.load_from_checkpoint(checkpoint_here()).network.state_dict()
    torch.testing.assert_close(checkpointed, weights("model"), rtol=0, atol=0)

    for source in (["--init=model"], ["--ckpt_path", checkpoint_here()]):
        capsys.readouterr()
        assert mgcnn("validate", "--config", config("binary"), *FEW, *source) == 0
        assert "flatters it" in capsys.readouterr().err


def test_callbacks_that_only_watch_change_nothing_and_a_stopped_fit_resumes(config):
    def metrics(folder):
        return {name: value for name, value in figures(folder).items() if name.startswith(("val", "test"))}

    fit(config("similarity"), "plain", *FEW)
    checkpoint_here().unlink()
    watching = ["--trainer.callbacks+=lightning.pytorch.Callback", "--trainer.callbacks+=ModelCheckpoint"]
    watching += ["--trainer.callbacks.monitor=val_loss", "--trainer.callbacks.dirpath=best"]
    stop = callback(SignalAt, step=4, name="SIGTERM")
    assert mgcnn("fit", "--config", config("similarity"), *FEW, *watching, stop) == 143
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--output=watched") == 0
    assert_same_weights("plain", "watched")
    assert metrics("plain") == metrics("watched")
    assert metrics("watched")["val_pairs"] == 96
    assert len(list(Path("best").iterdir())) == 1


@pytest.mark.parametrize("validation", ["--data.val=null", "--data.val=val.csv"])
def test_training_that_only_harms_the_starting_similarity_is_not_saved(bert, config, tmp_path, validation):
    rng = np.random.default_rng(0)
    pairs = [tuple(" ".join(rng.choice(WORDS.split(), rng.integers(2, 9))) for _ in "ab") for _ in range(300)]
    a, b = map(Transformer(bert).embed, zip(*pairs, strict=True))
    cosines = (a * b).sum(axis=1)
    rows = [(*pair, int(cosine > np.median(cosines))) for pair, cosine in zip(pairs, cosines, strict=True)]
    for number, name in enumerate(["train", "val", "test"]):
        write_csv(Path(f"{name}.csv"), rows[number::3])
    arguments = [
        "--config=encoder-transformer",
        "--vectors",
        bert,
        "--model.few_labels=200",
        "--model.lr=0.3",
    ]
    arguments += ["--data.train=train.csv", validation, "--data.test=test.csv", "--run_name", tmp_path.name]
    saved = fit(config("binary"), "model", *arguments)
    assert (saved["best_epoch"], saved["test_auroc"] > 0.995) == (0, True)
    assert curve(runs(tmp_path.name)[0], "val_accuracy")[0] == pytest.approx(saved["val_accuracy"])
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--output=resumed") == 0
    assert_same_weights("model", "resumed")


def test_a_trial_of_one_batch_is_not_cross_validated(config):
    few = ["--data.val=null", "--model.few_labels=100", "--trainer.limit_train_batches=1"]
    assert fit(config("binary"), "model", *few)["val_pairs"] < 20


def test_more_epochs_are_chosen_only_on_evidence():
    noise = torch.tensor([0.3, -0.3] * 20)
    assert cross_validation._earliest_as_good([0.51 + noise, 0.5 - noise]) == 0
    assert cross_validation._earliest_as_good([0.70 + noise, 0.51 + noise, 0.5 - noise]) == 1
