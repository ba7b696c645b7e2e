"""Where a served model is, and how it may be asked."""

from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import urlsplit

from deixis.core.errors import InputError
from deixis.core.options import check_at_least, check_between, check_choice

KEY_VARIABLE = "DEIXIS_API_KEY"
CONCURRENCY, MAX_CONCURRENCY = 8, 256
TIMEOUT = 300.0

RequestsPer = Literal["auto", "picture", "box"]
"""A model is asked about a whole picture with numbered boxes, or about one box's crop at a time."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    concurrency: int = CONCURRENCY
    max_requests: int | None = None
    requests_per: RequestsPer = "auto"
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", base_url(self.url, "`endpoint`", "/v1"))
        check_at_least("concurrency", self.concurrency, 1)
        check_between("concurrency", self.concurrency, 1, MAX_CONCURRENCY)
        check_at_least("max_requests", self.max_requests, 1)
        check_choice("`requests_per`", self.requests_per, get_args(RequestsPer))
        check_between("timeout", self.timeout, 0.1, 24 * 3600)


def endpoint_of(
    url: str | None,
    concurrency: int,
    max_requests: int | None,
    requests_per: RequestsPer,
    timeout: float,
) -> Endpoint | None:
    if url is not None:
        return Endpoint(url, concurrency, max_requests, requests_per, timeout)
    if (concurrency, max_requests, requests_per, timeout) != (CONCURRENCY, None, "auto", TIMEOUT):
        raise InputError(
            "`concurrency`, `max_requests`, `requests_per` and `timeout` are for a served model; "
            "add `endpoint`"
        )
    return None


def base_url(url: str, option: str, usual_path: str = "") -> str:
    """No message quotes the address, since someone may have put a key in it."""
    try:
        parts = urlsplit(str(url).strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not parts.geturl().isprintable() or " " in parts.netloc:
        raise InputError(f"{option} needs an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"{option} takes no password and no query; give the server's base URL, and put its "
            f"key in {KEY_VARIABLE}"
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc}{path or usual_path}"
