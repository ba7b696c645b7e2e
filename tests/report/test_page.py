"""`report.html`, as a file and in Chromium."""

import json
import re

import pytest
from PIL import Image

from deixis import Box
from deixis.core.regions import Region
from deixis.report import page as report
from deixis.report.page import Sheet, SheetRow, write_report

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $data ${script}'
REGIONS = [Region(1, Box(0, 0, 50, 100), HOSTILE), Region(2, Box(100, 25, 200, 75), "cup")]
ENTRIES = [
    SheetRow([0], HOSTILE, ["color"], "ok", 0.9),
    SheetRow([1], "the left cup", ["location"], "wrong-box", 0.1, others=[0]),
]


@pytest.fixture
def sheet(tmp_path):
    Image.new("RGB", (200, 100), "teal").save(tmp_path / "a.tiff")
    return Sheet(HOSTILE, tmp_path / "a.tiff", REGIONS, ENTRIES)


@pytest.fixture
def opened(browser, tmp_path):
    def opened(sheets):
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(write_report(tmp_path, HOSTILE, sheets).as_uri())
        return page

    return opened


def data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text())[1])


def test_texts_reach_the_page_only_as_data(tmp_path, sheet):
    path = write_report(tmp_path, HOSTILE, [sheet])
    assert "onerror" in data(path)["sheets"][0]["entries"][0][1]
    assert "<img" not in path.read_text()


def test_a_report_says_what_it_leaves_out(tmp_path, sheet, monkeypatch):
    monkeypatch.setattr(report, "MAX_OBJECTS", 4)
    sheet.path.unlink()
    content = data(write_report(tmp_path, "", [sheet] * 5))
    assert ([own["source"] for own in content["sheets"]], content["leftOut"]) == ([None] * 2, 3)


def test_texts_stay_text(opened, sheet):
    page = opened([sheet])
    assert page.title() == page.inner_text("h2") == page.inner_text("bdi") == HOSTILE
    assert page.locator("img").count() == 1
    assert "2 expressions for 2 of 2 objects in 1 image" in page.inner_text("#totals")


def test_pointing_at_an_expression_lights_its_box(opened, sheet):
    page = opened([sheet])
    assert not page.locator(".lit").count()
    page.hover("text=the left cup")
    picture, box = (page.locator(name).bounding_box() for name in ("img", ".box.lit"))
    shares = [(box[side] - picture[side]) / picture["width"] for side in "xy"]
    assert [*shares, box["width"] / picture["width"]] == pytest.approx([0.5, 0.125, 0.5], abs=0.01)
    assert page.locator(".box.other").count() == 1


@pytest.mark.parametrize(
    ("control", "value", "text"),
    [
        ("#aspect", "location", "the left cup"),
        ("#verdict", "ok", HOSTILE),
        ("#least", "0.5", HOSTILE),
        ("#most", "0.5", "the left cup"),
        ("#search", "LEFT", "the left cup"),
    ],
)
def test_filters_narrow_the_lines(opened, sheet, control, value, text):
    page = opened([sheet])
    (page.select_option if control in ("#aspect", "#verdict") else page.fill)(control, value)
    assert page.locator("bdi").all_inner_texts() == [text]


def test_a_long_run_is_shown_a_page_at_a_time(opened, sheet, monkeypatch):
    monkeypatch.setattr(report, "EMBEDDED", 1)
    page = opened([sheet] * 25)
    assert page.locator("section").count() == 20
    page.click("#next")
    assert page.locator("section").count() == 5
    assert page.locator("img").first.evaluate("i => i.decode().then(() => i.naturalWidth)") == 200
