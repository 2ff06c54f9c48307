import csv
import io

import pytest

from mgcnn.cli import main
from mgcnn.sweeps.positions import SweepPosition
from support.stores import record_run


def record(accuracy, params=None, place=None, status="FINISHED", **metrics):
    metrics |= {"val_accuracy": accuracy, "test_accuracy": accuracy - 0.1}
    record_run("trial", params or {}, metrics, place and place.tags(), status)


def markdown(capsys, *options):
    main(["compare", "trial", *options])
    header, _, *rows = capsys.readouterr().out.splitlines()
    return [[cell.strip() for cell in line[2:-2].split(" | ")] for line in (header, *rows)]


def test_ordinary_runs_are_grouped_by_the_settings_that_differ(client, capsys):
    shared = {"model.dim": 50, "model.encoder": "mgcnn.nn.GPCNN", "model.encoder.blocks": 2, "parameters": 9}
    for seed, accuracy in [(0, 0.1), (0, 0.7), (1, 0.8), (2, 0.9)]:
        record(
            accuracy, {**shared, "seed_everything": seed, "output": f"m{seed}"}, test_overlap_accuracy=0.65
        )
    record(0.2, {**shared, "seed_everything": 3}, status="KILLED")
    record(
        0.6, {"model.dim": 50, "model.encoder": "mgcnn.nn.LSTM", "model.encoder.layers": 1, "parameters": 7}
    )

    assert markdown(capsys) == [
        ["model.encoder", "seeds", "val_accuracy (%)", "test_accuracy (%)"],
        ["GPCNN", "3", "80.0 ± 10.0", "70.0 ± 10.0"],
        ["LSTM", "1", "60.0", "50.0"],
        ["*baseline: overlap*", "", "", "65.0"],
    ]


def test_a_sweep_is_shown_in_grid_order_by_its_newest_recipes(client, capsys):
    record(0.1, place=SweepPosition("s", {"size": "big"}, 1, "old", 5))
    record(0.8, place=SweepPosition("s", {"size": "big"}, 1, "new", 0), speed=1234.5)
    record(0.7, place=SweepPosition("s", {"size": "a|*b*"}, 0, "other", 0))
    assert markdown(capsys, "--metrics", "val_accuracy,speed") == [
        ["size", "seeds", "val_accuracy (%)", "speed"],
        [r"a\|\*b\*", "1", "70.0", ""],
        ["big", "1", "80.0", "1,234"],
    ]


def test_runs_on_a_file_before_and_after_its_edit_are_not_averaged(client, capsys):
    for accuracy, seed, data in [(0.1, 0, "old"), (0.2, 1, "old"), (0.6, 0, "new"), (0.8, 2, "new")]:
        inputs = {"pairs.csv": data, f"encoder-{seed}": str(seed)}
        record(accuracy, place=SweepPosition("s", {}, 0, "r", seed, inputs))
    assert markdown(capsys, "--metrics", "val_accuracy")[1:] == [["trial", "2", "70.0 ± 14.1"]]


def test_cells_with_different_data_each_have_their_baseline(client, capsys):
    for position, (data, majority) in enumerate([("one", 0.5), ("two", 0.6)]):
        record(
            0.7, place=SweepPosition("s", {"data": data}, position, "r", 0), val_majority_accuracy=majority
        )
    assert markdown(capsys, "--metrics", "val_accuracy")[3:] == [
        ["one *baseline: majority*", "", "50.0"],
        ["two *baseline: majority*", "", "60.0"],
    ]


def test_csv_and_plot(client, capsys, tmp_path):
    for seed, accuracy in enumerate([0.5, 0.75]):
        place = SweepPosition("s", {"name": r"=$\notacommand$"}, 0, "r", seed)
        record(accuracy, place=place, val_majority_accuracy=0.5)
    main(["compare", "trial", "--format", "csv", "--plot", "plots/trial.png"])
    model, baseline = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (model["name"], model["seeds"], model["val_accuracy_mean"]) == (r"'=$\notacommand$", "2", "0.625")
    assert float(model["val_accuracy_std"]) == pytest.approx(0.25 / 2**0.5)
    assert (baseline["baseline"], baseline["val_accuracy_mean"]) == ("majority", "0.5")
    assert (tmp_path / "plots" / "trial.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other"], "The store has: trial"),
        (["trial", "--metrics", "test_acuracy"], "try: test_accuracy"),
        (["trial", "--plot", "table.doc"], "must end in .png"),
    ],
)
def test_mistakes_get_a_cure(client, capsys, arguments, message):
    record(0.5)
    with pytest.raises(SystemExit) as ended:
        main(["compare", *arguments])
    assert ended.value.code == 2
    assert message in capsys.readouterr().err
