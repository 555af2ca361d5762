"""`rwis serve` on a copy of a scored network."""

import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import psutil
from rwis.services.access import create_token
from rwis.services.context import Service

from benchmarks.speed.site import Site
from tests.fixtures.service import serving


@dataclass
class Served:
    site: Site
    client: httpx.Client
    process: psutil.Process
    token: str
    """An admin's."""
    start_seconds: float
    faulty: str
    """The sensor of the newest open alert."""

    @property
    def processes(self):
        return self.process, self.site.cluster.process

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.token}"}


@contextmanager
def served(site, prepare=None):
    with site.scratch(copied=True) as copy:
        if prepare:
            prepare(copy)
        copy.sql("ANALYZE")
        with copy.settings.database() as database, Service(copy.settings, database).write(None) as context:
            token = create_token(context, "benchmark", "admin")
        faulty = copy.sql("SELECT sensor FROM alerts WHERE state = 'open' ORDER BY id DESC")
        began = time.perf_counter()
        with serving(copy.folder, copy.url, "--no-jobs") as (process, client):
            yield Served(
                copy, client, psutil.Process(process.pid), token, time.perf_counter() - began, faulty
            )
