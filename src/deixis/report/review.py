"""A run under review: its expressions in two queues, and the decisions that stand on the disk."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock, Timeout

from deixis.core.errors import InputError, StaleError
from deixis.formats.decisions import Decision, add_decision, read_decisions
from deixis.formats.outputs import REVIEW, REVIEW_LOCK
from deixis.formats.readers.run import RunText, read_unreviewed, subject_of
from deixis.formats.scenes import Scene
from deixis.report.quality import Judged, Quality

Queue = Literal["doubtful", "sample"]
"""The least confident first, or in a random order."""


class Card(NamedTuple):
    key: str
    scene: Scene
    said: RunText


class State(NamedTuple):
    """What a reviewer sees of a card's decision."""

    decision: str | None = None
    edited: str | None = None


class Review:
    def __init__(self, file: Path, images: Path | None = None) -> None:
        self.folder, self._lock = file.parent, threading.RLock()
        self.problems: list[str] = []
        labelled = read_unreviewed(file, images, self.problems)
        self.scenes = {scene.name: scene for scene, _ in labelled}
        cards = [Card(subject_of(s, one).key, s, one) for s, said in labelled for one in said]
        self.cards = {card.key: card for card in cards}
        # A key is a hash, so its order is random, and stays the same when the folder grows.
        self.queues: dict[Queue, list[Card]] = {
            "doubtful": sorted(cards, key=lambda card: card.said.confidence),
            "sample": sorted(cards, key=lambda card: card.key),
        }
        self._decided: dict[str, Decision] = {}
        self._stamp: object = ()

    def decided(self) -> dict[str, Decision]:
        """By key, as the file now has them. Another program may have changed or removed it."""
        with self._lock:
            if (stamp := stamp_of(self.folder / REVIEW)) != self._stamp:
                problems: list[str] = []
                decisions = read_decisions(self.folder, problems)
                cards = self.cards.values() if decisions else ()
                found = {own.key: decisions.get(subject_of(own.scene, own.said)) for own in cards}
                self._decided = {key: own for key, own in found.items() if own}
                self._stamp, self.problems = stamp, [*dict.fromkeys([*self.problems, *problems])]
            return self._decided

    def counts(self) -> dict[str, int]:
        return dict(Counter(str(own.decision) for own in self.decided().values()))

    def state(self, key: str) -> State:
        own = self.decided().get(key)
        return State(own.decision, own.edited) if own else State()

    def decide(self, decision: Decision, seen: State | None) -> None:
        """Unless the card is no longer as the reviewer has `seen` it."""
        key = decision.subject._replace(occurrence=decision.occurrence or 0).key
        with self.writing():
            if key not in self.cards:
                raise InputError("this expression is no longer in the folder; open it again")
            if seen is not None and seen != self.state(key):
                raise StaleError(
                    "the decision on this expression was changed elsewhere, so yours was not "
                    "saved; look at it again"
                )
            decided = dict(self.decided())
            add_decision(self.folder, decision)
            if decision.occurrence is not None:  # Else it may be about more than one card.
                decided.pop(key, None)
                self._decided = decided | ({key: decision} if decision.decision else {})
                self._stamp = stamp_of(self.folder / REVIEW)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other threads and other servers out."""
        try:
            with self._lock, FileLock(self.folder / REVIEW_LOCK, 30, is_singleton=True):
                yield
        except (Timeout, OSError) as error:
            why = error.strerror or "another program holds it"
            raise InputError(f"cannot write to {self.folder} ({why}); nothing was saved") from None

    def sample(self) -> Sequence[Card]:
        """The random queue as far as it has been reviewed without a gap.

        A card that was decided in the other queue counts when its turn has come, or the sample
        would lack the doubtful ones.
        """
        decided, cards, end = self.decided(), self.queues["sample"], 0
        if len(decided) == len(cards):
            return cards
        for number, card in enumerate(cards, 1):
            if card.key not in decided:
                break
            end = number if decided[card.key].queue == "sample" else end
        return cards[:end]

    def judged(self, cards: Sequence[Card]) -> list[Judged]:
        """An expression that had to be edited was wrong."""
        decided = self.decided()
        return [Judged(own.said, decided[own.key].decision == "accept") for own in cards]

    def quality(self) -> Quality | None:
        return Quality.of(self.judged(self.sample()), len(self.cards))


def stamp_of(path: Path) -> object:
    """It changes whenever the file does."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns
