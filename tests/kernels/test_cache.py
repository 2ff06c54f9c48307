"""Compiled code is kept between runs, and never outlives its source."""

import shutil
import subprocess
import sys
from pathlib import Path

import mgcnn.kernels

CALLEE = "from .jit import kernel\n@kernel\ndef callee(): return {}\n"
CALLER = """
from .jit import kernel
from .callee import callee
@kernel
def caller(): return callee()
print(caller(), len(caller.stats.cache_hits))
"""


def test_a_change_to_another_file_compiles_its_callers_again(tmp_path):
    copy = tmp_path / "copied"
    shutil.copytree(Path(mgcnn.kernels.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "caller.py").write_text(CALLER)

    def result_and_hits(value):
        (copy / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-Bm", "copied.caller"], cwd=tmp_path).split()

    assert [result_and_hits(value) for value in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
