"""The stage of `deixis serve` and its four panels, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect
from serving import TOKEN, serving, shot

from deixis.models.local.engine import Engine

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SLOW = 300_000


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
        expect(panel).to_contain_text("the ball")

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
        expect(panel.locator(".scored").last.locator(".against")).to_have_text(["green"])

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


BALL, PLAYER, PATCH = [980, 715, 1060, 795], [265, 175, 700, 790], [660, 740, 760, 830]


@pytest.fixture
def bench(page, tiny_model, detects, examples):
    """soccer.jpg with a large box, a small one over its corner, and a third."""
    detects += [(PLAYER, "person", 0.9), (PATCH, "cup", 0.8), (BALL, "ball", 0.7)]
    with serving(tiny_model) as address:
        page.goto(address)
        page.locator("#file").set_input_files(examples / "soccer.jpg")
        expect(page.locator("#stage .box")).to_have_count(3)
        yield page
        page.unroute_all(behavior="ignoreErrors")


def numbers(page):
    return [text.split()[0] for text in page.locator("#stage .box span").all_text_contents()]


def reply(page, route, content):
    page.route(f"**/{route}", lambda own: own.fulfill(json=content))


def test_a_result_goes_with_its_box_and_numbers_stay(bench):
    bench.mouse.click(*at(bench, 400, 300))
    panel = submit(bench, "Ask", "What is it?")
    expect(panel.locator(".guided")).to_be_visible()
    bench.mouse.click(*at(bench, 1020, 750))
    expect(panel.locator(".guided")).to_be_hidden()
    expect(panel).to_contain_text("The last result was about box 1")

    bench.mouse.click(*at(bench, 1020, 750))
    panel = submit(bench, "Describe")
    expect(panel.locator(".result:visible")).to_have_count(3)
    bench.mouse.click(*at(bench, 400, 300))
    bench.get_by_role("button", name="Remove box").click()
    assert numbers(bench) == ["2", "3"]
    expect(panel.locator(".stale:visible")).to_contain_text(["Box 1 was", "Out of", "Out of"])
    shot(bench, "outdated")
    bench.keyboard.press("Control+z")
    assert numbers(bench) == ["1", "2", "3"]
    expect(panel.locator(".stale:visible")).to_have_count(0)
    drag(bench, (400, 300), (350, 300))
    expect(panel.locator(".result:visible")).to_have_count(2)


def test_the_selected_box_is_moved_and_resized_under_another(bench):
    bench.mouse.click(*at(bench, 400, 300))
    drag(bench, (675, 755), (665, 745))
    drag(bench, (682, 772), (740, 800))
    assert numbers(bench) == ["1", "2", "3"]
    with bench.expect_request("**/describe") as asked:
        submit(bench, "Describe")
    assert asked.value.post_data_json["boxes"][0] == pytest.approx([255, 165, 740, 800], abs=3)


def located(indices, verdict):
    chances = zip((PLAYER, PATCH, BALL), (0.01, 0.01, 0.98), strict=True)
    candidates = [{"box": box, "probability": own} for box, own in chances]
    return {"candidates": candidates, "indices": indices, "verdict": verdict}


def test_what_is_found_is_selected_and_what_is_absent_has_no_bar(bench):
    bench.mouse.click(*at(bench, 400, 300))
    reply(bench, "locate", located([2], "found"))
    assert submit(bench, "Locate", "the ball").locator(".line").count() == 3
    bench.get_by_role("tab", name="Score").click()
    expect(bench.locator("#score .scope")).to_contain_text("About box 3")
    bench.get_by_role("button", name="Remove box").click()
    assert numbers(bench) == ["1", "2"]
    bench.get_by_role("button", name="Undo removal").click()
    reply(bench, "locate", located([0, 1], "found"))
    submit(bench, "Locate", "the two things")
    expect(bench.locator("#stage .match")).to_have_count(2)
    reply(bench, "locate", located([], "absent"))
    panel = submit(bench, "Locate", "the dog")
    expect(panel).to_contain_text("Absent")
    assert panel.locator(".line").count() == bench.locator("#stage .lit").count() == 0


def test_work_in_one_tab_leaves_that_of_another_alone(bench):
    held = []
    bench.route("**/locate", lambda own: held.append(own))
    bench.get_by_role("tab", name="Locate").click()
    bench.locator("#locate").get_by_role("textbox").fill("the ball")
    bench.locator("#locate .go").click()
    submit(bench, "Score", "a ball")
    held[0].fulfill(json=located([2], "found"))
    expect(bench.locator("#locate")).to_contain_text("Found.")


def test_a_rival_without_a_box_is_drawn(bench):
    said = {"object_id": 3, "label": "ball", "expressions": [], "declined": [{"reason": "Twins."}]}
    reply(bench, "describe", {"objects": [said | {"unboxed_rivals": [{"box": [9, 9, 99, 99]}]}]})
    bench.mouse.click(*at(bench, 1020, 750))
    expect(submit(bench, "Describe").get_by_text("Twins.")).to_be_visible()
    expect(bench.locator("#stage .faint")).to_have_text("unboxed")


def test_a_bad_file_leaves_the_search_of_the_open_picture_running(bench, examples):
    held = []
    bench.route("**/detect", lambda own: held.append(own))
    bench.locator("#file").set_input_files(examples / "dog.jpg")
    expect(bench.locator("#doing")).to_contain_text("Looking for objects")
    bench.locator("#file").set_input_files(examples / "CREDITS.md")
    expect(bench.locator("#error")).to_contain_text("not a picture")
    assert "--" not in bench.inner_text("#error")
    held[0].fulfill(json={"objects": [{"box": [9, 9, 99, 99], "label": "dog"}]})
    expect(bench.locator("#stage .box")).to_have_count(1)
