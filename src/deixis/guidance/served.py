"""What `ask` and `score` can do through an endpoint. What is not guidance is never called so."""

import re
from collections.abc import Sequence
from dataclasses import replace

from deixis.core.errors import NotOfferedError, ReplyError
from deixis.core.options import OVERLAYS, Asking, Scoring
from deixis.facts.scorer import ImageScorer
from deixis.guidance.variants import ViewPair
from deixis.models.served import structured
from deixis.models.served.engine import NO_LIKELIHOODS, NO_VOCABULARY, ServedEngine

_RATING = (
    "How well does the text below describe the picture? Check each thing, attribute and relation "
    "that it names. Reply with one whole number alone, from 0 (wrong) to 100 (right in every part)."
)
_NUMBER = re.compile(r"\W*(100|\d\d?)(?:\s*(?:/\s*100|%))?\W*")


def asking(given: Asking, has_regions: bool, has_blackout: bool) -> Asking:
    """A region is shown as a crop or drawn in, and nothing is contrasted with it."""
    if given.alpha and (has_blackout or given.method not in ("auto", "crop", *OVERLAYS)):
        raise NotOfferedError(
            f"guided answering {NO_VOCABULARY}; use a local model, or `method='crop'` or "
            "`method='overlay-boxes'`, which only show the region"
        )
    if given.method != "auto":
        return given
    return replace(given, method="crop", alpha=given.alpha * has_regions)


def scoring(given: Scoring, engine: ServedEngine) -> Scoring:
    """The default becomes the best that the server offers. What is named is exact or refused."""
    if given.equation == 3 and given.strength:
        raise NotOfferedError(f"the paper's Eq. 3 {NO_VOCABULARY}; use its Eq. 2")
    if given.by in ("yes", "rating") or engine.gives_likelihoods:
        found = given
    elif given.by or given.method != "auto":
        other = "yes" if engine.abilities.probabilities else "rating"
        raise NotOfferedError(
            f"scoring a caption {NO_LIKELIHOODS.format(engine.host)}; use `by='{other}'`"
        )
    else:
        found = replace(given, by="yes" if engine.abilities.probabilities else "rating")
    if found.basis in ("yes", "both") and not engine.abilities.probabilities:
        raise NotOfferedError(f"{engine.host} gives no probability of \"Yes\"; use `by='rating'`")
    guided = found.alpha or (found.strength and found.method not in ("auto", "crop", *OVERLAYS))
    if found.by == "rating" and guided:
        raise NotOfferedError("a rating cannot be guided; leave `method` and `alpha` out")
    return found


def ratings(
    scorer: ImageScorer, engine: ServedEngine, pair: ViewPair, texts: Sequence[str]
) -> list[float]:
    """From 0 to 1, as the model itself says. Each text is rated without the others."""
    [picture] = engine.encode([pair.shown[0].of(scorer.image, scorer.detail)])
    replies = engine.briefly([(picture, structured.prompt(_RATING, {"text": t})) for t in texts])
    found = []
    for reply in replies:
        if not (number := _NUMBER.fullmatch(reply.text)) or "-" in reply.text:
            raise ReplyError(f"the model answered {reply.text!r:.80}, not a number from 0 to 100")
        found.append(int(number[1]) / 100)
    return found
