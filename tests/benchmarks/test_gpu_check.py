import re
from pathlib import Path

import pytest

from support.training import long_test


@pytest.fixture
def check(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mgcnn.tracking.logger.write_reports", lambda *_: None)  # for speed
    from benchmarks import gpu

    def run(*arguments):
        status = gpu.main(["--device=cpu", *arguments])
        assert [path.name for path in tmp_path.iterdir()] == ["gpu-report.md"]
        return status, Path("gpu-report.md").read_text(encoding="utf-8")

    return run


def verdicts(report):
    return dict(re.findall(r"^\| (.+?) +\| (pass|FAIL|not run) ", report, re.MULTILINE))


def test_the_quick_check_passes_on_a_cpu_and_says_what_it_left_out(check):
    status, report = check("--quick")
    assert status == 0, report
    assert "No GPU was used" in report
    assert verdicts(report)["msrp, stopped and resumed"] == "pass"
    assert verdicts(report)["msrp in fp16"] == "not run"
    assert re.search(r"\| msrp +\| training +\| +[\d,]+", report)


def test_a_check_that_raises_fails_and_the_others_still_run(check, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("device-side assert")

    monkeypatch.setattr("benchmarks.gpu_checks.Checks._fit", fail)
    monkeypatch.setattr("benchmarks.gpu_checks.Checks.peer_speed", fail)
    status, report = check("--quick")
    assert status == 1
    assert list(verdicts(report).values()).count("FAIL") >= 4
    assert "RuntimeError: device-side assert" in report


@long_test
def test_the_whole_check_passes_on_a_cpu(check):
    status, report = check()
    assert status == 0, report
    assert verdicts(report)["msrp under DDP"] == "pass"
