"""The page of `deixis serve` in Chromium, with the smallest real model.

Set DEIXIS_SCREENSHOTS to a folder to keep a picture of each step.
"""

import json
import os
import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect
from serving import TOKEN, serving

from deixis.models.local.engine import Engine

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
HOSTILE = "<img src=x onerror=document.title=1>"
expect.set_options(timeout=30_000)
SLOW = 300_000


@pytest.fixture
def page(browser):
    page, faults, hosts = browser.new_page(viewport={"width": 1280, "height": 760}), [], set()
    page.on("pageerror", faults.append)
    page.on("request", lambda r: hosts.update(re.findall(r"^https?://([^:/]+)", r.url)))
    yield page
    page.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})


def shot(page, name):
    if folder := os.environ.get("DEIXIS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def at(page, x, y):
    """Where a pixel of soccer.jpg is on the screen."""
    stage = page.locator("#stage").bounding_box()
    return stage["x"] + x * stage["width"] / 1280, stage["y"] + y * stage["width"] / 1280


def drag(page, start, end):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    page.mouse.up()


def submit(page, tab, text=None):
    page.get_by_role("tab", name=tab).click()
    panel = page.locator(f"#{tab.lower()}")
    if text:
        panel.get_by_role("textbox").fill(text)
    panel.locator(".go").click()
    expect(panel.locator(".results > *").first).to_be_visible()
    expect(panel.locator(".busy")).to_have_count(0, timeout=SLOW)
    shot(page, tab.lower())
    return panel


@pytest.mark.weights
def test_pointing_at_things(page, monkeypatch):
    gate, load = threading.Event(), Engine.load
    monkeypatch.setattr(Engine, "load", lambda *names: gate.wait(120) and load(*names))
    with serving(MODEL) as address:
        page.goto(address)
        expect(page.locator("#loading")).to_contain_text("Loading the model")
        shot(page, "loading")
        gate.set()
        page.get_by_role("img", name="soccer.jpg").click()
        expect(page.locator("#hint")).to_contain_text("Click a box", timeout=SLOW)
        expect(page.locator("#loading")).to_be_hidden()

        page.mouse.click(*at(page, 1020, 760))
        panel = submit(page, "Describe")
        expect(panel).to_contain_text("the white ball")

        page.mouse.click(*at(page, 560, 400))
        panel = submit(page, "Ask", "What color is the shirt?")
        expect(panel.locator(".guided")).to_contain_text(re.compile("blue", re.IGNORECASE))
        expect(panel.locator("figure img")).to_have_count(2)
        plain = panel.locator(".pair p").first.inner_text()
        panel.get_by_role("slider").fill("0")
        expect(panel.locator(".guided h3")).to_contain_text("0.0")
        expect(panel.locator(".guided p")).to_have_text(plain, timeout=SLOW)

        panel = submit(page, "Score", "A player in a green shirt\nA player in a blue shirt")
        expect(panel.locator(".scored").first).to_contain_text("blue shirt")
        expect(panel.locator(".scored").first.locator(".for", has_text="blue")).to_be_visible()

        panel = submit(page, "Locate", "the player in blue")
        lit = page.locator("#stage .lit").bounding_box()
        assert (lit["x"], lit["y"]) == pytest.approx(at(page, 265, 175), abs=15)
        page.set_viewport_size({"width": 360, "height": 700})
        shot(page, "narrow")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_boxes_are_drawn_moved_and_removed_and_errors_explained(
    page, tiny_model, detects, examples
):
    with serving(tiny_model, open_models=False) as address:
        page.goto(address)
        expect(page.locator("#error")).to_contain_text("needs its token")
        page.goto("about:blank")
        page.goto(f"{address}/#token={TOKEN}")
        page.locator("#file").set_input_files(examples / "CREDITS.md")
        expect(page.locator("#error")).to_contain_text("not a picture")
        page.locator("#file").set_input_files(examples / "soccer.jpg")
        expect(page.locator("#hint")).to_contain_text("Click a box")
        drag(page, (300, 400), (100, 200))
        drag(page, (200, 300), (700, 350))
        drag(page, (794, 444), (900, 600))
        page.keyboard.press("ArrowDown")
        with page.expect_request("**/describe") as asked:
            submit(page, "Describe")
        assert asked.value.post_data_json["boxes"][0] == pytest.approx([600, 257, 900, 607], abs=3)
        page.get_by_role("button", name="Remove box").click()
        page.locator("#describe .go").click()
        expect(page.locator("#error")).to_contain_text("no box to describe")
    page.locator("#examples button").first.click()
    expect(page.locator("#error")).to_contain_text("does not answer")


def test_a_folder_is_reviewed_by_keyboard(page, label, tiny_model):
    label("--by", "location")
    with serving(tiny_model, [Path("out")]) as address:
        page.goto(address)
        page.get_by_role("tab", name="Review").click()
        expect(page.locator("#review-note")).to_contain_text("open the whole address")
        shot(page, "no-token")
        with page.expect_event("load"):  # The address is pasted into the page that is open.
            page.goto(f"{address}/#token={TOKEN}")
        page.get_by_role("tab", name="Review").click()
        for place, key in enumerate("are", 1):
            expect(page.locator("#counts")).to_contain_text(f"{place} of")
            page.keyboard.press(key)
        page.get_by_role("textbox", name="Your wording").fill(HOSTILE)
        page.keyboard.press("Enter")
        expect(page.locator("#counts")).to_contain_text("1 accepted · 1 rejected · 1 edited")
        saved = [json.loads(line) for line in Path("out/review.jsonl").read_text().splitlines()]
        assert [(s["decision"], s["edited"]) for s in saved] == [
            ("accept", None),
            ("reject", None),
            ("edit", HOSTILE),
        ]
        page.reload()
        page.get_by_role("tab", name="Review").click()
        expect(page.locator("#counts")).to_contain_text("4 of")
        shot(page, "review")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#text")).to_have_text(HOSTILE)
        assert page.title() == "Deixis"
