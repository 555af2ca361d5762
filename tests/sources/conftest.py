import pytest
from rwis.sources.batch import join_batches
from rwis.sources.mapping import load_mapping
from rwis.sources.read import read_readings


@pytest.fixture
def write(tmp_path):
    def save(content, name="readings.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(write):
    """Reads a path, or a file's content, into one batch. `mapping` is the text of a mapping file."""

    def load(source, mapping=None, zone=None, prefix=None):
        path = write(source) if isinstance(source, str | bytes) else source
        settled = load_mapping(mapping and write(mapping, "mapping.toml"), zone, prefix)
        return join_batches(read_readings(path, settled))

    return load
