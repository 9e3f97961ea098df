import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.random import RRandom


def test_seed_42_draws_what_r_prints():
    assert_array_equal(RRandom(42).resample(10) + 1, [1, 5, 1, 9, 10, 4, 2, 10, 1, 8])
    assert_array_equal(FoldPlan(3, None, 42).draw(10), [1, 2, 1, 2, 2, 1, 3, 3, 1, 3])


@pytest.mark.live_r
@pytest.mark.parametrize("seed", [0, -7, 2**31 - 1])
def test_one_stream_follows_r_through_many_draws(seed):
    from rpy2.robjects import r

    stream = RRandom(seed)
    r(f"set.seed({seed})")
    for n in (1, 2, 3, 64, 65, 32768, 32769, 70000, 5):
        assert_array_equal(stream.resample(n) + 1, r(f"sample({n}, replace = TRUE)"))
        assert_allclose(stream.uniform(n), r(f"runif({n})"), rtol=1e-15)
        assert_array_equal(stream.permutation(n) + 1, r(f"sample({n})"))


@given(st.integers(3, 200), st.integers(3, 12), st.integers(-(2**31) + 1, 2**31 - 1))
def test_resamples_count_their_rows_and_fill_folds_evenly(n, nfolds, seed):
    for resample in FoldPlan(nfolds, None, seed).draw_resamples(n, 2):
        assert_array_equal(np.repeat(resample.rows, resample.counts), np.sort(resample.drawn))
        assert np.ptp(np.bincount(resample.foldid)[1:]) <= 1
