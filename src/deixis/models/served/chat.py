"""Requests to one served model: side by side, within a budget, and each paid for once."""

import base64
import contextvars
import hashlib
import io
import itertools
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from PIL import Image

from deixis.core.endpoint import KEY_VARIABLE, Endpoint
from deixis.core.errors import BudgetSpentError, ReplyError
from deixis.core.files import Json
from deixis.core.stopping import stop_if_abandoned
from deixis.core.words import counted
from deixis.models.served.answers import Answers, key_of
from deixis.models.served.replies import Reply

T = TypeVar("T")

# Room for a model that thinks before it answers, in tokens.
_THINKING = 8192
# Servers read marks such as <|im_end|>, <image> and [INST] in a text as what they stand for.
_CONTROL = re.compile(r"<(?=[^\s=\d][^\s<>]{0,60}>)|<(?=[|\uff5c])|\[(?=/?[A-Z_]{3,20}\]|img-\d)")


@dataclass(frozen=True, eq=False)
class Picture:
    """As it is sent: pixels alone, with nothing of the file that they came from."""

    url: str = field(repr=False)
    digest: str
    key: int = field(default_factory=itertools.count().__next__)

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        bare, file = image.copy(), io.BytesIO()
        bare.info.clear()
        bare.save(file, "JPEG", quality=90)
        url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        return cls(url, hashlib.sha256(file.getvalue()).hexdigest())

    @property
    def nbytes(self) -> int:
        return len(self.url)


@dataclass(frozen=True)
class Request:
    picture: Picture
    prompt: str
    tokens: int
    """The most that the answer should need."""
    alternatives: int = 0
    """How many of the likeliest tokens to ask for at each place."""
    schema: Json | None = None
    may_be_cut: bool = False
    given: str = ""
    """An answer whose likelihood is wanted."""
    sampling: tuple[float, int] | None = None
    """A temperature and a seed."""


@dataclass
class Usage:
    requests: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    reused: int = 0
    unusable: int = 0

    def __str__(self) -> str:
        parts = [counted(self.requests, "request"), f"{self.tokens_in:,} tokens in"]
        parts += [f"{self.tokens_out:,} out", *[f"{self.reused:,} reused"] * bool(self.reused)]
        return ", ".join([*parts, *[f"{self.unusable:,} unusable"] * bool(self.unusable)])


class Chat:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        from deixis.models.served.client import Client  # Its library takes half a second.

        self.endpoint, self.model, self.usage = endpoint, model, Usage()
        self.client = Client(endpoint.url, KEY_VARIABLE, endpoint.timeout)
        self.answers = Answers()
        self.refused: set[str] = set()
        """Fields of a request that the server does not take."""
        self.most_alternatives = 20
        self.thinks = False
        listed = self.client.models()
        # A server with one model may answer to any name.
        self.only_model = listed[0] if len(listed) == 1 else None
        self._threads = ThreadPoolExecutor(endpoint.concurrency, "deixis-request")
        self._lock = threading.Lock()

    def key(self, *parts: object) -> str:
        return key_of(self.endpoint.url, self.model, self.only_model, *parts)

    def each(self, requests: Sequence[Request], work: Callable[[Request], T]) -> list[T]:
        """One picture's requests go in turn, so that the server's prompt cache serves them."""
        chains: dict[str, list[int]] = {}
        for number, request in enumerate(requests):
            chains.setdefault(request.picture.digest, []).append(number)

        def follow(chain: list[int]) -> dict[int, T]:
            return {number: work(requests[number]) for number in chain}

        futures = [
            self._threads.submit(contextvars.copy_context().run, follow, chain)
            for chain in chains.values()
        ]
        try:
            found = {n: own for future in futures for n, own in future.result().items()}
        except Exception:
            wait([future for future in futures if not future.cancel()])
            raise
        finally:
            for future in futures:
                future.cancel()
        return [found[number] for number in range(len(requests))]

    def ask(self, request: Request, read: Callable[[Reply], T]) -> T:
        """`read` raises ValueError for a reply that it cannot use. There is one more try."""
        about = {**vars(request), "picture": request.picture.digest}
        if (kept := self.answers.get(key := self.key(about))) is not None:
            self.count(reused=1)
            return read(Reply.model_validate_json(kept))
        fault = None
        for _ in range(2):
            reply = self.send(request, longer=fault == "cut off")
            fault = reply.fault
            if not fault or request.given or (fault == "cut off" and request.may_be_cut):
                try:
                    found = read(reply)
                except ValueError:
                    fault = "malformed"
                else:
                    self.answers.put(key, reply.model_dump_json(exclude_defaults=True))
                    return found
            self.count(unusable=1)
        raise ReplyError(f"the model's reply was {fault}, twice")

    def send(self, request: Request, longer: bool = False) -> Reply:
        stop_if_abandoned()
        with self._lock:
            if self.usage.requests >= (most := self.endpoint.max_requests or float("inf")):
                raise BudgetSpentError(f"`max_requests` {most} is reached")
            self.usage.requests += 1
        completion = self.client.complete(self.body(request, longer))
        if isinstance(usage := completion.get("usage"), dict):
            counts = (usage.get(f"{side}_tokens") for side in ("prompt", "completion"))
            tokens_in, tokens_out = (own if isinstance(own, int) else 0 for own in counts)
            self.count(tokens_in=tokens_in, tokens_out=tokens_out)
        reply = Reply.of(completion, given=len(request.given.encode()))
        if not request.given and (reply.thought or reply.fault == "still thinking"):
            self.thinks = True
        return reply

    def count(self, **more: int) -> None:
        with self._lock:
            for name, own in more.items():
                setattr(self.usage, name, getattr(self.usage, name) + own)

    def body(self, request: Request, longer: bool = False) -> Json:
        """The picture comes first, since a server caches what requests begin with."""
        content = [
            {"type": "image_url", "image_url": {"url": request.picture.url}},
            {"type": "text", "text": as_text(request.prompt)},
        ]
        messages: list[Any] = [{"role": "user", "content": content}]
        room = request.tokens * (3 if longer else 1) + _THINKING * (
            self.thinks and not request.given
        )
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body: Json = {limit: room, "temperature": 0}
        if request.sampling:
            body["temperature"], body["seed"] = request.sampling
        if request.alternatives and "logprobs" not in self.refused:
            most = min(request.alternatives, self.most_alternatives)
            body |= {"logprobs": True, "top_logprobs": most}
        if request.schema:
            form = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        body["chat_template_kwargs"] = {"enable_thinking": False}
        if request.given:
            messages.append({"role": "assistant", "content": as_text(request.given)})
            body |= {"prompt_logprobs": 0, "continue_final_message": True}
            body["add_generation_prompt"] = False
        taken = {name: own for name, own in body.items() if name not in self.refused}
        return {"model": self.model, "messages": messages, **taken}


def as_text(text: str) -> str:
    return _CONTROL.sub(r"\g<0> ", text)
