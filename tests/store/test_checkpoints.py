import pytest
from rwis.store.checkpoints import worth_keeping


@pytest.mark.parametrize("window", [1, 5, 24, 72, 100, 336])
def test_few_are_kept_and_any_hour_of_the_window_has_one_before_it(window):
    kept = set()
    for stop in range(1000, 1000 + 4 * window):
        kept = worth_keeping(kept | {stop}, window)
        assert stop in kept
        assert len(kept) <= 10
        assert max(stop - 2 * window, 1000) <= min(kept) <= max(stop - window, 1000)
