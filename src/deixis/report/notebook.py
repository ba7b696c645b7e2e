"""A run as a notebook shows it: its summary, and a few of its pictures."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from itertools import cycle, islice

from deixis.core.errors import InputError
from deixis.formats.readers.run import Labelled, RunText
from deixis.formats.scenes import Scene
from deixis.imaging.drawing import PALETTE, Mark, annotated

_PICTURES, _TEXTS, _SIDE = 4, 6, 480


def as_html(title: str, lines: Iterable[str], labelled: Labelled) -> str:
    described = ((scene, texts) for scene, texts in labelled if texts)
    figures = "".join(_figure(*own) for own in islice(described, _PICTURES))
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
    row = f'<div style="display:flex;flex-wrap:wrap;gap:1em">{figures}</div>'
    return f"<div><h4>{escape(title)}</h4>{paragraphs}{row}</div>"


def _figure(scene: Scene, texts: Sequence[RunText]) -> str:
    """Each object with its first text that no reviewer has rejected."""
    first: dict[int, RunText] = {}
    for text in (text for text in texts if text.decision != "reject" and len(text.regions) == 1):
        first.setdefault(text.regions[0], text)
    shown = list(zip(islice(first.values(), _TEXTS), cycle(PALETTE)))
    marks = [
        Mark(scene.regions[own.regions[0]].box, str(n), c) for n, (own, c) in enumerate(shown, 1)
    ]
    try:
        annotated(scene.open().image, marks, _SIDE).save(content := io.BytesIO(), "JPEG")
    except InputError as error:
        return f"<p>{escape(str(error))}</p>"
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    verdicts = (f" ({own.verdict})" if own.verdict else "" for own, _ in shown)
    items = "".join(
        f'<li style="color:{color}">{escape(own.text + verdict)}</li>'
        for (own, color), verdict in zip(shown, verdicts, strict=True)
    )
    return f'<div><img alt="{escape(scene.name)}" src="{source}"><ol>{items}</ol></div>'
