"""Time `report.html` in Chromium, for a run of 100,000 objects.

    python benchmarks/report.py RUN --out FOLDER

RUN is the output of `deixis label` or `deixis demo`. Its images are repeated up to that size.
"""

import argparse
import json
import shutil
import time
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright

from deixis.formats.outputs import EXPRESSIONS
from deixis.formats.readers.run import read_labelled
from deixis.report import page as report
from deixis.report.page import Sheet
from deixis.report.sheets import label_sheets


def repeated(run: Path, objects: int) -> Iterator[Sheet]:
    file = run / EXPRESSIONS
    paths = {scene.name: scene.paths[0] for scene, _ in read_labelled(file, None, [])}
    for sheet in cycle(label_sheets(map(json.loads, file.read_text().splitlines()), (), (), paths)):
        if objects <= 0:
            return
        objects -= len(sheet.regions)
        yield sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--objects", type=int, default=100_000)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    report._picture = cache(report._picture)  # The browser is timed, not the making of JPEGs.
    path = report.write_report(arguments.out, "", repeated(arguments.run, arguments.objects))
    print(f"{path.stat().st_size / 1e6:.0f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps: dict[str, Callable[[], object]] = {
            "open": lambda: page.goto(path.resolve().as_uri()),
            "filter by aspect": lambda: page.select_option("#aspect", "color"),
            "search": lambda: page.fill("#search", "left"),
            "turn the page": lambda: page.click("#next"),
        }
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            print(f"{name}: {time.perf_counter() - started:.2f} s, {page.inner_text('#matches')}")


if __name__ == "__main__":
    main()
