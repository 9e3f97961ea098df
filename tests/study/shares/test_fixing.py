import numpy as np
import pytest
from scipy import stats

import pyglmsens as gs
from tests.study.shares.known import exactly, fitted

SIX = dict.fromkeys("abcdef", (-1, 1))


@pytest.mark.parametrize("inputs", [None, SIX])
def test_inputs_that_are_small_alone_are_not_all_fixed_together(inputs):
    study = fitted(lambda X: X.a + 0.06 * X.b + 0.065 * X.c + 0.07 * X.d, SIX)
    assert study.can_fix(inputs=inputs) == ["b", "c", "e", "f"]
    assert study.can_fix(0.02, inputs=inputs) == ["b", "c", "d", "e", "f"]


def test_an_input_that_acts_only_through_a_product_stays_free():
    assert exactly(lambda X: X.a + X.b * X.c, SIX).can_fix(0.05) == ["d", "e", "f"]


def test_a_nominal_value_far_from_the_middle_costs_more():
    def simulator(X):
        return X.a + 0.08 * X.b

    inputs = {"a": (1, 2), "b": (1, 2)}
    assert fitted(simulator, inputs).can_fix() == ["b"]
    assert fitted(simulator, inputs, nominal={"a": 1.5, "b": 2}).can_fix() == []
    assert fitted(simulator, inputs).can_fix(inputs=gs.InputSpace(inputs, nominal={"b": 2})) == []


def test_text_is_held_at_its_likeliest_level():
    inputs = {"a": stats.norm(), "wall": {"brick": 1, "glass": 98, "timber": 1}}
    study = fitted(lambda X: X.a + 0.5 * (X.wall != "glass"), inputs, 400)
    assert study.can_fix() == ["wall"]


def test_nothing_is_promised_that_the_unexplained_share_could_hold():
    study = fitted(lambda X: X.a + 0.4 * np.cos(9 * X.b), SIX)
    with pytest.warns(gs.FitWarning, match="unexplained and could belong to any input"):
        assert study.can_fix(0.1) == []


def test_an_input_that_could_stand_in_for_one_of_the_fit_stays_free():
    random = np.random.RandomState(0)
    X = gs.sample({"a": (-1, 1), "idle": (0, 1)}, 200, seed=1)
    X = X.assign(alias=2 * X.a, near=X.a + 0.02 * random.normal(size=200))
    assert gs.analyze(X, X.a + 0.02 * random.normal(size=200), degree=1, n_boot=0, seed=1).can_fix() == ["idle"]


@pytest.mark.parametrize("loss", [0, 1, 5, "1%"])
def test_a_loss_must_be_a_share(loss):
    with pytest.raises(gs.InputError, match="loss"):
        fitted(lambda X: X.a).can_fix(loss)
