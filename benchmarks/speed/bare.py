"""The baseline of the polled routes: a FastAPI route that reads one row by key through psycopg."""

import os
import threading

import psycopg
from fastapi import FastAPI

_own = threading.local()
app = FastAPI()


@app.get("/sensors/{sensor}")
def one_row(sensor: str):
    if not hasattr(_own, "connection"):
        _own.connection = psycopg.connect(
            os.environ["BARE_URL"], autocommit=True, row_factory=psycopg.rows.dict_row
        )
    return _own.connection.execute("SELECT * FROM statuses WHERE sensor = %s", [sensor]).fetchone()
