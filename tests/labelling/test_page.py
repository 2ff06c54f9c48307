"""The page in Chromium, by keyboard alone and in a narrow window."""

import errno
import os
import shutil
from pathlib import Path

import pytest

api = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright")
expect = api.expect
expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with api.sync_playwright() as playwright:
        options = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=chromium, args=options)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 360, "height": 640}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield page
    page.close()
    assert faults == []


def press(page, control):
    """Only what Tab reaches can be pressed."""
    control.wait_for()
    presses = control.evaluate(
        """target => {
            const all = [...document.querySelectorAll("*")], now = all.indexOf(document.activeElement);
            return all.indexOf(target) < now ? "Shift+Tab" : "Tab";
        }"""
    )
    for _ in range(60):
        if control.evaluate("target => target === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press(presses)
    return pytest.fail(f"Tab never reaches {control}")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def labels():
    return [line.split(",")[2] for line in Path("labels.csv").read_text().splitlines()[1:]]


def test_keys_answer_and_undo_and_a_failed_save_is_shown(page, serve, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("marked.csv").write_text(Path("firms.csv").read_text().replace("\n", f"\n{MARKUP}")[: -len(MARKUP)])
    page.goto(serve("marked.csv").address)
    question, answered = page.locator("#question"), page.locator("#answered")
    expect(question).to_contain_text(MARKUP)
    assert question.locator("mark").count() and not question.locator("img, b").count() and fits(page)
    for count, key in enumerate("sdu", 1):
        shown = question.text_content()
        page.keyboard.press(key)
        expect(answered).to_contain_text(f"{count} answered")
    assert labels() == ["1", "0", "?"]
    page.reload()
    expect(answered).to_contain_text("3 answered")
    page.keyboard.press("z")
    expect(answered).to_contain_text("2 answered")
    monkeypatch.setattr(os, "fsync", full)
    page.keyboard.press("s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert (labels(), question.text_content()) == (["1", "0"], shown)


def test_settle_review_and_download(page, serve):
    Path("labels.csv").write_text("left,right,label\n1,5,1\n1,5,0\n")
    page.goto(serve("customers.csv").address)
    press(page, page.get_by_role("button", name="Change to the same"))
    expect(page.locator(".dispute")).to_have_count(0)
    page.keyboard.press("2")
    summary, cards = page.locator("#review-summary"), page.locator("article")
    expect(summary).to_have_text("3 groups, which leave 10 of 14 rows")
    expect(cards.first.locator("figure")).to_contain_text("street")
    assert fits(page)
    page.keyboard.press("/")
    page.keyboard.insert_text("alder")
    expect(cards).to_have_count(1)
    press(page, page.get_by_role("button", name="Take out row 13"))
    expect(summary).to_contain_text("leave 11 of")
    press(page, cards.last.get_by_role("button", name="Join to"))
    page.keyboard.press("/")
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("heron")
    expect(cards).to_have_count(1)
    press(page, page.get_by_role("button", name="Join here"))
    expect(cards.first).to_contain_text("Alder & Finch")
    page.get_by_role("slider").press("End")
    expect(summary).to_have_text("2 groups, which leave 12 of 14 rows")
    page.keyboard.press("3")
    page.get_by_role("radio", name="Every row").press("ArrowDown")
    expect(page.locator("#command")).to_contain_text("--threshold 1.0 --merged --output customers-merged.csv")
    with page.expect_download() as download:
        press(page, page.get_by_role("button", name="Download"))
    assert download.value.suggested_filename == "customers-merged.csv"
    assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 12 and fits(page)


def test_a_link_can_be_refused(page, serve):
    page.goto(serve("old.csv", "new.csv").address + "#review")
    expect(page.locator("#review-summary")).to_have_text("30 of 30 rows linked")
    press(page, page.locator("article").first.get_by_role("button", name="Different"))
    expect(page.locator("#review-summary")).to_have_text("29 of 30 rows linked")
    assert labels() == ["0"] and fits(page)
