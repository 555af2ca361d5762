import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rwis.compiled

OUTER = """
from rwis.compiled import compiled
from inner import STEP, double

@compiled
def outer(x):
    return double(x) + STEP

print(outer(5), sum(outer.stats.cache_hits.values()))
"""
INNER = "from rwis.compiled import compiled\nSTEP = {}\n@compiled\ndef double(x):\n    return {} * x\n"


@pytest.fixture
def run(tmp_path):
    """Runs a compiled function that calls one in another file, with a copy of the module under test."""
    (tmp_path / "rwis").mkdir()
    (tmp_path / "rwis" / "__init__.py").touch()
    shutil.copy(Path(rwis.compiled.__file__), tmp_path / "rwis")
    (tmp_path / "outer.py").write_text(OUTER)
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}

    def run(step, factor, **environment):
        (tmp_path / "inner.py").write_text(INNER.format(step, factor))
        command = [sys.executable, "-B", "outer.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=clean | environment, text=True).split()

    return run


def test_the_cache_is_used_until_another_file_changes(run):
    assert run(1, 2) == ["11", "0"]
    assert run(1, 2) == ["11", "1"]
    assert run(1, 3) == ["16", "0"]


def test_it_runs_where_no_folder_can_be_written(run, tmp_path):
    # Files in the folders' places stop root too.
    for name in ("home", "__pycache__", "rwis/__pycache__"):
        (tmp_path / name).touch()
    assert run(1, 2, HOME=str(tmp_path / "home")) == ["11", "0"]
