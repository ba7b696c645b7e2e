"""How well texts fit an image, and which of their phrases rests on which region."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deixis.core.errors import InputError
from deixis.core.options import Ranking, Scoring
from deixis.facts.proposals import Proposals
from deixis.facts.scorer import WHOLE, ImageScorer, ViewRecipe
from deixis.guidance import by_facts, likelihood, served, variants
from deixis.guidance.likelihood import ForcedAnswer
from deixis.guidance.variants import PLAIN, ViewPair
from deixis.imaging import views
from deixis.imaging.masks import Area, box_of, enclosing
from deixis.language.phrases import NounPhrase, noun_phrases
from deixis.listener import grounding
from deixis.results.guidance import Fit, Phrase, Scores

# A phrase rests on a given region when blacking that out costs it this many nats.
_RESTS = 0.5


class Plan(NamedTuple):
    """One pair of views for all texts, which is what makes their scores comparable."""

    scoring: Scoring
    pair: ViewPair
    areas: tuple[Area, ...]
    phrases: list[tuple[Phrase, ...]] | None
    """Those of each text, if they gave the areas."""
    scorer: ImageScorer
    """A rough one for the default method."""


def plan(
    scorer: ImageScorer,
    proposals: Proposals,
    texts: Sequence[str],
    areas: Sequence[Area],
    scoring: Scoring,
) -> Plan:
    if engine := scorer.models.served():
        scoring = served.scoring(scoring, engine)
    elif scoring.by == "rating":
        raise InputError("`by='rating'` is for a served model; add `endpoint`, or leave it out")
    if scoring.by == "rating":
        method = "crop" if scoring.method == "auto" else scoring.method
        shown = variants.pair(method, areas, proposals).shown
        return Plan(
            replace(scoring, method=method, alpha=0), ViewPair(shown), tuple(areas), None, scorer
        )
    # By default all men are blacked out for "a man", or the masked view would still show one.
    auto = scoring.method == "auto"
    ranking = None if auto else grounding.ranking_for(scoring.method, scorer)
    scoring = replace(scoring, by=scoring.basis)
    if auto:
        scoring = replace(scoring, method="crop" if len(areas) == 1 else "zoom")
    scoring = replace(scoring, alpha=scoring.strength)
    if not scoring.alpha:
        return Plan(scoring, PLAIN, (), None, scorer)
    if auto:
        scorer, proposals = scorer.rough, proposals.rough
    phrases = None
    if not areas and scoring.method != "everything":
        phrases = [grounding.ground(scorer, proposals, text, ranking) for text in texts]
        areas = sorted(grounding.regions_of(phrase for own in phrases for phrase in own))
    whole = scorer.image.width * scorer.image.height
    if auto and scoring.method == "zoom" and areas and enclosing(areas).area > whole / 2:
        scoring = replace(scoring, method="crg")  # The crop would show the same once more.
    pair = variants.pair(scoring.method, areas, proposals)
    if auto:
        pair = _with_small_views(pair, scorer.models.profile().crop_side)
    return Plan(scoring, pair, tuple(areas), phrases, scorer)


def _with_small_views(pair: ViewPair, side: int | None) -> ViewPair:
    """Beside one view in full, small ones will do."""
    beside = (view._replace(side=side) for view in pair.shown[1:])
    against = (view._replace(side=side) for view in pair.against)
    return ViewPair((pair.shown[0], *beside), tuple(against))


def score(
    scorer: ImageScorer,
    proposals: Proposals,
    texts: Sequence[str],
    given: Sequence[Area],
    scoring: Scoring,
    explain: bool,
) -> Scores:
    method = scoring.method
    if scoring.by == "facts":
        return by_facts.score(scorer.rough, proposals.rough, texts, given, scoring)
    scoring, pair, areas, phrases, scorer = plan(scorer, proposals, texts, given, scoring)
    if scoring.by == "rating" and (engine := scorer.models.served()):
        rated = zip(texts, served.ratings(scorer, engine, pair, texts), strict=True)
        return Scores(tuple(Fit(t, own, own, None, (), ()) for t, own in rated), areas, scoring)
    alphas = [scoring.strength] if scoring.equation == 3 else []
    forced = likelihood.force(scorer, pair, texts, scoring.basis, alphas)
    notes = [_note(own, areas) for own in phrases] if phrases else [None] * len(texts)
    if not explain or not (phrases or (areas and scorer.models.gives_likelihoods())):
        phrases = [()] * len(texts)
    elif phrases is None:
        phrases = _resting(scorer, texts, areas)
    elif method == "auto":  # The other methods ranked the candidates to find their regions.
        phrases = [
            grounding.ground(scorer, proposals.rough, t, Ranking(), quick=True) for t in texts
        ]

    def fit(text: str, tokens: ForcedAnswer, own: tuple[Phrase, ...], note: str | None) -> Fit:
        if scoring.basis != "yes" and pair.against:
            drop = tokens.plain - tokens.masked
            own = tuple(
                replace(phrase, evidence=float(drop[tokens.within(text, _reach(phrase))].sum()))
                for phrase in own
            )
        scores = tokens.score(scoring, scoring.strength), tokens.score(scoring, 0)
        return Fit(text, *scores, tokens.yes, tokens.tokens(scoring), own, note)

    return Scores(tuple(map(fit, texts, forced, phrases, notes)), areas, scoring)


def _reach(phrase: Phrase | NounPhrase) -> tuple[int, int]:
    return phrase.span[0], phrase.span[1] + len(phrase.details)


def _note(phrases: Sequence[Phrase], areas: Sequence[Area]) -> str | None:
    if any(phrase.boxes for phrase in phrases):
        return None
    how = "on the regions of the other texts" if areas else "without guidance"
    return f"no region was found for this text, so it is scored {how}"


def _resting(
    scorer: ImageScorer, texts: Sequence[str], areas: Sequence[Area]
) -> list[tuple[Phrase, ...]]:
    """Each phrase with the region whose blackout costs it most."""
    pictures = [WHOLE, *(ViewRecipe(views.blackout, (area,)) for area in areas)]
    seen = [
        likelihood.force(scorer, ViewPair((picture,)), texts, "caption") for picture in pictures
    ]
    found = []
    for text, (whole, *masked) in zip(texts, zip(*seen, strict=True), strict=True):
        drops = np.array([whole.plain - without.plain for without in masked])
        own = []
        for phrase in noun_phrases(text):
            costs = drops[:, whole.within(text, _reach(phrase))].sum(axis=1)
            order = np.argsort(-costs)[: phrase.count]
            boxes = tuple(box_of(areas[index]) for index in order if costs[index] >= _RESTS)
            own.append(Phrase(phrase.text, phrase.span, boxes, phrase.details))
        found.append(tuple(own))
    return found
