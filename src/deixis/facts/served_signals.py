"""The model's signals for crops, from what an endpoint gives: a short answer and its odds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis.facts.geometry import Floats
from deixis.imaging.colors import COLORS
from deixis.language.statements import CAPTION_PROMPT, Test
from deixis.models.served.chat import Picture
from deixis.models.served.engine import ServedEngine
from deixis.models.served.replies import Reply

# Where there are no probabilities, an answer in words counts as these nats over any other.
_SAID = 3.0


def measure(
    engine: ServedEngine, tests: Sequence[Test], pictures: Sequence[Any]
) -> list[dict[str, Floats]]:
    """For each test, the odds of `yes` for each picture, and the log-chances of its `choices`.

    What is no answer to its question is NaN.
    """
    prompts = [_prompts(test) for test in tests]
    asked = [(picture, text) for picture in pictures for own in prompts for text in own.values()]
    replies = dict(zip(asked, engine.briefly(asked), strict=True))
    unusable: set[tuple[Picture, str]] = set()

    def chances(prompt: str, options: Sequence[str], open_ended: bool = False) -> Floats:
        rows = np.array([_chances(replies[own, prompt], options, open_ended) for own in pictures])
        unusable.update(
            (p, prompt) for p, row in zip(pictures, rows, strict=True) if np.isnan(row[0])
        )
        return rows.T

    found: list[dict[str, Floats]] = [{} for _ in tests]
    for test, own, signals in zip(tests, prompts, found, strict=True):
        if "yes" in own:
            yes, no = chances(own["yes"], ("yes", "no"))
            signals["yes"] = yes - no
        if "choices" in own:
            signals["choices"] = chances(own["choices"], test.choices, open_ended=True)
    engine.chat.count(unusable=len(unusable))
    return found


def _prompts(test: Test) -> dict[str, str]:
    found = {"yes": f"Answer yes or no. {test.question}"} if test.question else {}
    if not test.choices:
        return found
    if test.choices in (COLORS, test.answers):  # Named, they would only be echoed.
        return found | {"choices": f"{test.prompt} Give a very brief answer."}
    prompt = "What is this?" if test.prompt == CAPTION_PROMPT else test.prompt
    return found | {"choices": f"{prompt} Answer with one of these: {', '.join(test.choices)}."}


def _chances(reply: Reply, options: Sequence[str], open_ended: bool) -> list[float]:
    offset, word = reply.first_word()
    text = reply.text[offset:].lower().replace("grey", "gray")
    begun = [own for own in options if f"{text} ".startswith(own.lower())]
    begun = [own for own in begun if not text[len(own) : len(own) + 1].isalnum()]
    said = max(begun, key=len, default=None)
    if said is None and (not open_ended or len(text.split()) > 4):
        return [math.nan] * len(options)
    # A first token tells the options apart only if they begin with different words.
    firsts = [own.lower().split()[0] for own in options]
    if (
        offset in reply.alternatives
        and len({*firsts}) == len(firsts)
        and (said or word not in firsts)
    ):

        def chance(first: str) -> float:
            def matches(own: str) -> bool:
                own = own.replace("grey", "gray")
                return own == first or (open_ended and len(own) > 1 and first.startswith(own))

            return min(reply.chance(offset, matches) or 0, 1)

        return [math.log(chance(first)) for first in firsts]
    rest = -_SAID - math.log(max(len(options) - 1, 1))
    return [-0.05 if own == said else rest for own in options]
