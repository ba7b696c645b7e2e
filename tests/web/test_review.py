"""The review in Chromium: a decision is about the card that is shown, as it is shown."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from exporting import line, read_lines, write_lines
from playwright.sync_api import expect
from serving import TOKEN, serving, shot

from deixis import open_run

HOSTILE = "<img src=x onerror=document.title=1>"
TEXTS = {"the first": 0.5, "the second": 0.6, "the third": 0.7}


@pytest.fixture
def review(tab, tiny_model, examples, tmp_path, monkeypatch):
    """Opens a page on a server of its own, for the folders a and b."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(name, "images").mkdir(parents=True)
        shutil.copy(examples / "dog.jpg", f"{name}/images")
        write_lines(f"{name}/expressions.jsonl", [line("dog.jpg", texts=TEXTS)])

    def review(folders="ab", images=None):
        served = serving(tiny_model, [*map(Path, folders)], images=images)
        page = tab()
        page.goto(f"{stack.enter_context(served)}/#token={TOKEN}")
        page.get_by_role("tab", name="Review").click()
        expect(page.locator("#card")).to_be_visible()
        return page

    with ExitStack() as stack:
        yield review


def press(page, key, then):
    """Waits until the page shows this text, or these counts."""
    page.keyboard.press(key)
    expect(page.locator("#card")).to_contain_text(then)


def saved(folder="a"):
    path = Path(folder, "review.jsonl")
    lines = read_lines(path) if path.exists() else []
    return [(own["text"], own["decision"], own["edited"]) for own in lines]


def test_a_run_is_reviewed_by_keyboard_and_its_report_follows(page, tab, label, tiny_model):
    label("--by", "location")
    with serving(tiny_model, [Path("out")]) as address:
        page.goto(address)
        page.get_by_role("tab", name="Review").click()
        expect(page.locator("#review-note")).to_contain_text("open the whole address")
        with page.expect_event("load"):  # The address is pasted into the page that is open.
            page.goto(f"{address}/#token={TOKEN}")
        expect(page.locator("#counts")).to_contain_text("1 of")
        press(page, "a", "2 of")
        press(page, "r", "3 of")
        page.keyboard.press("e")
        page.get_by_role("textbox", name="Your wording").fill(HOSTILE)
        press(page, "Enter", "1 accepted · 1 rejected · 1 edited")
        page.reload()
        expect(page.locator("#counts")).to_contain_text("4 of")
        shot(page, "review")
        press(page, "ArrowLeft", HOSTILE)
        assert page.title() == "Deixis"
    decisions = [own[1:] for own in saved("out")]
    assert decisions == [("accept", None), ("reject", None), ("edit", HOSTILE)]
    (report := tab()).goto(Path("out/report.html").resolve().as_uri())
    report.select_option("#verdict", "rejected")
    assert report.locator("bdi").all_inner_texts() == [saved("out")[1][0]]
    report.select_option("#verdict", "no expression")
    assert report.locator("li").count() == sum(not own.expressions for own in open_run("out")) > 0
    report.select_option("#verdict", "")
    report.select_option("#order", index=1)
    shot(report, "report")
    least = min(e.confidence for own in open_run("out") for e in own.expressions)
    assert report.inner_text("li span") == f"{least:.2f}"


def test_a_stale_decision_is_refused_and_the_one_that_stands_is_shown(review):
    first, second = review(), review()
    press(first, "r", "the second")
    press(second, "a", "rejected")
    expect(second.locator("#error")).to_contain_text("changed elsewhere")
    assert saved() == [("the first", "reject", None)]
    Path("a/review.jsonl").unlink()
    second.keyboard.press("a")
    expect(second.locator("#about")).not_to_contain_text("rejected")
    assert saved() == []
    write_lines("a/expressions.jsonl", [line("dog.jpg", texts=TEXTS | {"the last": 0.9})])
    press(second, "a", "now has 4 expressions")
    assert saved() == [("the first", "accept", None)]


