"""The jobs of `rwis serve`, in a child process, so that no request waits for them or for their GIL."""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from multiprocessing.process import BaseProcess

from rwis.errors import RwisError
from rwis.jobs.logs import configure_logs
from rwis.settings import Settings
from rwis.store import heartbeats
from rwis.store.runs import unfinished_run

log = logging.getLogger(__name__)
_GRACE_SECONDS = 8
"""Docker kills a container ten seconds after asking it to stop."""
_RESTART_SECONDS = 5
_NICENESS = 10


class Background:
    """With `jobs` a worker, restarted if it dies. Without, only the training that no worker is there for."""

    def __init__(self, settings: Settings, jobs: bool = True) -> None:
        self._settings, self._jobs = settings, jobs
        self._stopping, self._asked = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="jobs", daemon=True)

    def start(self) -> None:
        if self._jobs and self._settings.channels:
            from rwis.jobs.notify import open_channel

            for name in self._settings.channels:
                open_channel(self._settings, name)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._asked.set()
        if self._thread.is_alive():
            self._thread.join()

    def train_soon(self) -> None:
        """Call this once a requested run is committed."""
        self._asked.set()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            if self._jobs or self._run_is_orphaned():
                child = multiprocessing.get_context("spawn").Process(
                    target=_work, args=(self._settings, self._jobs), name="rwis-worker"
                )
                child.start()
                self._watch(child)

    def _run_is_orphaned(self) -> bool:
        self._asked.wait()
        self._asked.clear()
        while not self._stopping.is_set():
            with suppress(RwisError), self._settings.database() as database, database.read() as connection:
                if unfinished_run(connection) is None:
                    break
                beat = heartbeats.job_states(connection).get("worker")
                patience = timedelta(seconds=3 * self._settings.poll_seconds)
                if beat is None or datetime.now(UTC) - beat.succeeded_at > patience:
                    return True
            self._stopping.wait(self._settings.poll_seconds)
        return False

    def _watch(self, child: BaseProcess) -> None:
        while child.is_alive() and not self._stopping.is_set():
            child.join(0.2)
        if child.is_alive():
            child.terminate()
            child.join(_GRACE_SECONDS)
            child.kill()
            child.join()
        elif not self._stopping.is_set() and (self._jobs or child.exitcode):
            log.error("worker died", extra={"exit_code": child.exitcode})
            self._stopping.wait(_RESTART_SECONDS)
        # A run may have been left unfinished, or queued meanwhile.
        self._asked.set()


def _work(settings: Settings, jobs: bool) -> None:
    # Ctrl-C reaches the whole process group, and the parent passes it on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    configure_logs(settings)
    from rwis.jobs.worker import Worker

    worker = Worker(settings)
    worker.stop_on(signal.SIGTERM)
    threading.Thread(target=_stop_with_parent, args=(worker.stopping,), daemon=True).start()
    if jobs:
        worker.run()
    else:
        worker.train_once()


def _stop_with_parent(stopping: threading.Event) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        stopping.set()
