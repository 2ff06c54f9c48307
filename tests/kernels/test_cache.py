"""Compiled code is kept between runs, and never outlives its source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import mgcnn.kernels
from mgcnn.kernels.scoring import compiler, loader, native
from mgcnn.kernels.scoring.texts import QuickTokenizer
from support.models import tiny_vocabulary

CALLEE = "from .jit import routine\n@routine\ndef callee(): return {}\n"
CALLER = """
from .jit import kernel
from .callee import callee
@kernel
def caller(): return callee()
print(caller(), len(caller.stats.cache_hits))
"""


def test_a_change_to_another_file_compiles_its_callers_again(tmp_path):
    copy = tmp_path / "mgcnn" / "kernels"
    shutil.copytree(Path(mgcnn.kernels.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy.parent / "__init__.py").touch()
    (copy / "caller.py").write_text(CALLER)

    def result_and_hits(value):
        (copy / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-Bm", "mgcnn.kernels.caller"], cwd=tmp_path).split()

    assert [result_and_hits(value) for value in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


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
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.rows import dot
from mgcnn.kernels.scoring import loader, native

loader._folders = lambda: []
values = np.ones(16, np.float32)
native.call("rows.add", values, 0, values, 8, 8)
square = kernel(lambda values, texts: dot(values, 0, values, 0, len(text_ids(texts, 0))))
print(square(values, PackedTexts(np.arange(8), np.array([[0, 8]]))), type(numba.njit(lambda: 0)).__name__)
"""


def test_kernels_compile_where_numba_is_disabled_and_the_users_own_functions_do_not():
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_JIT], env=environment, text=True)
    assert printed.split() == ["32.0", "function"]
