"""Answers about regions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from deixis.core.errors import InputError
from deixis.core.options import Asking
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import WHOLE, ImageScorer, ViewRecipe
from deixis.guidance import served, set_of_mark, variants
from deixis.guidance.variants import PLAIN, ViewPair
from deixis.imaging import views
from deixis.imaging.masks import Area
from deixis.listener import grounding
from deixis.models.protocol import Decoding, Turn
from deixis.results.guidance import Answer, Phrase

Stream = Callable[[str], object]

_PLACE = re.compile(
    r" (on|at|in|to) the( far)? (left|right|middle|center|centre|top|bottom|front|back)$"
)
_AROUND = re.compile(
    r"(?i)\b(where|there|many|next|near\w*|beside|behind|front|above|below|under\w*|around|between"
    r"|left|right|side|far|close\w*|other\w*|than|looking|watching|facing|toward\w*|room|place|scene)\b"
)


def ask(
    scorer: ImageScorer,
    proposals: Proposals,
    question: str,
    areas: Sequence[Area],
    asking: Asking,
    blackout: Image.Image | None = None,
    stream: Stream | None = None,
) -> Answer:
    """Answer about `areas`, or else about the objects that the question names.

    `blackout` is a blacked-out copy of the image that somebody else made.
    """
    method, is_served = asking.method, scorer.models.served() is not None
    if is_served:
        asking = served.asking(asking, bool(areas), blackout is not None)
    if auto := asking.method == "auto":
        asking = replace(asking, method="crop" if areas and blackout is None else "crg")
        scorer = scorer.rough if asking.alpha else scorer
    prompt, mentions = question, list[str]()
    phrases: tuple[Phrase, ...] = ()
    if not asking.alpha:
        pair, areas = PLAIN, ()
    elif blackout is not None:
        pair, areas = _ready_made(scorer, blackout, asking), ()
    else:
        if not areas and asking.method != "everything":
            phrases = grounding.ground(
                scorer, proposals, question, grounding.ranking_for(method, scorer)
            )
            areas = grounding.regions_of(phrases)
            if auto and (subject := _subject(question, phrases)):
                # It is shown as if it had been given. In a crop, "on the right" would mislead.
                asking, areas = replace(asking, method="crop"), subject.boxes
                end = subject.span[1]
                prompt = (
                    question[:end]
                    + _PLACE.sub("", subject.details)
                    + question[end + len(subject.details) :]
                )
        pair = variants.pair(asking.method, areas, proposals)
    if is_served and pair.against:
        pair, asking = ViewPair(pair.shown), replace(asking, alpha=0)

    if asking.method == "set-of-mark" and areas:
        prompt, mentions = set_of_mark.to_numbers(question)
    cutoff = asking.cutoff if pair.against else 0.0
    decoding = Decoding(asking.max_tokens, asking.temperature, cutoff, asking.seed)
    tell = _pieces(stream)
    # Numbers can be turned back into words only once they are whole.
    text, complete = scorer.engine.answer(
        pair.source(scorer, asking.alpha), Turn(prompt), decoding, None if mentions else tell
    )
    text = set_of_mark.to_words(text, mentions)
    tell(text)
    guided = pair != PLAIN and bool(asking.alpha)
    return Answer(question, text, complete, guided, tuple(areas), phrases, asking)


def _subject(question: str, phrases: Sequence[Phrase]) -> Phrase | None:
    """The one object that a question is about, unless its answer lies around that object."""
    # In "the shirt of the player", the player tells which shirt.
    found = [own for own in phrases if own.boxes and not question[own.span[1] :].startswith(" of ")]
    if len(found) != 1 or len(found[0].boxes) != 1 or not found[0].text.lower().startswith("the "):
        return None
    start, end = found[0].span
    rest = question[:start] + question[end + len(found[0].details) :]
    return None if _AROUND.search(rest) else found[0]


def _ready_made(scorer: ImageScorer, blackout: Image.Image, asking: Asking) -> ViewPair:
    if asking.method != "crg":
        raise InputError(f"a blacked-out picture serves `method='crg'` only, not {asking.method}")
    if blackout.size != scorer.image.size:
        raise InputError(
            f"the blacked-out picture is {blackout.width}x{blackout.height} and the image "
            f"{scorer.image.width}x{scorer.image.height}; give a copy of the same image"
        )
    return ViewPair((WHOLE,), (ViewRecipe(lambda _, **size: views.whole(blackout, **size)),))


def _pieces(stream: Stream | None) -> Stream:
    """Takes ever longer beginnings of a text, and gives `stream` what is new in each."""
    told = 0

    def tell(text: str) -> None:
        nonlocal told
        if stream and len(text) > told:
            stream(text[told:])
            told = len(text)

    return tell