def test_typed_words_are_kept_and_decide_nothing(review):
    page = review()
    page.keyboard.press("e")
    page.keyboard.type(" one")
    page.click("#question")
    page.keyboard.type("r are")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#text")).to_have_text("the second")
    press(page, "ArrowLeft", "the first oner are")
    press(page, "r", "the second")
    page.focus("#folders")
    page.keyboard.type("rr")
    page.click("#question")
    page.keyboard.press("e")
    page.keyboard.type(" so" * 150)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("shorten")
    assert saved() == [("the first", own, "the first oner are") for own in ("edit", "reject")]


def test_undo_takes_back_the_last_decision_and_the_end_leads_to_skipped_cards(review):
    page = review()
    press(page, "ArrowRight", "the second")
    press(page, "a", "the third")
    press(page, "r", "Back to the 1 that you skipped")
    press(page, "u", "the third")
    expect(page.locator("#counts")).to_have_text("3 of 3 · 1 accepted")
    press(page, "a", "the first")
    press(page, "a", "Every expression is decided")


def test_a_decision_goes_into_the_folder_that_is_shown(review):
    page, held = review(), []
    page.route("**/reviews/*?*", lambda own: held.append(own), times=2)
    for name in "ba":
        with page.expect_request("**/reviews/*?*"):
            page.select_option("#folders", label=name)
    page.keyboard.press("r")
    while len(held) < 2:
        page.wait_for_timeout(20)
    for own in reversed(held):
        own.continue_()
    expect(page.locator("#card")).to_be_visible()
    press(page, "r", "the second")
    assert (saved("a"), saved("b")) == ([("the first", "reject", None)], [])
    page.select_option("#folders", label="b")
    expect(page.locator("#text")).to_have_text("the first")
    page.reload()
    expect(page.locator("#folders option:checked")).to_have_text("b")


def test_equal_texts_on_one_box_are_decided_apart(review):
    own = line("dog.jpg", texts={"the dog": 0.5})
    write_lines("a/expressions.jsonl", [own | {"expressions": own["expressions"] * 2}])
    page = review()
    press(page, "r", "2 of 2 · 1 rejected")
    press(page, "a", "1 accepted · 1 rejected")


def test_nothing_is_decided_without_its_picture(review, tmp_path):
    Path("a/images").rename("moved")
    page = review("a")
    expect(page.locator("#review-note")).to_contain_text("--images")
    expect(page.get_by_role("button", name="Accept")).to_be_disabled()
    page.keyboard.press("a")
    press(page, "ArrowRight", "the second")
    assert saved() == []
    press(review("a", tmp_path / "moved"), "a", "1 accepted")


def test_only_the_random_sample_tells_how_good_a_run_is(review):
    write_lines("a/expressions.jsonl", [line("dog.jpg", n, TEXTS) for n in range(9)])
    page = review()
    press(page, "r", "1 rejected")
    assert open_run("a").quality is None
    page.select_option("#queue", "sample")
    expect(page.locator("#quality")).to_contain_text("up to the first that you skip")
    press(page, "a", "1 accepted")
    press(page, "a", "2 accepted")
    shot(page, "sample")
    share = open_run("a").quality.overall
    assert (share.right, share.low < share.value) == (2, True)
    expect(page.locator("#quality")).to_contain_text(f"Right: {share}")


def test_sets_and_negatives_are_shown_with_what_to_ask(review):
    boxes = [10, 5, 200, 200], [300, 5, 500, 200]
    write_lines("a/expressions.jsonl", [line("dog.jpg", n, {}, b) for n, b in enumerate(boxes)])
    said = {"image": "dog.jpg", "confidence": 0.9, "aspects": [], "facts": []}
    changed = {"kind": "color", "true": "red", "false": "blue", "object_id": 0}
    both, none = {"text": "the men", "object_ids": [0, 1]}, {"text": "blue", "object_ids": []}
    write_lines("a/sets.jsonl", [said | both, said | none | {"changed": changed, "confidence": 1}])
    page = review()
    expect(page.locator("#review-stage .lit")).to_have_count(2)
    press(page, "a", "“blue” in place of “red”")
    expect(page.locator("#review-stage .lit")).to_have_count(0)
    press(page, "r", "Every expression is decided")
    assert [own["objects"] == [] for own in read_lines("a/review.jsonl")] == [False, True]
