import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from rwis.predictors.hmm import baum_welch
from rwis.predictors.hmm.model import WINDOW, Hmms


def strings(hours=480):
    """A target that is always one class above its two other sites."""
    level = np.arange(hours) // 6 % 3
    return np.column_stack([level + 1, level, level]).astype(np.int8)


def test_the_symbols_are_the_seen_strings_in_ascending_order():
    model = Hmms.fit(strings()[None, ::-1], 4)
    assert model.symbols.tolist() == [[1, 0, 0], [2, 1, 1], [3, 2, 2]]
    assert np.exp(model.emission).sum(axis=0) == pytest.approx(1)


def test_learns_from_runs_when_no_day_is_complete():
    gappy = strings()
    gappy[::7, 1] = -1
    predicted = Hmms.fit(gappy[None], 4).predict(gappy[None, :, 1:], True)
    assert (predicted[0] == gappy[WINDOW - 1 :, 0]).all()


def test_a_site_that_never_reported_is_ignored():
    history = strings()
    history[:, 1] = -1
    live = strings()
    live[:, 1] = 3
    assert (Hmms.fit(history[None], 4).predict(live[None, :, 1:], True)[0] == live[WINDOW - 1 :, 0]).all()


def test_no_prediction_without_history_or_without_evidence():
    short, others = strings(), strings(2 * WINDOW)[:, 1:]
    short[20:] = -1
    others[WINDOW:] = -1
    predicted = Hmms.fit(np.stack([short, strings()]), 4).predict(np.stack([others, others]), True)
    assert (predicted[0] == -1).all()
    assert (predicted[1, :-1] >= 0).all()
    assert predicted[1, -1] == -1


def test_the_published_rule_lets_a_reading_steer_its_own_prediction():
    model, day = Hmms.fit(strings()[None], 4), strings(24)
    assert (model.decode_days(day[None], True)[0] == day[:, 0]).all()
    day[5] = 1, 0, 1
    low = model.decode_days(day[None], True)[0, 5]
    day[5] = 2, 0, 1
    assert (low, model.decode_days(day[None], True)[0, 5]) == (1, 2)


@pytest.mark.parametrize("seed", range(6))
def test_baum_welch_gives_what_hmmlearn_does(seed):
    rng = np.random.default_rng(seed)
    states, lengths = rng.integers(2, 10), rng.integers(1, 200, 5)
    guess = rng.integers(states, size=lengths.sum())
    sequence = np.unique(guess * 3 + rng.integers(5, size=len(guess)), return_inverse=True)[1]
    begins = np.isin(np.arange(len(guess)), lengths.cumsum() - lengths)

    prior = 1 + baum_welch.SMOOTHING
    theirs = CategoricalHMM(
        states, transmat_prior=prior, emissionprob_prior=prior, n_iter=2, params="te", init_params=""
    )
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = baum_welch.fit(
        sequence, begins, guess, states, 0
    )
    theirs.fit(sequence[:, None], lengths)
    _, transition, emission = baum_welch.fit(sequence, begins, guess, states, 2)
    assert transition == pytest.approx(theirs.transmat_) and emission == pytest.approx(theirs.emissionprob_)
