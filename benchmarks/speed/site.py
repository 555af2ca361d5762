"""One network's files, database and models, kept in the work folder from one run to the next."""

import os
import shutil
import sys
import uuid
from contextlib import contextmanager

import psutil
import psycopg
from rwis.settings import Settings

from benchmarks.speed import networks, timing
from tests.fixtures.postgres import Cluster


class KeptCluster(Cluster):
    """With PostgreSQL's default settings, fsync included. One that is running already is left so."""

    def __init__(self, folder):
        super().__init__(durable=True)
        if folder.exists():
            self.folder.rmdir()
        else:
            shutil.move(self.folder, folder)
        self.folder, self.was_running = folder, self._is_running(folder)

    @staticmethod
    def _is_running(folder):
        note = folder / "data/postmaster.pid"
        return note.exists() and psutil.pid_exists(int(note.read_text().split()[0]))

    def __enter__(self):
        if not (self.folder / "data").exists():
            return super().__enter__()
        if not self.was_running:
            self.start()
        return self

    def __exit__(self, *error):
        if not self.was_running:
            self.stop()

    @property
    def process(self):
        return psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))

    def sql(self, statement, database="postgres"):
        """The first value of the answer, if there is one."""
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None


class Site:
    def __init__(
        self, cluster, work, size, name=None, spans=(networks.HISTORY, networks.AHEAD), released=None
    ):
        self.spans, self.released, self.code = spans, released, {}
        self.cluster, self.work, self.size, self.name = cluster, work, size, name or f"network_{size}"
        self.folder, self.url = work / self.name, cluster.url(self.name)
        self.folder.mkdir(exist_ok=True)

    @property
    def files(self):
        if not (self.folder / "stations.csv").exists():
            networks.write_files(self.folder, *networks.network(self.size, *self.spans))
        return networks.file_arguments(self.folder)

    @property
    def settings(self):
        return Settings.only(database_url=self.url, model_dir=self.folder / "models")

    def rwis(self, *arguments, **variables):
        """The cost of a command, from the start of its process."""
        variables = os.environ | {"RWIS_DATABASE_URL": self.url} | self.code | variables
        command = [sys.executable, "-m", "rwis", *arguments]
        return timing.run(command, self.cluster.process, cwd=self.folder, env=variables)

    def sql(self, statement):
        return self.cluster.sql(statement, self.name)

    def empty(self):
        self._drop()
        self.cluster.sql(f"CREATE DATABASE {self.name}")
        with self.settings.database() as database:
            database.upgrade()
        self.cluster.sql("CHECKPOINT")

    @contextmanager
    def scratch(self, copied=False, code=None):
        """A site to spoil: an empty one, or a copy of this one. Its commands may run a checkout's `code`."""
        other = Site(self.cluster, self.work, self.size, f"scratch_{uuid.uuid4().hex}")
        if copied:
            other._drop()
            self.cluster.sql(f"CREATE DATABASE {other.name} TEMPLATE {self.name} STRATEGY FILE_COPY")
            shutil.copytree(self.folder / "models", other.folder / "models", copy_function=os.link)
        elif code:
            other.code = {"PYTHONPATH": str(code.resolve() / "app")}
            self.cluster.sql(f"CREATE DATABASE {other.name}")
        else:
            other.empty()
        try:
            yield other
        finally:
            other._drop()
            shutil.rmtree(other.folder)

    def _drop(self):
        self.cluster.sql(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")
        shutil.rmtree(self.folder / "models", ignore_errors=True)
