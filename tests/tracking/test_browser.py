"""MLflow's pages in Chromium. How it stores a view is written down only in its JavaScript."""

import shutil

import pytest
from lightning.pytorch import Trainer

from mgcnn.inference.folder import save_model
from mgcnn.tracking.fits import track_fit
from mgcnn.tracking.pyfunc import write_mlflow_model
from support.models import tiny_model
from support.servers import free_port, serving
from support.training import long_test

RUNS = [("older", "GPCNN", 11, 0.611), ("older", "BiLSTM", 12, 0.622), ("latest", "CNN", 13, 0.633)]


@pytest.fixture
def page():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with api.sync_playwright() as playwright:
        options = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=chromium, args=options).new_page(
            viewport={"width": 1920, "height": 800}
        )
        page.set_default_timeout(120_000)
        yield page


def record_fit(folder, experiment, encoder, seed, accuracy):
    config = {
        "experiment": experiment,
        "run_name": None,
        "seed_everything": seed,
        "model": {"init_args": {"encoder": {"class_path": f"mgcnn.nn.{encoder}"}}},
        "data": {},
    }
    with track_fit(Trainer(accelerator="cpu", logger=False), config, data={}, parameters=1) as logger:
        logger.log_model(folder, {"val_accuracy": accuracy, "val_overlap_accuracy": 0.777})


def choose_the_view(page):
    page.get_by_test_id("saved-views-trigger").click()
    page.get_by_role("menu").get_by_text("Results").click()
    return visible_rows(page)


def visible_rows(page):
    """The cells of each run that lie within the table's frame, oldest run first."""
    page.locator(".ag-cell", has_text="0.777").first.wait_for()
    rows = {}
    table = page.locator(".ag-root").bounding_box()
    for cell in page.locator(".ag-cell").all():
        if (box := cell.bounding_box()) and box["x"] + box["width"] <= table["x"] + table["width"]:
            rows.setdefault(box["y"], set()).add(cell.inner_text().strip())
    return [cells for _, cells in sorted(rows.items(), reverse=True)]


@long_test
def test_an_older_experiment_lists_each_runs_encoder_seed_metric_and_baseline(client, page, tmp_path):
    save_model(tiny_model(), tmp_path / "model", extras=write_mlflow_model)
    for run in RUNS:
        record_fit(tmp_path / "model", *run)
    with serving("mgcnn", "ui", port=(port := free_port())):
        page.goto(f"http://127.0.0.1:{port}/#/experiments")
        page.get_by_text("Model training").first.click()
        page.get_by_role("link", name="older").click()
        first = choose_the_view(page)
        page.get_by_role("link", name="seed=11 GPCNN").first.click()
        page.get_by_text("The model does not beat word overlap").wait_for()
        page.go_back()
        again = choose_the_view(page)
        page.get_by_role("button", name="Override saved view").click()  # makes it this browser's default
        page.get_by_role("link", name="seed=11 GPCNN").first.click()
        page.get_by_text("About this run").wait_for()
        page.go_back()
        kept = visible_rows(page)
    for rows in (first, again, kept):
        for cells, (_, encoder, seed, accuracy) in zip(rows, RUNS[:2], strict=True):
            assert cells >= {encoder, str(seed), str(accuracy), "0.777"}
