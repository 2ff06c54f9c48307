import logging
from dataclasses import fields

import pytest
import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.data import DataLoader

from mgcnn.datamodules import PairFiles
from support.data import WordTokenizer, batch_rows, ready, varied_rows, write_csv


@pytest.fixture
def make(tmp_path):
    train = write_csv(tmp_path / "train.csv", varied_rows(100))
    val = write_csv(tmp_path / "val.csv", varied_rows(700, tag="v"))
    return lambda: PairFiles(train, val, batch_size=8)


def test_a_batch_holds_the_tokens_and_targets_of_its_rows(make):
    data = ready(make())
    for split, loader in [("train", data.train_dataloader()), ("val", data.val_dataloader())]:
        pairs = data.splits[split]
        for batch in loader:
            assert batch.a_index is None and batch.groups is None
            assert batch.targets.tolist() == [pairs.labels[row] == "yes" for row in batch.rows]
            for texts, column in [(batch.a, pairs.text_a), (batch.b, pairs.text_b)]:
                held = [ids[:length].tolist() for ids, length in zip(texts.ids, texts.lengths, strict=True)]
                assert held == [data.tokenizer.ids(column[row]) for row in batch.rows]
    assert data.tokenizer.calls == 1


def test_seek_replays_any_epoch_from_any_batch(make):
    loader = ready(make()).train_dataloader()
    epochs = [batch_rows(loader) for _ in range(3)]
    assert epochs[0] != epochs[1] != epochs[2]

    resumed = ready(make()).train_dataloader()
    early = iter(resumed)
    resumed.sampler.seek(1, 5)
    assert batch_rows(early) == epochs[1][5:]
    assert batch_rows(resumed) == epochs[2]
    assert len(resumed) == len(epochs[0]) == 13


def test_the_order_follows_the_run_seed_and_leaves_the_global_generator_alone(make, monkeypatch):
    def order(seed):
        monkeypatch.setenv("PL_GLOBAL_SEED", seed)
        return batch_rows(ready(make()).train_dataloader())

    state = torch.get_rng_state()
    assert order("1") == order("1") != order("2")
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("world_size", [2, 5])
def test_ranks_share_out_the_evaluation_batches_of_one_process(make, world_size):
    alone = batch_rows(ready(make()).val_dataloader())
    assert sorted(row for rows in alone for row in rows) == list(range(700))

    loaders = [ready(make(), rank, world_size).val_dataloader() for rank in range(world_size)]
    shares = [batch_rows(loader) for loader in loaders]
    assert [len(loader) for loader in loaders] == [len(share) for share in shares]
    fillers = [[-1]] * (world_size - len(alone))
    assert sorted(rows for share in shares for rows in share) == sorted(alone + fillers)


def test_a_loader_for_the_caller_is_a_torch_loader_in_row_order(make):
    data = ready(make())
    data.trainer = None
    for loader in (data.val_dataloader(), data.predict_dataloader()):
        assert isinstance(loader, DataLoader)
        assert len(loader) > 1
        assert [row for rows in batch_rows(loader) for row in rows] == list(range(700))


def test_cut_texts_get_one_counted_warning(tmp_path, caplog):
    long = [(f"long{i} " * 30, f"short{i}", "no") for i in range(3)]
    data = ready(PairFiles(write_csv(tmp_path / "pairs.csv", varied_rows(40) + long)), max_tokens=20)
    loaders = [data.train_dataloader(), data.val_dataloader(), data.train_dataloader()]
    assert caplog.text.count("were cut") == 1
    assert "3 texts were cut at 20 tokens" in caplog.text
    assert max(batch.a.ids.shape[1] for loader in loaders for batch in loader) == 20


def test_only_rank_zero_reports(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "mgcnn")
    path = write_csv(tmp_path / "pairs.csv", varied_rows(20) * 2)
    monkeypatch.setattr(rank_zero_only, "rank", 1)
    ready(PairFiles(path), max_tokens=2).train_dataloader()
    assert not caplog.records
    monkeypatch.setattr(rank_zero_only, "rank", 0)
    ready(PairFiles(path))
    assert "duplicates" in caplog.text


def test_a_new_tokenizer_is_used(make):
    data = ready(make())
    data.val_dataloader()
    data.tokenizer = WordTokenizer(max_tokens=2)
    assert {batch.a.ids.shape[1] for batch in data.val_dataloader()} == {2}


@pytest.mark.parametrize(
    "device",
    ["meta", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_every_tensor_of_a_batch_is_moved(tmp_path, device):
    rows = [(f"q{i // 2}", f"c{i}", i % 2) for i in range(20)]
    data = ready(PairFiles(write_csv(tmp_path / "pairs.csv", rows), task="ranking"))
    batch = data.transfer_batch_to_device(next(iter(data.train_dataloader())), torch.device(device), 0)
    values = [getattr(part, field.name) for part in (batch, batch.a, batch.b) for field in fields(part)]
    assert [value.device.type for value in values if torch.is_tensor(value)] == [device] * 8


class Recorder(LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.trained, self.validated = [], []

    def setup(self, stage):
        self.trainer.datamodule.tokenizer = WordTokenizer()

    def training_step(self, batch, index):
        self.trained.append(batch.rows.tolist())
        return self.weight.sum()

    def validation_step(self, batch, index):
        self.validated += batch.rows.tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def test_lightning_trains_on_successive_epochs(make):
    module = Recorder()
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    Trainer(accelerator="cpu", max_epochs=2, num_sanity_val_steps=0, **quiet).fit(module, make())

    loader = ready(make()).train_dataloader()
    assert module.trained == batch_rows(loader) + batch_rows(loader)
    assert sorted(module.validated) == sorted([*range(700)] * 2)
