"""Each oversized input is refused in a child process that has a cap on its memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from rwis.sources import limits

from tests.sources.loopback import Loopback, serving

HEADER = b"station,time,air_temp\n"
ROW = b"A,2024-01-02T03:00Z,1\n"
CHILD = """
import json, resource, sys, time
from datetime import UTC, datetime
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from rwis.errors import TooLargeError
from rwis.sources.feeds.settings import UrlSettings, open_feed
from rwis.sources.read import read_readings
from rwis.sources.push import parse_push

found = {}
for path in Path(sys.argv[1]).iterdir():
    started, now = time.process_time(), datetime.now(UTC)
    try:
        if path.suffix == ".url":
            list(open_feed(UrlSettings(url=path.read_text())).readings(now, now))
        elif path.suffix == ".body":
            parse_push(path.read_bytes(), "text/csv" if "csv" in path.stem else "application/json")
        else:
            for batch in read_readings(path):
                pass
    except TooLargeError as error:
        found[path.stem] = str(error), time.process_time() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([found, int(peak.split()[1]) / 1024]))
"""
MESSAGES = {
    "large body": "bytes in a request",
    "many readings": "readings in a batch",
    "many csv readings": "readings in a batch",
    "many lists": "JSON objects and lists",
    "many keys": "columns",
    "large file": "bytes in a file",
    "packed rows": "once unpacked",
    "packed line": "characters in a line",
    "many columns": "columns",
    "far cell": "cells in a sheet",
    "packed workbook": "once unpacked",
    "shared text": "bytes of text in a sheet",
    "old shared text": "bytes of text in the sheets",
    "old far cell": "cells in the sheets",
    "large xml": "bytes of XML",
    "many tags": "tags in XML",
    "long parquet text": "bytes in a cell",
    "large reply": "bytes in a reply",
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")


def shared_text():
    """200,000 cells that all show one text of 32,000 characters."""
    openpyxl.Workbook().save(empty := io.BytesIO())
    row = "<row>" + '<c t="s"><v>0</v></c>' * 10 + "</row>"
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        parts = {name: source.read(name) for name in source.namelist()}
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 32_000}</t></si></sst>"
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{row * 20_000}</sheetData></worksheet>"
        for name, content in parts.items():
            archive.writestr(name, content)
    return saved.getvalue()


def old_workbook(cells, value):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Readings")
    for row, column in cells:
        sheet.write(row, column, value)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def oversized(folder):
    reading = {"station": "A", "time": "2024-01-02T03:00Z", "air_temp": 1}
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(far := io.BytesIO())
    files = {
        "large body.body": b" " * (limits.BODY_BYTES + 1),
        "many readings.body": json.dumps([reading] * (limits.BATCH_READINGS + 1)).encode(),
        "many csv readings.body": HEADER + ROW * (limits.BATCH_READINGS + 1),
        "many lists.body": b"[" + b"[]," * 2_000_000 + b"[]]",
        "many keys.body": json.dumps([dict.fromkeys(range(400_000), 1)]).encode(),
        "packed rows.gz": gzip.compress(HEADER) + gzip.compress(ROW * 500_000) * 400,
        "packed line.gz": gzip.compress(HEADER + ROW) + gzip.compress(b"1" * 10_000_000) * 400,
        "many columns.csv": HEADER.strip() + b",x" * limits.COLUMNS,
        "far cell.xlsx": far.getvalue(),
        "shared text.xlsx": shared_text(),
        "old shared text.xls": old_workbook((divmod(n, 100) for n in range(70_000)), "x" * 32_000),
        "old far cell.xls": old_workbook([(0, 0), (65_535, 255)], 1),
        "large xml.xml": b"<a>" + b" " * limits.XML_BYTES,
        "many tags.xml": b"<a>" * (limits.XML_TAGS + 1),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with (folder / "large file.csv").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with (
        zipfile.ZipFile(
            folder / "packed workbook.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(limits.WORKBOOK_BYTES // limits.MIB + 1):
            part.write(bytes(limits.MIB))
    text = pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 500_000])
    table = pa.table({"station": text, "time": [reading["time"]] * 50_000, "air_temp": [1.0] * 50_000})
    pq.write_table(table, folder / "long parquet text.parquet", store_schema=False)


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    oversized(folder)
    reply = gzip.compress(bytes(limits.REPLY_BYTES + 1), 1)
    with serving(Loopback(lambda request: (200, reply, {"Content-Encoding": "gzip"}))) as server:
        (folder / "large reply.url").write_text(server.url)
        child = subprocess.run(
            [sys.executable, "-c", CHILD, folder], capture_output=True, text=True, timeout=600
        )
    (folder / "large file.csv").unlink()
    assert child.returncode == 0, child.stderr
    return json.loads(child.stdout)


@pytest.mark.parametrize("name", MESSAGES)
def test_it_is_refused_quickly_with_the_limit_named(outcome, name):
    message, cpu_seconds = outcome[0][name]
    assert MESSAGES[name] in message and "limit" in message
    assert cpu_seconds < 10


def test_memory_stays_low_through_all_of_them(outcome):
    assert outcome[1] < 700
