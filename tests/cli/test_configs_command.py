from pathlib import Path

import pytest

from mgcnn import InputError
from mgcnn.cli import main
from mgcnn.configs import bundled_configs, bundled_sweeps, read_yaml, resolve_config


def test_every_bundled_file_is_listed_with_a_description(capsys):
    main(["configs"])
    entries = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert [entry[0] for entry in entries] == [*bundled_configs(), *bundled_sweeps()]
    assert [entry[0] for entry in entries if len(entry) == 1] == []


def test_a_config_is_printed_as_it_is(capsys):
    main(["configs", "quickstart"])
    assert capsys.readouterr().out == bundled_configs()["quickstart"].read_text(encoding="utf-8")


def test_a_users_file_wins_over_a_bundled_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("quickstart").mkdir()
    Path("quickstart.yaml").touch()
    assert resolve_config("quickstart") == bundled_configs()["quickstart"]
    assert resolve_config("quickstart.yaml") == Path("quickstart.yaml")


def test_an_unknown_name_gets_the_near_ones():
    with pytest.raises(InputError, match="Did you mean quickstart"):
        resolve_config("quikstart")


def test_a_repeated_key_is_refused_but_a_merged_one_may_be_overridden(tmp_path):
    path = tmp_path / "overlay.yaml"
    path.write_text("model: {init_args: {lr: 0.5}}\nseed_everything: 1\nmodel: {init_args: {dropout: 0.2}}")
    with pytest.raises(InputError, match=r"overlay\.yaml.*`model` is on lines 1 and 3"):
        read_yaml(path)
    path.write_text("a: &shared {lr: 1, dim: 2}\nb: {<<: *shared, lr: 3}")
    assert read_yaml(path)["b"] == {"lr": 3, "dim": 2}
