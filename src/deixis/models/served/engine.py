"""A served model in the place of the local engine, as far as its server allows."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from cachetools import LRUCache
from PIL import Image

from deixis.core.endpoint import Endpoint
from deixis.core.errors import NotOfferedError, ReplyError
from deixis.imaging import views
from deixis.models.protocol import Contrast, Decoding, Turn
from deixis.models.served import abilities
from deixis.models.served.chat import Chat, Picture, Request, as_text
from deixis.models.served.replies import Reply

T = TypeVar("T")

log = logging.getLogger(__name__)

NO_VOCABULARY = "needs the whole vocabulary's probabilities, which no endpoint gives"
NO_LIKELIHOODS = "needs the likelihood of a given text (vLLM's prompt_logprobs), which {} lacks"
# A short answer, with room for a model that cannot help explaining it.
_SHORT = 64
# After so many failures in a row, the server is checked on a request that it has answered before.
_SUSPICIOUS = 20


class ServedEngine:
    view_bytes = 64 * 2**20

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self.chat = Chat(endpoint, model)
        self.abilities = abilities.find(self.chat)
        self._pieces: LRUCache[Turn, list[str]] = LRUCache(100_000)
        self._failures = 0
        if self.chat.only_model not in (None, model):
            log.warning(
                "%s has only %s, which answers for %s", self.host, self.chat.only_model, model
            )

    @property
    def host(self) -> str:
        return self.chat.client.host

    @cached_property
    def gives_likelihoods(self) -> bool:
        return abilities.gives_likelihoods(self.chat)

    def ask(self, requests: Sequence[Request], read: Callable[[Request, Reply], T]) -> list[T]:
        """`read` raises ValueError for a reply that it cannot use."""

        def one(request: Request) -> T:
            try:
                found = self.chat.ask(request, partial(read, request))
            except ReplyError:
                self._failures += 1
                if self._failures % _SUSPICIOUS == 0:
                    abilities.probe(self.chat)
                raise
            self._failures = 0
            return found

        return self.chat.each(requests, one)

    def encode(
        self, images: Sequence[Image.Image], detail: bool = False, side: int | None = None
    ) -> list[Picture]:
        """Like the local engine, it shows a small model one tile unless `detail` is wanted."""
        most = views.DETAIL_SIDE if detail or self.abilities.reads_numbers else views.CROP_SIDE
        return [Picture.of(views.whole(own, side=min(most, max(own.size)))) for own in images]

    def briefly(self, asked: Sequence[tuple[Picture, str]]) -> list[Reply]:
        """Whole answers to questions that need a word or two."""
        unique = list(dict.fromkeys(asked))
        requests = [Request(picture, prompt, _SHORT, 20) for picture, prompt in unique]
        found = dict(zip(unique, self.ask(requests, lambda _, reply: reply), strict=True))
        return [found[own] for own in asked]

    def generate(self, requests: Sequence[tuple[Picture, Turn]], decoding: Decoding) -> list[str]:
        """Few servers go on from a stem, so the model is asked to begin with it."""

        def request(picture: Picture, turn: Turn) -> Request:
            begin = f' Answer in one short sentence that begins with "{turn.stem}".' * bool(
                turn.stem
            )
            tokens = decoding.max_tokens + 2 * len(turn.stem.split())
            return Request(picture, turn.prompt + begin, tokens, may_be_cut=True)

        def after(turn: Turn, text: str) -> str:
            if words := turn.stem.split():
                text = re.split(rf"(?i)\b{re.escape(words[-1])}n?\b", text, maxsplit=1)[-1]
            text = re.split(f"[{re.escape(decoding.stop)}]", text)[0] if decoding.stop else text
            text = text.strip(" *")
            return text[:1].lower() + text[1:] if words else text

        texts = self.ask([request(*own) for own in requests], lambda _, reply: reply.text)
        return [after(turn, text) for (_, turn), text in zip(requests, texts, strict=True)]

    def answer(
        self,
        source: Picture | Contrast,
        turn: Turn,
        decoding: Decoding,
        on_text: Callable[[str], object] | None = None,
    ) -> tuple[str, bool]:
        sampling = (decoding.temperature, decoding.seed) if decoding.temperature else None
        request = Request(
            _plain(source), turn.prompt, decoding.max_tokens, may_be_cut=True, sampling=sampling
        )
        return self.ask([request], lambda _, reply: (reply.text, not reply.fault))[0]

    def beams(
        self, view: Picture, turn: Turn, width: int, decoding: Decoding
    ) -> list[tuple[str, float]]:
        raise NotOfferedError(f"`beams` {NO_VOCABULARY}; leave it out")

    def score(
        self, sources: Sequence[Picture | Contrast], turns: Sequence[Turn]
    ) -> list[list[list[float]]]:
        pictures = [*map(_plain, sources)]
        worded = [turn for turn in turns if turn.text in ("Yes", "No") and not turn.stem]
        asked = [(picture, turn) for picture in pictures for turn in worded]
        if asked and not self.abilities.probabilities:
            raise NotOfferedError(f'{self.host} gives no probability of "Yes"')
        replies = self.briefly([(picture, turn.prompt) for picture, turn in asked])
        found = {own: [_log_chance(r, own[1].text)] for own, r in zip(asked, replies, strict=True)}
        self._pieces.update({turn: [turn.text] for turn in worded})
        asked = [(picture, turn) for picture in pictures for turn in turns if turn not in worded]
        if asked and not self.gives_likelihoods:
            raise NotOfferedError(f"this method {NO_LIKELIHOODS.format(self.host)}")
        requests = [
            Request(picture, turn.prompt, 1, given=f"{turn.stem} {turn.text}".strip())
            for picture, turn in asked
        ]
        every = self.ask(requests, lambda request, reply: _last(reply.given, request.given))
        for (picture, turn), tokens in zip(asked, every, strict=True):
            own = _last(tokens, turn.text)
            found[picture, turn] = [logprob for _, logprob in own]
            self._pieces[turn] = [piece for piece, _ in own]
        return [[found[picture, turn] for turn in turns] for picture in pictures]

    def pieces(self, turn: Turn) -> list[str]:
        return self._pieces[turn]


def _plain(source: Picture | Contrast) -> Picture:
    if not isinstance(source, Contrast):
        return source
    shown = source.view if isinstance(source.view, tuple) else (source.view,)
    if source.alpha or len(shown) > 1:
        raise NotOfferedError(f"guidance by the paper's Eq. 3 {NO_VOCABULARY}")
    picture: Picture = shown[0]
    return picture


def _log_chance(reply: Reply, word: str) -> float:
    offset, said = reply.first_word()
    chance = reply.chance(offset, word.lower().__eq__)
    if said not in ("yes", "no") or chance is None:
        raise ReplyError(f"the model answered {reply.text!r:.80}, and not yes or no")
    return math.log(chance)


def _last(tokens: Sequence[tuple[str, float]], text: str) -> list[tuple[str, float]]:
    """The fewest tokens at the end that hold the text. Raises ValueError."""
    wanted, ending = "".join(as_text(text).split()), ""
    for count, (piece, _) in enumerate(reversed(tokens), 1):
        ending = "".join(piece.split()) + ending
        if ending.endswith(wanted):
            return list(tokens[-count:])
    raise ValueError("the likelihoods are of another text")
