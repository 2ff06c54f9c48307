"""Compiled code is kept between runs, and never outlives its source."""

import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from mgcnn.kernels import compiler, loader, native
from mgcnn.kernels.scoring.texts import QuickTokenizer
from support.models import tiny_vocabulary


def test_a_change_to_any_kernels_file_changes_the_key_of_all(tmp_path, monkeypatch):
    (tmp_path / "forward").mkdir()
    monkeypatch.setattr(loader, "__file__", str(tmp_path / "loader.py"))
    digests = []
    for value in (1, 1, 2):
        (tmp_path / "forward" / "callee.py").write_text(f"VALUE = {value}")
        digests.append(loader.source_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Counts those of one tokenising kernel in a new run, in an install that can't be written."""
    (tmp_path / "package").write_text("not a folder")
    monkeypatch.setattr(
        loader, "_folders", lambda: [tmp_path / "package" / "__pycache__", tmp_path / "cache"]
    )
    monkeypatch.setattr(compiler, "compile_entry", spy := mock.Mock(wraps=compiler.compile_entry))

    def run():
        monkeypatch.setattr(native, "_functions", {})
        spy.reset_mock()
        pieces = QuickTokenizer(tiny_vocabulary().tokenizer)._pieces
        assert np.count_nonzero(pieces.ids) == np.count_nonzero(pieces.scores) > 0
        return spy.call_count

    return run


def test_object_code_is_kept_until_it_is_damaged_or_its_source_changes(compilations, tmp_path, monkeypatch):
    assert [compilations(), compilations()] == [1, 0]  # so this Numba's code runs without its runtime
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes()[:200])
    assert [compilations(), compilations()] == [1, 0]
    monkeypatch.setattr(loader, "source_digest", lambda: "changed")
    assert [compilations(), compilations()] == [1, 0]


def test_code_that_cannot_stand_alone_runs_through_numba(compilations, monkeypatch):
    monkeypatch.setattr(compiler, "object_code", lambda *_: None)
    assert [compilations(), compilations()] == [1, 1]


def test_a_package_in_a_new_folder_finds_the_code_in_the_users_cache(compilations, tmp_path, monkeypatch):
    folders = [tmp_path / "first", tmp_path / "cache"]
    monkeypatch.setattr(loader, "_folders", lambda: folders)
    assert compilations() == 1
    folders[0] = tmp_path / "second"
    assert compilations() == 0


WITHOUT_JIT = """
import numba, numpy as np
from mgcnn.kernels import loader, native

loader._folders = lambda: []
sums = np.zeros(36, np.float32)
native.call("rows.add", sums, 0, np.ones(36, np.float32), 0, 36)
print(sums.sum(), type(numba.njit(lambda: 0)).__name__)
"""


def test_kernels_compile_where_numba_is_disabled_and_the_users_own_functions_do_not():
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_JIT], env=environment, text=True)
    assert printed.split() == ["36.0", "function"]
