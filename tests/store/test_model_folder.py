import resource

import numpy as np
import pytest
from rwis.errors import RwisError
from rwis.predictors.bundle import Bundle
from rwis.store.versions import write_folder


def test_a_folder_without_room_is_named_with_the_cause_and_left_clean(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(RwisError, match=f"model folder {tmp_path}: File too large"):
            write_folder(tmp_path, "state", Bundle(arrays={"big": np.zeros(100_000)}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list((tmp_path / "state").iterdir()) == []


def test_a_folder_that_cannot_be_made_is_named_with_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RwisError, match=f"model folder {tmp_path}/file/models: Not a directory"):
        write_folder(tmp_path / "file" / "models", "versions", Bundle())
