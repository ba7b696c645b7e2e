"""The speaker: for each object, expressions that are true of it and of no other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from deixis.core.aspects import Aspect, Aspects
from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.facts.rivals import named_by
from deixis.facts.scorer import ImageScorer
from deixis.facts.visibility import A_CROWD, BLANK, TOO_SMALL, is_blank, is_placeable, is_visible
from deixis.language import nouns
from deixis.language.statements import Kind
from deixis.listener.landmarks import Finder, nothing
from deixis.results.speaker import Declined, Description, Expression, SetExpression
from deixis.speaker import beams, confirm, heard, owners, prompted, suggest, verify
from deixis.speaker.choose import Chooser, Claim
from deixis.speaker.group import Group, groups, listed, with_nouns
from deixis.speaker.heard import Outcome
from deixis.speaker.negatives import Absent, Negatives
from deixis.speaker.sets import Sets, facts_to_try
from deixis.speaker.truths import Truth

if TYPE_CHECKING:
    from deixis.models.trained.speakers import Speaker


class Said(NamedTuple):
    descriptions: list[Description]
    sets: list[SetExpression]
    """Those for several objects or for none, if `targets` asks for them."""


def describe(
    scorer: ImageScorer,
    regions: Sequence[Region],
    options: SpeakerOptions,
    count: int | None = None,
    speaker: Speaker | None = None,
    around: Finder = nothing,
) -> list[Description]:
    return say(scorer, regions, options, count, speaker, around).descriptions


def say(
    scorer: ImageScorer,
    regions: Sequence[Region],
    options: SpeakerOptions,
    count: int | None = None,
    speaker: Speaker | None = None,
    around: Finder = nothing,
    classes: Mapping[str, int] | None = None,
    absent: Absent = lambda noun: False,
) -> Said:
    """Describe the first `count` regions (by default all), each against all the others.

    `speaker` is the model that `options` names, if it names one. `around` finds people who have no
    box, by whom their helmets and the like can be told. A negative may name one of the dataset's
    `classes` that is `absent`.
    """
    scene = with_nouns(scorer, regions)
    refusals = {region: _refusal(scorer, region) for region in scene[:count]}
    found = groups(scorer, scene, [region for region, no in refusals.items() if not no])
    outcomes: dict[Region, Outcome] = {}
    by_facts = _ByFacts(scorer, scene, found, options, around)
    for group in found:
        if speaker:
            outcomes |= heard.check(group, prompted.said(speaker, group, options), options.least)
        elif options.beams:
            outcomes |= heard.check(group, beams.said(group, options.beams), options.least)
        else:
            outcomes.update(by_facts.outcomes(group))

    uses = Counter(e.text for kept, _ in outcomes.values() for e in kept)
    descriptions, searched = [], {own for own in scene[count:] if count and own.score is not None}
    unboxed = {
        t: own
        for g in found
        for own in [tuple(m for m in g.members if m in searched)]
        for t in g.targets
    }
    for given, region in zip(regions[:count], scene, strict=False):
        if refusal := refusals[region]:
            outcomes[region] = [], [Declined(options.by or options.aspects, refusal.reason)]
        kept, declined = outcomes[region]
        shared = [e for e in kept if uses[e.text] > 1]
        declined += [Declined(e.aspects, f'"{e.text}" fits another object too') for e in shared]
        kept = sorted((e for e in kept if e not in shared), key=lambda e: -e.confidence)
        label = given.label or region.label
        said = tuple(kept), tuple(declined), unboxed.get(region, ())
        descriptions.append(Description(given.id, label, given.box, *said))
    if "one" not in options.targets:
        descriptions = [replace(own, expressions=(), declined=()) for own in descriptions]
    sets = by_facts.sets({*scene[:count]}) if "several" in options.targets else []
    if "none" in options.targets:
        sets += by_facts.negatives(classes or {}, absent)
    # Two nouns may name the same objects, and a text must not be filed under two answers.
    uses.update(own.text for own in sets)
    wanted = (
        own for own in sets if uses[own.text] == 1 and {*(options.by or ())} <= {*own.aspects}
    )
    return Said(descriptions, list(wanted))


def _refusal(scorer: ImageScorer, region: Region) -> Refusal | None:
    if region.crowd:
        return A_CROWD
    if not is_placeable(region):
        return TOO_SMALL
    return nouns.refusal(region) or (BLANK if is_blank(scorer.image, region.box) else None)


class _ByFacts:
    def __init__(
        self,
        scorer: ImageScorer,
        scene: Sequence[Region],
        found: Sequence[Group],
        options: SpeakerOptions,
        around: Finder,
    ) -> None:
        self._scorer, self._scene, self._groups = scorer, scene, found
        self._options, self._around = options, around
        self._claims = cache(self._verified)
        # In Python 3.11 a cached_property would make all pictures wait for one server's reply.
        self._suggested = cache(self._suggest)
        self._truths: list[Truth] = []

    def outcomes(self, group: Group) -> Iterator[tuple[Region, Outcome]]:
        options = self._options
        if self._scorer.survey and len(group.members) > 1:
            # Places are read back, and those that go with other aspects are known only now.
            choosers = {
                t: Chooser(group, t, self._claims(group)[t], options.least) for t in group.targets
            }
            placed = (
                own.facts[e.text]
                for t, own in choosers.items()
                for a in self._sets(t)
                for e in own.using(a)
            )
            confirm.expect(group, placed)
        for target in group.targets:
            claims = self._claims(group)[target]
            if sets := self._sets(target):
                chooser, most = Chooser(group, target, claims, options.least), 1 + bool(options.by)
                said = {own: chooser.using(own)[:most] for own in sets}
                kept = list({e.text: e for own in said.values() for e in own}.values())
                kept = self._confirmed(group, target, chooser, kept)
                silent = [
                    own for own in sets if not {e.text for e in said[own]} & {e.text for e in kept}
                ]
            else:
                claims = [*claims, *self._by_owner(group, target)]
                kept = (chooser := Chooser(group, target, claims, options.least)).fewest()
                kept = self._confirmed(group, target, chooser, kept)
                used = {aspect for expression in kept for aspect in expression.aspects}
                silent = [(own,) for own in options.aspects if own not in used]
                silent = silent if group.rivals(target) else [] if kept else [()]
            reasons = [Declined(own, self._why_not(group, target, chooser, own)) for own in silent]
            worded = (e for e in kept if e.text in chooser.facts)
            self._truths += (
                Truth(group, (target,), chooser.facts[e.text], e.confidence) for e in worded
            )
            yield target, (kept, reasons)

    def sets(self, boxed: Collection[Region]) -> list[SetExpression]:
        """After `outcomes` for every group, as `negatives` is."""
        found = []
        for group in (own for own in self._groups if len(own.members) > 1):
            facts = [claim.fact for own in self._claims(group).values() for claim in own]
            if self._options.by != (Aspect.LOCATION,):
                facts = facts_to_try(group, facts, self._options.class_names)
            said, sets = (
                [t for t in self._truths if t.group is group],
                Sets(group, boxed, self._options.least),
            )
            found += sets.expressions(facts, said)
            self._truths += sets.truths
        return found

    def negatives(self, classes: Mapping[str, int], absent: Absent) -> list[SetExpression]:
        instead = suggested.instead if (suggested := self._suggested()) else {}
        found = Negatives(self._scorer, self._groups, self._truths, self._options, instead)
        return found.expressions(classes, absent)

    def _sets(self, target: Region) -> list[Aspects]:
        options = self._options
        if options.sample:
            return options.draw(f"{target.id} {target.box}")
        return [options.by] if options.by else []

    def _wanted(self, groups: Sequence[Group]) -> list[str] | None:
        targets = (target for group in groups for target in group.targets)
        return sorted({a for target in targets for own in self._sets(target) for a in own}) or None

    def _verified(self, group: Group) -> dict[Region, list[Claim]]:
        wanted = self._wanted([group])
        suggested = self._suggested()
        facts = suggested.facts if suggested else None
        return verify.claims(group, group.targets, wanted, self._options, facts)

    def _suggest(self) -> suggest.Suggested | None:
        if not (survey := self._scorer.survey):
            return None
        wanted = self._wanted(self._groups)
        found, asked = suggest.suggest(survey, self._groups, wanted, self._options), []
        for group in (own for own in self._groups if own.table.shown):
            facts = [fact for own in group.targets for fact in found.facts.get(own, ())]
            facts += filter(None, map(found.phrases.get, group.targets))
            for target in group.targets if len(group.members) > 1 else ():
                facts += confirm.by_boxes_alone(group, target, self._options.least)
            asked.append(
                (group.members, group.table.shown, [own.test for own in facts if own.test])
            )
        survey.fill(asked)  # All at once, and without telling whom each was made for.
        return found

    def _confirmed(
        self, group: Group, target: Region, chooser: Chooser, kept: list[Expression]
    ) -> list[Expression]:
        if not (suggested := self._suggested()) or len(group.members) == 1:
            return kept
        least, said = self._options.least, [(own, chooser.facts[own.text]) for own in kept]
        kept = confirm.confirmed(group, target, said, least)
        whole = suggested.phrases.get(target)
        if whole and not verify.is_barred(group, whole):
            kept += confirm.last_resort(group, target, whole, kept, least)
        return kept

    def _by_owner(self, group: Group, target: Region) -> list[Claim]:
        # A model that surveys the picture names owners among its other facts.
        if nouns.is_person(group.noun) or not group.rivals(target) or self._scorer.survey:
            return []
        people = self._boxed_people
        if not people and (nouns.is_worn(group.noun) or nouns.is_body_part(group.noun)):
            people = self._detected_people
        if not people:
            return []

        def introduce(person: Region) -> Expression | None:
            claims = self._claims(people).get(person)
            if claims is None:
                claims = verify.claims(people, [person], None, self._options)[person]
            said = Chooser(people, person, claims, self._options.least).fewest()
            # In "the hat of the man next to the dog", the dog could be taken to place the hat.
            return next((e for e in said if all(f.kind != Kind.RELATION for f in e.facts)), None)

        return list(owners.claims(group, target, people, introduce))

    @cached_property
    def _boxed_people(self) -> Group | None:
        members = named_by("person", self._scene)
        if not any(own.label == "person" for own in members):
            return None
        described = (group for group in self._groups if group.noun == "person")
        return next(described, Group(self._scorer, "person", [], members, self._scene))

    @cached_property
    def _detected_people(self) -> Group | None:
        found = list(self._around("person"))
        return Group(self._scorer, "person", [], found, self._scene) if found else None

    def _why_not(self, group: Group, target: Region, chooser: Chooser, aspects: Aspects) -> str:
        names = " with ".join(aspects)
        for aspect in aspects:
            if refusal := verify.refusal(group, aspect, self._options):
                return refusal.reason
        if not aspects:
            return "it is not sure enough that its box shows such a thing"
        left = chooser.unsettled(aspects)
        if not is_visible(target) and (left is None or Aspect.SHAPE in aspects):
            return TOO_SMALL.reason
        if left is None:
            unknown = next(own for own in aspects if chooser.unsettled((own,)) is None)
            return f"the model is sure of no {unknown}"
        if left:
            return f"no {names} sets it apart from {listed(left)}"
        if aspects == (Aspect.LOCATION,):
            return "it is not clearly in one part of the picture"
        if aspects == (Aspect.SHAPE,):
            return "it has no telling outline, and no clear difference in size from a rival"
        return f"no {names} is sure enough"
