import numpy as np
import pytest
from rwis.evaluation import metrics
from rwis.evaluation.splits import shuffled
from sklearn.dummy import DummyClassifier
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, precision_score


def test_predicted_345_against_actual_435_is_one_class_at_the_target():
    predicted, actual = (3, 4, 5), (4, 3, 5)
    assert metrics.class_distance(metrics.confusion(actual[:1], predicted[:1], range(9))) == 1


def test_always_none_is_accurate_but_never_right_when_wet():
    matrix = metrics.confusion([0] * 9 + [2], [0] * 10, range(3))
    assert metrics.error(matrix) == pytest.approx(0.1)
    assert metrics.wet_and_dry_accuracy(matrix) == (0, 1)


def test_the_wrong_type_still_counts_as_wet():
    wet, dry = metrics.wet_and_dry_accuracy(metrics.confusion([2, 2], [1, 0], range(3)))
    assert wet == 0.5
    assert np.isnan(dry)


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scikit_learn(seed):
    actual, predicted = np.random.default_rng(seed).choice(list("abc"), (2, 200), p=[0.6, 0.3, 0.1])
    matrix = metrics.confusion(actual, predicted, list("abc"))
    assert (matrix == confusion_matrix(actual, predicted)).all()
    assert metrics.balanced_error(matrix) == pytest.approx(1 - balanced_accuracy_score(actual, predicted))
    rest, binary = metrics.against_rest(matrix, list("abc")).loc["b"], (actual == "b", predicted == "b")
    assert rest["precision"] == pytest.approx(precision_score(*binary))
    assert rest["balanced_error"] == pytest.approx(1 - balanced_accuracy_score(*binary))


def test_confusion_is_averaged_over_folds_and_repeats():
    labels = ["a"] * 16 + ["b"] * 4
    matrix = metrics.cross_validated(DummyClassifier(), np.zeros((20, 1)), labels, shuffled(20, 4, repeats=3))
    assert matrix.tolist() == [[4, 0], [1, 0]]
