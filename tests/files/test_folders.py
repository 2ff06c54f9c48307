"""A save that is killed, or that runs beside another."""

import subprocess
import sys

import pytest

from mgcnn.errors import InputError
from mgcnn.files.folders import replace_folder, require_config, require_replaceable

# Dies without any cleaning up, as under `kill -9`, just before the given call.
KILLED_SAVE = """
import os, shutil, sys
from pathlib import Path
from mgcnn.files.folders import replace_folder

owner, name, number = {
    "writing": (os, "fsync", 1), "before": (os, "rename", 1), "between": (os, "rename", 2),
    "after": (shutil, "rmtree", 1),
}[sys.argv[2]]
function, calls = getattr(owner, name), []

def dying(*arguments, **options):
    calls.append(name)
    return os._exit(9) if len(calls) == number else function(*arguments, **options)

setattr(owner, name, dying)
replace_folder(Path(sys.argv[1]), lambda draft: (draft / "config").write_text("killed"))
"""


def save(folder, text):
    replace_folder(folder, lambda draft: (draft / "config").write_text(text))


def killed_save(tmp_path, moment):
    save(folder := tmp_path / "model [1].v2", "old")
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, folder, moment]).returncode == 9
    assert list(tmp_path.glob(".*"))
    return folder


@pytest.mark.parametrize("moment", ["writing", "before", "between", "after"])
def test_the_next_save_clears_what_a_killed_one_left(tmp_path, moment):
    save(folder := killed_save(tmp_path, moment), "new")
    assert list(tmp_path.iterdir()) == [folder] and (folder / "config").read_text() == "new"


@pytest.mark.parametrize("next_use", ["read", "check", "failed save"])
def test_a_kill_between_the_renames_loses_no_folder(tmp_path, next_use):
    folder = killed_save(tmp_path, "between")
    if next_use == "read":
        require_config(folder / "config", "a model", "fit")
    elif next_use == "check":
        require_replaceable(folder, lambda _: ["config"], "model")
    else:
        with pytest.raises(InputError, match="cannot write"):
            replace_folder(folder, lambda draft: (draft / "no" / "such").touch())
    assert list(tmp_path.iterdir()) == [folder] and (folder / "config").read_text() == "old"


def test_the_draft_of_a_running_save_and_a_users_hidden_folder_are_left_alone(tmp_path):
    folder, backup = tmp_path / "model", tmp_path / ".model.20240101.old"
    backup.mkdir()

    def fill_while_another_saves(draft):
        (draft / "config").write_text("slow")
        save(folder, "quick")

    replace_folder(folder, fill_while_another_saves)
    assert (folder / "config").read_text() == "slow" and sorted(tmp_path.iterdir()) == [backup, folder]
