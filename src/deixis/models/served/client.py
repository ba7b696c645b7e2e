"""The one place from which requests leave this machine."""

import ipaddress
import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

import openai

from deixis.core.endpoint import MAX_CONCURRENCY
from deixis.core.errors import InputError, ModelError, RejectedError
from deixis.core.files import Json

# With the client's pauses, which double from half a second up to eight, these span half a minute.
RETRIES = 7
_CONNECT_SECONDS = 10
# The client would add what OPENAI_* variables hold, which is meant for another service.
_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type"}
_HEADERS |= {"user-agent"}
# Statuses that speak of one request. Any other would be the answer to the next request too.
_OF_THE_REQUEST = 400, 413, 415, 422, 500
_NO_MODEL = re.compile(
    r"\bmodel\b.{0,200}\b(not found|not exist)|\b(unknown|invalid) model\b", re.I
)
_NO_KEY = re.compile(r"\bapi[ _-]?key\b", re.I)


class Client:
    """The key is read from `key_variable`. Messages name the options for the URL and the model."""

    def __init__(
        self,
        url: str,
        key_variable: str,
        timeout: float,
        options: tuple[str, str] = ("`endpoint`", "`model`"),
    ) -> None:
        self.host = urlsplit(url).netloc
        self._variable, self._options, self._timeout = key_variable, options, timeout
        self._key = os.environ.get(key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{key_variable} holds a space or another sign that no key has")
        self._listed: list[str] = []
        limits = type(openai.DEFAULT_CONNECTION_LIMITS)(max_keepalive_connections=MAX_CONCURRENCY)
        self._openai = openai.OpenAI(
            base_url=url,
            api_key="set with each request",
            max_retries=RETRIES,
            timeout=openai.Timeout(timeout, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not _is_this_machine(urlsplit(url).hostname or ""),  # No proxy for it.
                limits=limits,
                event_hooks={"request": [self._sign]},
            ),
        )

    def models(self) -> list[str]:
        """What the server lists, if anything. A wrong address fails here, without retries."""
        try:
            listing: Any = self._openai.with_options(max_retries=0).get("/models", cast_to=object)
            self._listed = [self._without_key(str(own["id"])) for own in listing["data"]]
        except openai.APITimeoutError:
            raise ModelError(f"{self.host} does not answer; check {self._options[0]}") from None
        except openai.APIConnectionError as error:
            raise ModelError(
                f"cannot reach {self.host} ({self._quoted(error.__cause__)}); check "
                f"{self._options[0]}, and that the server runs"
            ) from None
        except (openai.APIStatusError, LookupError, TypeError, ValueError):
            pass  # Not every server, and not every key, gives a list.
        return self._listed

    def complete(self, body: Json) -> Json:
        again = "the same command goes on"
        try:
            reply = self._openai.post("/chat/completions", body=body, cast_to=str)
        except openai.APITimeoutError:
            late = f"gave no reply within {self._timeout:g} s, {RETRIES + 1} times over"
            raise ModelError(f"{self.host} {late}; {again}") from None
        except openai.APIConnectionError as error:
            why = self._quoted(error.__cause__)
            raise ModelError(f"{self.host} is gone ({why}); once it is back, {again}") from None
        except openai.APIStatusError as error:
            raise self._failure(error, str(body["model"])) from None
        try:
            completion = json.loads(self._without_key(reply))
        except (ValueError, RecursionError):
            completion = None
        return completion if isinstance(completion, dict) else {}

    def _sign(self, request: Any) -> None:
        for name in [name for name in request.headers if name.lower() not in _HEADERS]:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _failure(self, error: openai.APIStatusError, model: str) -> Exception:
        status, (address, name), body = error.status_code, self._options, error.body
        said = self._quoted(body.get("message") or body if isinstance(body, dict) else body)
        answered = f"{self.host} answered {status}"
        if status in (401, 403) or (status == 400 and _NO_KEY.search(said)):
            # Its own words are left out, since they may quote a part of the key.
            fault = "refuses the key in" if self._key else "needs a key; put it in"
            return ModelError(f"{answered}: it {fault} {self._variable}")
        if 300 <= status < 400:
            return ModelError(
                f"{answered}, a redirect, and none is followed; give the final address as {address}"
            )
        if status in (404, 405) or (_NO_MODEL.search(said) and status < 500):
            if self._listed and model not in self._listed:
                some = ", ".join(self._listed[:8]) + ", ..." * (len(self._listed) > 8)
                return ModelError(f"{self.host} has no model {model!r}; as {name}, give: {some}")
            return ModelError(
                f"{answered} ({said}); check {name}, and {address}, which mostly ends in /v1"
            )
        if status in _OF_THE_REQUEST:
            return RejectedError(f"{answered} ({said})")
        return ModelError(f"{answered} ({said}); once that has passed, the same command goes on")

    def _quoted(self, said: object) -> str:
        return " ".join(self._without_key(str(said or "no reason")).split())[:300].rstrip(".")

    def _without_key(self, text: str) -> str:
        """A short key, such as "EMPTY", is a placeholder and may be a word of a reply."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
