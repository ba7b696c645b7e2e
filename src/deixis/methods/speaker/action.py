"""What a person or an animal is doing."""

import re
from collections.abc import Mapping

from deixis.core.records import Region
from deixis.methods import nouns
from deixis.methods.speaker.claims import Claim, Finding, Slot
from deixis.methods.speaker.group import Group
from deixis.models.engine import Contrast, Decoding, Turn, View

POSTURES = ("standing", "sitting", "lying down", "walking", "running", "jumping", "kneeling")
ANIMAL_POSTURES = ("standing", "sitting", "lying down", "walking", "running", "flying", "swimming")
# Whoever walks may also be said to stand, so one does not set an object apart from the other.
_ON_FOOT = {"standing", "walking", "running", "jumping"}
_BEFORE_THE_NOUN = {*POSTURES, *ANIMAL_POSTURES, "sleeping", "grazing", "smiling"} - {"lying down"}

SURE = 0.85  # The model's belief in a posture against the others.
AGREED = 0.95  # Its belief in "Yes" about an activity. Small models lean towards "Yes".
RIVAL_POSTURE = 0.1
RIVAL_AGREED = 0.3
MIN_LENGTH = 64  # Pixels. Smaller figures get guesses.
MAX_WORDS = 6

_CLAUSE_END = re.compile(
    r" (and|while|as|which|that|who|because|but|in (the|this) (image|picture|photo|\w+ground))\b.*"
)
_NOT_AN_ACTION = re.compile(
    r"^(wearing|being|having|doing|showing|facing|posing|trying|going|looking|enjoying)\b"
    r"|\b(something|object|thing|image|picture|photo|camera|left|right|middle|center|front)s?\b"
    r"|\b(a|an|the|of|on|in|with|to|at|his|her|its|their)$"
)


def find(group: Group) -> dict[Region, Finding]:
    if not nouns.can_act(group.noun):
        return dict.fromkeys(group.targets, "only people and animals are described by action")
    person = nouns.is_person(group.noun)
    subject = "person" if person else group.noun
    stem = f"The {subject} is"
    options = POSTURES if person else ANIMAL_POSTURES
    postures = group.shares(f"What is the {subject}'s posture?", stem, options)
    actors = [t for t in group.targets if max(t.box.width, t.box.height) >= MIN_LENGTH]
    proposed = _proposals(group, actors, Turn(f"What is the {subject} doing?", stem))
    asked = list(dict.fromkeys(a for own in proposed.values() for a in own if a not in options))
    questions = [f"Is the {subject} {activity}?" for activity in asked]
    agreed = group.by_member(group.gallery.agree(group.crops, questions), asked)

    def finding(target: Region) -> Finding:
        if target not in proposed:
            return "it is too small for an action to show"
        rivals = group.rivals(target)
        claims = []
        for activity in proposed[target]:
            if activity in asked and agreed[target][activity] >= AGREED:
                fits = [r for r in rivals if r not in agreed or agreed[r][activity] >= RIVAL_AGREED]
                if not _contradicts(activity, postures[target]):
                    claims.append(
                        Claim.of(*_worded(activity, person), agreed[target][activity], fits)
                    )
        posture = max(options, key=postures[target].__getitem__)
        # The crop must show enough for the free answer to agree: a head alone "stands" too.
        said = any(activity.startswith(posture.split()[0]) for activity in proposed[target])
        if postures[target][posture] >= SURE and said:
            fits = [
                r
                for r in rivals
                if r not in postures or _like(posture, postures[r]) >= RIVAL_POSTURE
            ]
            claims.append(Claim.of(*_worded(posture, person), postures[target][posture], fits))
        return group.attributed(target, claims, "action", "the model is sure of no action")

    return {target: finding(target) for target in group.targets}


def activity_in(answer: str) -> str | None:
    """The short "-ing" phrase that an answer begins with, if it tells of a visible action."""
    words = " ".join(answer.lower().split())
    # Of "standing and holding a cup", the second part says more.
    words = _CLAUSE_END.sub("", re.sub(r"^(standing|sitting) and (?=\w+ing )", "", words))
    words = re.sub(r" (in|with) (his|her|its|their|one) hands?$", "", words)
    if not re.fullmatch(rf"[a-z]{{2,}}ing( [a-z'-]+){{0,{MAX_WORDS - 1}}}", words):
        return None
    return None if _NOT_AN_ACTION.search(words) else words


def _proposals(group: Group, actors: list[Region], turn: Turn) -> dict[Region, list[str]]:
    """The plain answer for each crop, and one guided away from the largest rival's crop."""
    requests: list[tuple[Region, View | Contrast]] = []
    for actor, crop in zip(actors, group.gallery.crops(actors), strict=True):
        requests.append((actor, crop))
        if rivals := [rival for rival in group.visible if rival != actor]:
            [largest] = group.gallery.crops([max(rivals, key=lambda rival: rival.box.area)])
            requests.append((actor, Contrast(crop, largest)))
    decoding = Decoding(max_tokens=12, cutoff=0.2, stop=".,\n")
    answers = group.gallery.engine.generate([(source, turn) for _, source in requests], decoding)
    found: dict[Region, list[str]] = {actor: [] for actor in actors}
    for (actor, _), answer in zip(requests, answers, strict=True):
        if (activity := activity_in(answer)) and activity not in found[actor]:
            found[actor].append(activity)
    return found


def _like(posture: str, beliefs: Mapping[str, float]) -> float:
    alike = _ON_FOOT if posture in _ON_FOOT - {"jumping"} else {posture}
    return sum(beliefs.get(other, 0) for other in alike)


def _contradicts(activity: str, postures: Mapping[str, float]) -> bool:
    """Whether "sitting on a bench" is said of someone who more likely stands."""
    verb = activity.split()[0].replace("laying", "lying")
    return any(p.split()[0] == verb and _like(p, postures) < 0.5 for p in postures)


def _worded(activity: str, person: bool) -> tuple[Slot, str]:
    if activity in _BEFORE_THE_NOUN:
        return Slot.PARTICIPLE, activity
    if " " in activity:
        return Slot.ACTIVITY, activity
    return Slot.ACTIVITY, f"{'who' if person else 'that'} is {activity}"
