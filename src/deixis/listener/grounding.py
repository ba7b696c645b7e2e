"""From each noun phrase of a text to its regions."""

from collections.abc import Iterable, Sequence

from deixis.core.boxes import Box
from deixis.core.options import Ranking, Variant
from deixis.core.regions import Region
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import ImageScorer
from deixis.facts.table import FactTable
from deixis.language import nouns
from deixis.language.phrases import NounPhrase, noun_phrases
from deixis.listener import evidence, landmarks, locate
from deixis.results.guidance import Phrase
from deixis.results.listener import Verdict

# Each candidate costs views. Beyond the largest few, they are the background of a crowd.
MAX_CANDIDATES = 8


def ranking_for(method: Variant, scorer: ImageScorer) -> Ranking:
    """The paper's methods rank by contrast, and the default by all the listener's evidence."""
    by_contrast = method != "auto" and scorer.models.gives_likelihoods()
    return Ranking("crg" if by_contrast else "combined")


def ground(
    scorer: ImageScorer,
    proposals: Proposals,
    text: str,
    ranking: Ranking | None,
    given: Sequence[Region] | None = None,
    quick: bool = False,
) -> tuple[Phrase, ...]:
    """Each phrase with as many of its candidates as it speaks of, or with no `ranking` all of them.

    The candidates are those `given`, or else the detector's. If it is to be `quick`, the model is
    not asked which one of a class is meant.
    """
    found, taken = [], set[Box]()
    for phrase in noun_phrases(text):
        if given is None:
            named = proposals.instances(phrase.name)
        else:
            named = [region for region in given if nouns.named_by(phrase.name, region.label)]
        regions = named or [region for region in given or () if not nouns.spoken(region.label)]
        if phrase.is_new and ranking:  # "A man greets another man" speaks of two.
            regions = [region for region in regions if region.box not in taken] or regions
        if ranking and (not named or len(regions) > (phrase.count or len(regions))):
            if given is None:
                largest = sorted(regions, key=lambda region: -region.box.area)
                regions = largest[: max(MAX_CANDIDATES, phrase.count or 0)]
            find = landmarks.among(given or (), proposals.landmarks)
            if quick and named and phrase.count == 1:
                chances = evidence.at_a_glance(FactTable(scorer, regions), _words(phrase), find)
                regions = [regions[int(chances.argmax())]]
            else:
                regions = _best(scorer, phrase, regions, ranking, find, may_be_absent=not named)
        boxes = tuple(region.box for region in regions)
        taken.update(boxes if phrase.count else ())
        found.append(Phrase(phrase.text, phrase.span, boxes, phrase.details, named is not None))
    return tuple(found)


def regions_of(phrases: Iterable[Phrase]) -> tuple[Box, ...]:
    """Each box once, in the order in which the phrases speak of them."""
    return tuple(dict.fromkeys(box for phrase in phrases for box in phrase.boxes))


def _words(phrase: NounPhrase) -> str:
    return phrase.text[0].lower() + phrase.text[1:] + phrase.details


def _best(
    scorer: ImageScorer,
    phrase: NounPhrase,
    regions: list[Region],
    ranking: Ranking,
    find: landmarks.Finder,
    may_be_absent: bool,
) -> list[Region]:
    located = locate.locate(scorer, _words(phrase), regions, ranking, find)
    if may_be_absent and located.verdict is Verdict.ABSENT:
        return []
    if len(located.indices) > 1:
        return [regions[index] for index in located.indices]
    order = sorted(range(len(regions)), key=lambda index: -located.candidates[index].probability)
    return [regions[index] for index in order[: phrase.count or 1]]
