import numpy as np
import pytest
from rwis.errors import InputError
from rwis.evaluation.splits import balanced_monte_carlo, shuffled, time_ordered


def test_time_ordered_folds_train_only_on_the_past():
    parts = list(time_ordered(60, 5))
    assert all(list(train) == list(range(test[0])) for train, test in parts)
    assert list(np.concatenate([test for _, test in parts])) == list(range(10, 60))


def test_each_repeat_tests_every_sample_once_and_in_another_order():
    tests = [test for _, test in shuffled(30, 3, repeats=2)]
    assert list(np.bincount(np.concatenate(tests))) == [2] * 30
    assert list(tests[0]) != list(tests[3])


@pytest.mark.parametrize(
    ("sizes", "tested"),
    [((200, 60, 40), [10, 10, 10]), ((290, 6, 4), [2, 2, 2]), ((200, 99, 1), [15, 15, 0])],
)
def test_monte_carlo_tests_equally_many_of_each_class(sizes, tested):
    labels = np.repeat([0, 1, 2], sizes)
    parts = list(balanced_monte_carlo(labels))
    assert len({tuple(test) for _, test in parts}) == 150
    for train, test in parts:
        assert list(np.bincount(labels[test], minlength=3)) == tested
        assert sorted([*train, *test]) == list(range(300))


def test_monte_carlo_needs_a_class_to_split():
    with pytest.raises(InputError, match="at least 2"):
        next(balanced_monte_carlo(["a", "b"]))
