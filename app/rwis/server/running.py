"""Serving the application, with the jobs beside it."""

import gc
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from rwis.detection.flags.readings import warm_up
from rwis.errors import UnavailableError
from rwis.jobs.background import Background
from rwis.server.app import create_app
from rwis.services.context import Service
from rwis.settings import Settings

log = logging.getLogger(__name__)
_GRACE_SECONDS = 10
_SHORT_TOKEN = 16


@contextmanager
def bound(host: str, port: int) -> Iterator[socket.socket]:
    """Take the port first, so that a busy one is reported before any long work. `serve` opens it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            listener.bind((host, port))
        except OSError as error:
            cause = error.strerror or error
            raise UnavailableError(f"Cannot listen on {host} port {port}: {cause}. See --port.") from None
        yield listener


def address(listener: socket.socket) -> str:
    """One that works from this machine, also where the listener takes every address."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def sign_in_link(url: str, token: str) -> str:
    """A fragment never reaches a server or its log. The page signs in with it."""
    return f"{url}/ui/sign-in#{token}"


def serve(
    settings: Settings,
    listener: socket.socket,
    *,
    jobs: bool,
    simulated: bool = False,
    terminal_token: str | None = None,
) -> None:
    """Until SIGINT or SIGTERM. A database that is down is a 503, not a reason to stop."""
    with settings.database() as database:
        try:
            database.upgrade()
        except UnavailableError as error:
            log.warning("database unavailable", extra={"cause": str(error)})
        background = Background(settings, jobs)
        app = create_app(Service(settings, database, background.train_soon, simulated, terminal_token))
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it is done; this makes that harmless, so the jobs get stopped.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        listener.listen(config.backlog)
        _announce(settings, listener)
        background.start()
        threading.Thread(target=warm_up, name="warm-up", daemon=True).start()
        # A full collection would otherwise walk every imported module, while all requests wait.
        gc.freeze()
        try:
            server.run([listener])
        finally:
            background.stop()


def _announce(settings: Settings, listener: socket.socket) -> None:
    reading = "public" if settings.public_read else "needs a token; see `rwis token create`"
    log.info("listening", extra={"url": address(listener), "host": settings.host, "reading": reading})
    if settings.admin_token and len(settings.admin_token.get_secret_value()) < _SHORT_TOKEN:
        log.warning("admin_token is short enough to guess; `rwis token create` makes a strong one")
