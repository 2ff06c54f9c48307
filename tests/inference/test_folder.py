import hashlib
import json
import shutil
import sys

import numpy as np
import pytest
import safetensors.numpy

from mgcnn import InputError, Matcher
from mgcnn.inference.decision import Calibration
from mgcnn.inference.folder import load_model, save_model
from mgcnn.inference.stored import TorchModel
from support.models import random_pairs, save_tiny_model, shaken, tiny_model

PAIRS = random_pairs(12)
PART = """
from mgcnn import nn

class Sharper(nn.DirectSim):
    def __init__(self, power: int = 2):
        super().__init__()
        self.power = power

    def squash(self, raw):
        return super().squash(raw) ** self.power
"""


@pytest.fixture
def folder(tmp_path):
    return save_tiny_model(tmp_path / "model")


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["binary", "classes", "ranking", "similarity"])
def test_a_saved_and_moved_model_scores_the_same(tmp_path, kind):
    model = tiny_model(kind)
    model.calibration, model.metrics = Calibration(0.5, 0.1, 0.4), {"val_loss": 0.25}
    shaken(model.network)
    save_model(model, tmp_path / "here")
    moved = shutil.move(tmp_path / "here", tmp_path / "there")
    assert np.array_equal(Matcher.load(moved).score(PAIRS), Matcher(model).score(PAIRS))
    assert (load_model(moved).calibration, load_model(moved).metrics) == (model.calibration, model.metrics)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.model", "metrics.json"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "flipped"])
def test_damage_is_named(folder, name, damage):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    left = {
        "empty": b"",
        "cut": content[: len(content) // 2],
        "flipped": content[:-1] + bytes([content[-1] ^ 64]),
    }
    if damage in left:
        (folder / name).write_bytes(left[damage])
    with pytest.raises(InputError, match=name):
        Matcher.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format_version=99), "Upgrade mgcnn"),
        (lambda config: config.pop("network"), "config.json is damaged"),
        (lambda config: config.update(max_tokens=0), "config.json is damaged"),
        (lambda config: config.update(max_tokens=np.inf), "config.json is damaged"),
        (lambda config: config["calibration"].update(scale=np.nan), "config.json is damaged"),
        (lambda config: config["calibration"].update(scale=-1), "config.json is damaged"),
        (lambda config: config["calibration"].update(shift="-inf"), "config.json is damaged"),
        (lambda config: config["calibration"].update(threshold=80), "config.json is damaged"),
        (lambda config: config["task"].update(high=np.inf), "damaged|not a task"),
        (lambda config: config["network"]["match"]["init_args"].update(beta=np.nan), "damaged|above 0"),
        (lambda config: config["network"].update(scripts="LATIN"), "not a list of names"),
        (lambda config: config["network"]["text"].update(dim=9), "damaged"),
        (lambda config: config["network"]["head"].update(class_path="mgcnn.nn.Later"), "Upgrade mgcnn"),
    ],
)
def test_a_wrong_config_is_named(folder, change, message):
    edit_config(folder, change)
    with pytest.raises(InputError, match=message):
        Matcher.load(folder)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e38])
def test_a_weight_out_of_range_is_neither_loaded_nor_saved(folder, value):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights["head.outer.bias"][0] = value
    content = safetensors.numpy.save(weights)
    (folder / "model.safetensors").write_bytes(content)
    checksum = {"model.safetensors": hashlib.sha256(content).hexdigest()}
    edit_config(folder, lambda config: config["sha256"].update(checksum))
    with pytest.raises(InputError, match=r"model.safetensors is damaged \(head.outer.bias"):
        Matcher.load(folder)

    model = tiny_model()
    model.network.head.outer.bias.data[0] = value
    with pytest.raises(InputError, match="not written"):
        save_model(model, folder.parent / "other")
    assert list(folder.parent.iterdir()) == [folder]


