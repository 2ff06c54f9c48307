from pathlib import Path
from unittest.mock import Mock

import pytest

from mgcnn import InputError
from mgcnn.configs import bundled_sweeps
from mgcnn.sweeps.file import read_sweep
from mgcnn.sweeps.inputs import with_inputs

GRID = """
configs: [base.yaml]
settings:
  data.root: ${CORPORA}/msrp
  output: models/${encoder}-${model.lr}-${seed}
seeds: [0, 1]
grid:
  encoder:
    plain:
    deep: {configs: [deep.yaml], settings: {model.channels: [{class_path: X}], init: null}}
  model.lr: [0.1, 1e-3]
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORPORA", "/corpora")
    for name in ("base", "deep"):
        Path(f"{name}.yaml").write_text(f"experiment: {name}")

    def read(text, *overrides):
        Path("grid.yaml").write_text(text)
        return read_sweep(Path("grid.yaml"), overrides)

    return read


def places(sweep):
    return [trial.place for trial in sweep.trials]


def test_the_grid_is_run_seed_by_seed(read):
    sweep = read(GRID, "--trainer.max_epochs", "1")
    assert sweep.experiment == "grid"
    assert [(place.seed, place.position) for place in places(sweep)] == [
        (seed, position) for seed in (0, 1) for position in range(4)
    ]
    assert sweep.trials[-1].arguments == [
        "--config=base.yaml",
        "--config=deep.yaml",
        "--data.root=/corpora/msrp",
        "--output=models/deep-1e-3-1",
        '--model.channels=[{"class_path": "X"}]',
        "--init=null",
        "--model.lr=1e-3",
        "--trainer.max_epochs",
        "1",
        "--seed_everything=1",
        "--run_name=seed=1 deep lr=1e-3",
    ]


def test_an_option_replaces_a_setting_whose_variable_is_not_set(read, monkeypatch):
    monkeypatch.delenv("CORPORA")
    with pytest.raises(InputError, match="variable CORPORA, which is not set"):
        read(GRID)
    arguments = read(GRID, "--data.root=here").trials[0].arguments
    assert [argument for argument in arguments if "data.root" in argument] == ["--data.root=here"]


def test_more_seeds_and_values_leave_the_earlier_runs_valid(read):
    before = places(read(GRID))
    after = places(read(GRID.replace("[0, 1]", "[2, 0, 1]").replace("[0.1,", "[0.5, 0.1,")))
    assert all(place in after for place in before)


def test_editing_a_config_makes_its_runs_stale_but_a_comment_does_not(read):
    before = places(read(GRID))
    Path("base.yaml").write_text("# A remark\nexperiment: base")
    Path("deep.yaml").write_text("vectors: other")
    assert {place.cell["encoder"] for place in places(read(GRID)) if place in before} == {"plain"}


def test_editing_a_config_on_the_command_line_makes_the_runs_stale(read):
    before = places(read("seeds: [0]", "--config", "base.yaml"))
    Path("base.yaml").write_text("patience: 9")
    assert places(read("seeds: [0]", "--config", "base.yaml")) != before


@pytest.mark.parametrize(
    ("settings", "edited", "is_input"),
    [
        ("{data.train: a.csv}", "a.csv", True),
        ("{data.init_args.val: [b.csv, a.csv]}", "a.csv", True),
        ("{data.val+: a.csv}", "a.csv", True),
        ("{data: {init_args: {test: a.csv}}}", "a.csv", True),
        ("{}", "b.csv", True),  # named in the config
        ("{data.root: corpus}", "corpus/0/part.txt", True),
        ("{vectors: words.txt}", "words.txt", True),
        ("{teacher: corpus}", "corpus/model.safetensors", True),
        ("{init: 'encoders/${seed}'}", "encoders/0/model.safetensors", True),
        ("{model.encoder: mine.parts.Encoder}", "mine/parts.py", True),
        ("{data.train: a.csv}", "b.csv", False),
        ("{data.root: .}", "mlruns/mlflow.db", False),
        ("{data.root: ., output: out/model}", "out/model/config.json", False),
        ("{trainer.default_root_dir: logs}", "logs/log.txt", False),
    ],
)
def test_a_run_is_stale_when_a_file_that_it_reads_changes(read, settings, edited, is_input):
    Path("base.yaml").write_text("data: {init_args: {train: b.csv}}")
    Path(edited).parent.mkdir(parents=True, exist_ok=True)
    seen = []
    for text in ("old", "old", "new"):
        Path(edited).write_text(text)
        seen += with_inputs(read(f"{{configs: [base.yaml], settings: {settings}}}").trials)
    assert seen[0].place == seen[1].place
    assert (seen[1].place != seen[2].place) == is_input


@pytest.mark.parametrize(
    "setting", ["vectors: owner/name", "teacher: owner/name", "data.train: hf:owner/name"]
)
def test_a_run_is_stale_when_its_revision_on_the_hub_changes(read, monkeypatch, setting):
    seen = []
    for commit in ("aaa", "aaa", "bbb"):
        monkeypatch.setattr("huggingface_hub.snapshot_download", Mock(return_value=f"snapshots/{commit}"))
        monkeypatch.setattr("huggingface_hub.dataset_info", Mock(return_value=Mock(sha=commit)))
        seen += with_inputs(read(f"settings:\n  {setting}").trials)
    assert seen[0].place == seen[1].place != seen[2].place


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a sweep is a mapping"),
        ("grid: [", "is not a readable YAML file"),
        ("grid:\n  model.lr: [1]\n  model.lr: [2]", "`model.lr` is on lines 2 and 3"),
        ("seed: 1", "'seed' is unknown"),
        ("seeds: 3", "list of whole numbers"),
        ("configs: base.yaml", "`configs` must be a list"),
        ("configs: [absent]", "neither a file nor a bundled config"),
        ("grid: {model.lr: 0.1}", "must be a list of values"),
        ("grid: {model.lr: [1, 1]}", "same value twice"),
        ("grid: {size: {big: {model.dim: 9}}}", "'model.dim' is unknown: the variant 'big'"),
        ("grid: {seed_everything: [1, 2]}", "from `seeds`"),
        ("{seeds: [0, 1], settings: {output: model}}", "overwrite each other"),
    ],
)
def test_mistakes_name_the_file_and_the_cure(read, text, message):
    with pytest.raises(InputError, match=rf"grid\.yaml.*{message}"):
        read(text)


def test_every_bundled_sweep_can_be_read(monkeypatch):
    monkeypatch.setenv("MGCNN_DATA", "corpora")
    assert all(read_sweep(path).trials for path in bundled_sweeps().values())


def test_an_output_in_a_config_is_checked_like_a_setting(tmp_path):
    config, sweep = tmp_path / "mine.yaml", tmp_path / "seeds.yaml"
    sweep.write_text(f"configs: [{config}]\nseeds: [0, 1]")
    config.write_text("output: model")
    with pytest.raises(InputError, match="overwrite each other"):
        read_sweep(sweep)
    assert [trial.output for trial in read_sweep(sweep, ["--output=null"]).trials] == [None, None]
    config.write_text("output: model-${seed}")
    assert [trial.output.name for trial in read_sweep(sweep).trials] == ["model-0", "model-1"]
