import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app

MARGINALS = {"a": stats.uniform(1, 2), "b": stats.lognorm(0.6), "c": stats.norm(5, 2)}
CORRELATION = np.array([[1, 0.7, -0.3], [0.7, 1, 0], [-0.3, 0, 1]])
INPUTS = """name,distribution,parameters,nominal
radius,uniform,low=1 high=3,1.5
density,Normal,10 0.5,
=load,lognormal,Mean=4;SD=1,
gap,triangular,"0, 1, 4",
shape,beta,a=2 b=3 loc=1,
rods,integer,1 4,2
"""


@given(st.integers(1, 40), st.integers(0, 999), st.sampled_from(["lhs", "lhs_optimized"]), st.booleans())
def test_a_latin_hypercube_has_one_run_in_each_stratum(n, seed, method, correlated):
    space = gs.InputSpace(MARGINALS, correlation=CORRELATION if correlated else None)
    design = gs.sample(space, n, method=method, seed=seed)
    for name, distribution in MARGINALS.items():
        assert_array_equal(np.sort((distribution.cdf(design[name]) * n).astype(int)), np.arange(n))


def test_better_designs_are_more_even():
    cube = dict.fromkeys("abcd", (0, 1))
    uneven = {
        m: stats.qmc.discrepancy(gs.sample(cube, 64, method=m, seed=1))
        for m in ("random", "lhs", "lhs_optimized", "sobol")
    }
    assert uneven["random"] > uneven["lhs"] > max(uneven["lhs_optimized"], uneven["sobol"])


@pytest.mark.parametrize("method", ["lhs", "sobol", "random"])
def test_correlations_are_pearsons_between_the_inputs_themselves(method):
    sd = np.array([one.std() for one in MARGINALS.values()])
    for given_as in ({"correlation": CORRELATION}, {"covariance": CORRELATION * np.outer(sd, sd)}):
        design = gs.sample(gs.InputSpace(MARGINALS, **given_as), 2**16, method=method, seed=2)
        assert_allclose(design.corr(), CORRELATION, atol=0.015)


def test_a_singular_covariance_keeps_its_constraint():
    design = gs.sample(gs.InputSpace.normal({"a": 1, "b": 2}, [[1, -1], [-1, 1]]), 16, method="sobol", seed=0)
    assert_allclose(design.a + design.b, 3, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"correlation": [[1, 0.9, 0.9], [0.9, 1, -0.5], [0.9, -0.5, 1]]}, "cannot all hold|no correlation beyond"),
        ({"correlation": [[1, -0.99, 0], [-0.99, 1, 0], [0, 0, 1]]}, "'a' and 'b' allow no correlation beyond"),
        ({"correlation": [[1, 0.5, 0], [0.2, 1, 0], [0, 0, 1]]}, "symmetric"),
        ({"covariance": np.eye(3)}, "not the variance of its distribution for a, b, c"),
        ({"nominal": {"d": 1}}, "'d', which is not an input"),
    ],
)
def test_impossible_descriptions_are_refused(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.InputSpace(MARGINALS, **options)


def test_a_file_describes_the_inputs(tmp_path):
    (tmp_path / "inputs.csv").write_text(INPUTS)
    (tmp_path / "r.csv").write_text(",density,radius\ndensity,1,\nradius,0.5,1\n")
    space = gs.read_inputs(tmp_path / "inputs.csv", correlation=tmp_path / "r.csv")
    assert_allclose(space.nominal, [1.5, 10, 4, 5 / 3, 1.4, 2])
    assert_allclose(
        [one.std() for one in space.distributions.values()], [3**-0.5, 0.5, 1, (13 / 18) ** 0.5, 0.2, 1.25**0.5]
    )
    assert space.correlation.loc["density", "radius"] == 0.5


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,unifrom,1 2", "Did you mean 'uniform'"),
        ("a,uniform,3 2", "low below high"),
        ('a,normal,"mean=40,000 sd=5"', "not plainly a number"),
        ("a,lognormal,1 2", "mean=... sd=..."),
        ("rods,normal,0 1", "name of its own"),
    ],
)
def test_a_bad_line_of_inputs_is_named(tmp_path, row, message):
    (tmp_path / "inputs.csv").write_text(INPUTS + row + ",\n")
    with pytest.raises(gs.InputError, match=f"line 8: .*{message}"):
        gs.read_inputs(tmp_path / "inputs.csv")


def test_the_command_writes_every_digit_and_keeps_an_earlier_design(tmp_path):
    (tmp_path / "inputs.csv").write_text(INPUTS)
    command = ["sample", str(tmp_path / "inputs.csv"), "-n", "30", "--seed", "4", "--out", str(tmp_path / "design.csv")]
    assert CliRunner().invoke(app, command).exit_code == 0
    expected = gs.sample(tmp_path / "inputs.csv", 30, seed=4)
    pd.testing.assert_frame_equal(
        gs.read_table(tmp_path / "design.csv").reset_index(drop=True), expected, check_exact=True
    )
    assert ",'=load," in (tmp_path / "design.csv").read_text()
    assert "--overwrite" in CliRunner().invoke(app, command).stderr


def test_finite_differences_recover_a_quadratic_and_agree_with_a_study():
    random = np.random.RandomState(0)
    nominal = pd.Series(random.uniform(1, 5, 23) * random.choice([-1, 1], 23), [f"x{j}" for j in range(23)])
    linear, second = random.normal(size=23), np.triu(random.normal(size=(23, 23)))
    design = gs.finite_difference_design(nominal, step=0.02)
    u = (design / nominal - 1).to_numpy()
    y = 1.4 * (1 + u @ linear + np.einsum("ni,ij,nj->n", u, second, u))
    reference = gs.finite_difference_coefficients(design, y)
    assert len(design) == 1058 + 1
    assert_allclose(
        reference.estimate, np.concatenate([linear, second[np.triu_indices(23, 1)], second.diagonal()]), atol=1e-10
    )
    study = gs.analyze(design, y, degree=2, interactions=True, nominal=nominal, method="ols", n_boot=0)
    pd.testing.assert_frame_equal(study.coefficients[list(reference)], reference, atol=1e-8)
    with pytest.raises(gs.InputError, match="in its order"):
        gs.finite_difference_coefficients(design[::-1], y[::-1])


def test_ranges_are_not_nominal_values():
    with pytest.raises(gs.InputError, match="one nominal number"):
        gs.finite_difference_design({"a": (1, 2)})
