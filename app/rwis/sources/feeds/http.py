"""Requests to a provider: paced, bounded in time and size, and retried."""

import json
import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from math import inf
from typing import Any, TypeVar

import httpx
import tenacity

from rwis.errors import InputError, UnavailableError
from rwis.sources import limits
from rwis.sources.feeds.feed import Feed

Parsed = TypeVar("Parsed")
_Query = dict[str, str] | None

_HEADERS = {"User-Agent": "rwis-monitor", "Accept-Encoding": "gzip"}
_LONGEST_WAIT_SECONDS = 120
_TIMEOUTS_PER_REPLY = 5
_turns: dict[str, threading.Lock] = {}
_last_answer: dict[str, float] = {}

# These log URLs and headers, which may hold a key.
for _logger in ("httpx", "httpcore"):
    logging.getLogger(_logger).setLevel(logging.WARNING)


class PassingError(UnavailableError):
    """A failure that another try may not meet."""

    wait_seconds = 0.0


class Provider(httpx.Client):
    """A client for one feed's requests."""

    def __init__(self, feed: Feed[Any], auth: tuple[str, str] | None = None) -> None:
        self.feed, self.settings = feed, feed.settings
        headers, timeout = _HEADERS | feed.headers, self.settings.timeout_seconds
        super().__init__(auth=auth, headers=headers, timeout=timeout, follow_redirects=True)

    def fetch(
        self, url: str, parse: Callable[[bytes], Parsed], query: _Query = None, absent: bytes | None = None
    ) -> Parsed:
        """`parse` raises `PassingError` for a body worth asking for again. `absent` stands in for a 404."""

        def wait(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait_seconds", 0)
            doubling = self.settings.backoff_seconds * 2.0 ** (state.attempt_number - 1)
            return min(max(asked, doubling), _LONGEST_WAIT_SECONDS)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            stop=tenacity.stop_after_attempt(self.settings.attempts),
            wait=wait,
            reraise=True,
        )
        try:
            host = httpx.URL(url).host
            return retrying(lambda: parse(self._in_turn(host, url, query, absent)))
        except PassingError as error:
            raise UnavailableError(f"{host} {error} (tries: {self.settings.attempts})") from None
        except httpx.InvalidURL:
            raise InputError("the feed's url is malformed") from None

    def _in_turn(self, host: str, url: str, query: _Query, absent: bytes | None) -> bytes:
        """Feeds that share a host share its rate limit."""
        with _turns.setdefault(host, threading.Lock()):
            time.sleep(max(0, _last_answer.get(host, -inf) + self.settings.pause_seconds - time.monotonic()))
            try:
                with self.stream("GET", url, params=query) as reply:
                    return absent if absent and reply.status_code == 404 else self._body(host, reply)
            except httpx.TimeoutException:
                raise PassingError(f"did not answer within {self.settings.timeout_seconds:g} s") from None
            except httpx.ConnectError as error:
                raise PassingError(f"cannot be reached: {error}") from None
            except httpx.HTTPError as error:
                raise PassingError(f"broke off its reply: {type(error).__name__}") from None
            finally:
                _last_answer[host] = time.monotonic()

    def _body(self, host: str, reply: httpx.Response) -> bytes:
        # RFC 8594 and RFC 9745.
        if (sunset := reply.headers.get("Sunset")) or reply.headers.get("Deprecation", "false") != "false":
            self.feed.warning = (
                f"{host} announces the end of the interface that this feed uses"
                f"{f', on {sunset[:40]}' if sunset else ''}. Look for a newer release, or ask the provider."
            )
        status = f"answered {reply.status_code} {reply.reason_phrase}"
        if reply.status_code in (408, 429) or reply.is_server_error:
            error, asked = PassingError(status), reply.headers.get("Retry-After", "")
            error.wait_seconds = float(asked) if asked.isdecimal() else 0
            raise error
        if not reply.is_success:
            doubted = "credentials and what they allow" if reply.status_code in (401, 403) else "settings"
            raise UnavailableError(f"{host} {status}; check the feed's {doubted}")
        if "," in reply.headers.get("Content-Encoding", ""):
            raise UnavailableError(f"{host} packed its reply more than once")
        deadline = time.monotonic() + _TIMEOUTS_PER_REPLY * self.settings.timeout_seconds
        body = bytearray()
        for part in reply.iter_bytes():
            limits.within(len(body) + len(part), limits.REPLY_BYTES, "bytes in a reply", "ask for less")
            body += part
            if time.monotonic() > deadline:
                raise PassingError("sent its reply too slowly")
        if not body and reply.status_code != 204:
            raise PassingError("sent an empty reply")
        return bytes(body)


def from_json(read: Callable[[Any], Parsed]) -> Callable[[bytes], Parsed]:
    """A parser for a JSON reply. No content is an empty list."""

    def parse(body: bytes) -> Parsed:
        try:
            return read(json.loads(body or b"[]"))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise PassingError(f"sent JSON that is cut short or misshapen ({type(error).__name__})") from None

    return parse


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
