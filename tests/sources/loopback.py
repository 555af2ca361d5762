"""A real HTTP server on loopback that answers from a function, and fails on request."""

import gzip
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    at: float


class Loopback:
    """`answer(request)` gives a body, or a status and a body, or those and headers."""

    def __init__(self, answer=None):
        if answer:
            self.answer = answer
        self.url = ""
        self.requests = []
        self.down = False
        """While true, every request gets 503."""
        self.faults = []
        self.closing = threading.Event()

    def fail(self, *faults):
        """Spoil the next requests, one fault each.

        A fault is a status; a whole reply as a tuple; "hang"; "empty"; "drop" (the connection closes
        before the promised length); "cut" (a tidy reply that stops within a line); "cut_at_line";
        or None, which lets that request pass.
        """
        self.faults.extend(faults)

    def reply(self, handler):
        parts = urlsplit(handler.path)
        request = Request(parts.path, dict(parse_qsl(parts.query)), dict(handler.headers), time.monotonic())
        self.requests.append(request)
        fault = 503 if self.down else self.faults.pop(0) if self.faults else None
        if fault == "hang":
            self.closing.wait(60)
            return
        reply = (fault, "try later") if isinstance(fault, int) else fault
        reply = reply if isinstance(reply, tuple) else self.answer(request)
        status, body, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        body = body.encode() if isinstance(body, str) else body
        line_end = body.rfind(b"\n", 0, len(body) // 2) + 1
        body = {"empty": b"", "cut": body[: line_end + 30], "cut_at_line": body[:line_end]}.get(
            str(fault), body
        )
        if "gzip" in request.headers.get("Accept-Encoding", "") and body and not headers:
            body, headers = gzip.compress(body, 1), {"Content-Encoding": "gzip"}
        handler.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body[: len(body) // 2] if fault == "drop" else body)


@contextmanager
def serving(site):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                site.reply(self)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield site
        finally:
            site.closing.set()
            server.shutdown()
            thread.join()