def test_a_loaded_matcher_saves_the_same_folder_even_once_that_is_gone(tmp_path):
    model = tiny_model()
    model.metrics = {"val_loss": 0.25}
    save_model(model, tmp_path / "model", lambda draft: (draft / "MLmodel").write_text("flavors"))
    before, matcher = contents(tmp_path), Matcher.load(tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    matcher.save(str(tmp_path / "model"))
    assert contents(tmp_path) == before and matcher.metrics == model.metrics


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({}, 1),
        ({"prior": 2.0}, 2),
        ({"copies_match": True}, 2),
        ({"typos_match": True}, 3),
        ({"scripts": ["LATIN"]}, 3),
        ({"granularities": "same"}, 4),
    ],
)
def test_a_folder_has_the_oldest_format_that_holds_it(tmp_path, settings, version):
    network = load_model(save_tiny_model(tmp_path / "model", **settings)).network
    assert json.loads((tmp_path / "model" / "config.json").read_text())["format_version"] == version
    assert {name: getattr(network, name) for name in settings} == settings


def test_a_users_part_is_imported_only_when_trusted(tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(PART)
    monkeypatch.syspath_prepend(tmp_path)
    model = tiny_model(match=__import__("own_parts").Sharper(power=3))
    save_model(model, tmp_path / "model")
    del sys.modules["own_parts"]
    with pytest.raises(InputError, match="trust-code"):
        Matcher.load(tmp_path / "model")
    assert "own_parts" not in sys.modules
    trusted = Matcher.load(tmp_path / "model", trust_code=True)
    assert np.array_equal(trusted.score(PAIRS), Matcher(model).score(PAIRS))


def test_a_pretrained_encoder_says_what_to_do_with_it(tmp_path):
    model = tiny_model()
    save_model(TorchModel(model.network.text, model.tokenizer), tmp_path / "encoder")
    with pytest.raises(InputError, match="--init"):
        Matcher.load(tmp_path / "encoder")


def test_an_earlier_model_is_replaced_and_nothing_is_left_beside_it(folder):
    save_tiny_model(folder, "similarity")
    assert Matcher.load(folder).task.kind == "similarity"
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("target", ["model", "notes", "notes/config.json", "notes/config.json/below"])
def test_a_users_files_are_never_replaced(folder, target):
    (folder / "results.csv").write_text("mine")
    (folder.parent / "notes").mkdir()
    (folder.parent / "notes" / "config.json").write_text('{"files": ["config.json"]}')
    before = contents(folder.parent)
    with pytest.raises(InputError, match="--output"):
        save_tiny_model(folder.parent / target)
    assert contents(folder.parent) == before


def test_a_failed_save_keeps_the_earlier_model(folder):
    def fail(draft):
        raise OSError("No space left on device")

    before = contents(folder.parent)
    with pytest.raises(InputError, match="No space"):
        save_model(tiny_model("ranking"), folder, fail)
    assert contents(folder.parent) == before


CONFIG_DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "no settings": lambda content: b"{}",
    "no network": lambda content: content.replace(b'"network"', b'"netwerk"'),
    "no checksums": lambda content: content.replace(b'"sha256"', b'"sha255"'),
}


@pytest.mark.parametrize("damage", CONFIG_DAMAGE)
def test_a_model_with_a_damaged_config_can_be_replaced_unless_a_users_file_is_there(folder, damage):
    config = folder / "config.json"
    config.write_bytes(CONFIG_DAMAGE[damage](config.read_bytes()))
    with pytest.raises(InputError, match="train it again"):
        Matcher.load(folder)
    (folder / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"holds results\.csv"):
        save_tiny_model(folder)
    (folder / "results.csv").unlink()
    assert Matcher.load(save_tiny_model(folder, "ranking")).task.kind == "ranking"


@pytest.mark.parametrize("config", ['{"model_type": "bert"}', '{"model_type": "be'])
def test_another_programs_model_is_never_replaced(tmp_path, config):
    (theirs := tmp_path / "bert").mkdir()
    for name in ("model.safetensors", "tokenizer.json", *["metrics.json"] * config.endswith("}")):
        (theirs / name).write_text("theirs")
    (theirs / "config.json").write_text(config)
    with pytest.raises(InputError, match="not an mgcnn model"):
        save_tiny_model(theirs)
