import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial import distance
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
        ("a,truncnorm,2 8 5 1", "or use truncated_normal with mean=... sd=... low=... high=..."),
        ("a,lognorm,4 0.3", "s=... loc=... scale=..."),
        ("a,triang,0.2 0.8 0.5", "Programs disagree"),
        ("a,levels,brick=2 timber", "does not list levels"),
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
        gs.read_table(tmp_path / "design.csv").reset_index(drop=True),
        expected,
        check_exact=True,
        check_frame_type=False,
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


def test_a_seed_gives_the_correlated_design_of_release_0_1():
    space = gs.InputSpace({"a": MARGINALS["a"], "b": MARGINALS["b"]}, correlation=[[1, 0.7], [0.7, 1]])
    assert_allclose(
        gs.sample(space, 3, method="random", seed=1).iloc[1], [2.5527105118091935, 2.144041270846732], 1e-12
    )


@pytest.mark.parametrize(
    ("described", "counts"),
    [
        (stats.rv_discrete(values=([0.05, 0.1, 0.25], [0.5, 0.25, 0.25]))(), {0.05: 6, 0.1: 3, 0.25: 3}),
        (stats.rv_discrete(values=([1, 2.5], [0.75, 0.25])), {1: 9, 2.5: 3}),
        (stats.randint(0, 2, loc=0.5), {0.5: 6, 1.5: 6}),
        (["brick", "timber"], {"brick": 6, "timber": 6}),
        ({"timber": 3, "brick": 1}, {"timber": 9, "brick": 3}),
        ({True: 1, False: 2}, {True: 4, False: 8}),
        ([5, 1, 2], {1: 4, 2: 4, 5: 4}),
        ({1, 8}, {1: 6, 8: 6}),
        (1.5, {1.5: 12}),
        ("brick", {"brick": 12}),
        (True, {True: 12}),
    ],
)
def test_levels_are_drawn_in_their_proportions(described, counts):
    assert gs.sample({"u": (0, 1), "x": described}, 12, seed=1).x.value_counts().to_dict() == counts


def test_a_switch_is_true_or_false_and_a_count_is_whole():
    design = gs.sample({"on": [False, True], "rods": [1, 2, 4], "range": [1, 2]}, 6, seed=1)
    assert [dtype.kind for dtype in design.dtypes] == ["b", "i", "f"]


@pytest.mark.parametrize("described", [(4, 5, 6), [], ["a", "a"], {"a": -1}, np.nan, None, [[1, 2]], stats.norm])
def test_what_describes_no_input_is_refused(described):
    with pytest.raises(gs.InputError, match="'x'"):
        gs.InputSpace({"x": described})


@pytest.mark.parametrize(
    ("row", "counts"),
    [
        ("levels,brick timber", {"brick": 2, "timber": 2}),
        ("levels,solid brick; timber", {"solid brick": 2, "timber": 2}),
        ('levels,"solid brick = 3, timber = 1"', {"solid brick": 3, "timber": 1}),
        ('levels,"0,5 1,5"', {0.5: 2, 1.5: 2}),
        ('levels,"[1,8]"', {1: 2, 8: 2}),
        ("levels,TRUE FALSE", {True: 2, False: 2}),
        ("fixed,9.81", {9.81: 4}),
        ("fixed,solid brick", {"solid brick": 4}),
        ("hypergeom,M=5 n=5 N=2", {2: 4}),
    ],
)
def test_a_file_gives_levels_and_fixed_values(tmp_path, row, counts):
    (tmp_path / "inputs.csv").write_text(f"name,distribution,parameters\nu,uniform,0 1\nx,{row}\n")
    assert gs.sample(tmp_path / "inputs.csv", 4, seed=1).x.value_counts().to_dict() == counts


def pair(one, other, correlation):
    return gs.InputSpace({"a": one, "b": other}, correlation=[[1, correlation], [correlation, 1]])


@pytest.mark.parametrize(
    ("one", "other", "correlation"),
    [
        (stats.bernoulli(0.5), stats.bernoulli(0.5), 0.9),
        (stats.bernoulli(0.2), [False, True], -0.45),
        ([0.05, 0.1, 0.25], stats.poisson(3), 0.8),
        (stats.bernoulli(0.3), stats.norm(), 0.7),
        (stats.randint(0, 1000), stats.binom(4, 0.5), -0.9),
    ],
)
@pytest.mark.parametrize("method", ["lhs", "sobol"])
def test_discrete_inputs_reach_their_correlation(one, other, correlation, method):
    design = gs.sample(pair(one, other, correlation), 2**15, method=method, seed=1)
    assert design.corr().a.b == pytest.approx(correlation, abs=0.008)


@given(st.floats(0.05, 0.45), st.floats(0.5, 0.8))
def test_two_switches_allow_their_frechet_bound_and_no_more(p, q):
    bound = np.sqrt(p * (1 - q) / (q * (1 - p)))
    pair(stats.bernoulli(p), stats.bernoulli(q), bound)
    with pytest.raises(gs.InputError, match="allow no correlation beyond"):
        pair(stats.bernoulli(p), stats.bernoulli(q), bound + 0.003)


def test_a_switch_and_a_normal_input_allow_the_biserial_bound():
    with pytest.raises(gs.InputError, match=f"beyond {np.sqrt(2 / np.pi):.3f}"):
        pair([False, True], stats.norm(), 0.81)


@pytest.mark.parametrize("other", [1.5, ["brick", "timber", "steel"], stats.cauchy()])
def test_an_input_without_a_correlation_may_only_have_zeros(other):
    assert len(gs.sample(pair((0, 1), other, 0), 5)) == 5
    with pytest.raises(gs.InputError, match="No correlation is defined for b"):
        pair((0, 1), other, 0.3)


@given(st.integers(1, 20), st.integers(1, 3), st.integers(0, 999), st.booleans())
def test_a_latin_hypercube_extended_by_a_multiple_is_one_again(n, times, seed, correlated):
    space = gs.InputSpace(MARGINALS, correlation=CORRELATION if correlated else None)
    first = gs.sample(space, n, seed=seed)
    longer = gs.sample(space, times * n, extend=first, seed=seed)
    pd.testing.assert_frame_equal(longer[:n], first, check_exact=True)
    for name, distribution in MARGINALS.items():
        assert_array_equal(np.sort((distribution.cdf(longer[name]) * len(longer)).astype(int)), np.arange(len(longer)))


def test_added_runs_go_where_there_are_none():
    lopsided = gs.sample({"wall": ["brick"], "a": (0, 0.5)}, 20, seed=1)
    added = gs.sample({"a": (0, 1), "wall": ["brick", "timber"]}, 20, extend=lopsided, seed=1)[20:]
    assert list(added) == ["wall", "a"]
    assert (added.a > 0.5).all()
    assert (added.wall == "timber").all()


def test_extending_with_the_first_seed_makes_no_near_copies():
    cube = dict.fromkeys("abcdef", (0, 1))
    longer = gs.sample(cube, 50, extend=gs.sample(cube, 50, seed=1), seed=1)
    assert distance.pdist(longer).min() > 0.1


def test_added_runs_keep_the_correlations():
    space = gs.InputSpace(MARGINALS, correlation=CORRELATION)
    assert_allclose(
        gs.sample(space, 7000, extend=gs.sample(space, 3000, seed=1), seed=2).corr(), CORRELATION, atol=0.03
    )


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": (0, 0.5)}, "never gives"),
        ({"a": ["x", "y"]}, "never gives"),
        ({"b": (0, 1)}, "only one of the two has a, b"),
    ],
)
def test_a_design_of_other_inputs_is_not_extended(inputs, message):
    with pytest.raises(gs.InputError, match=message):
        gs.sample(inputs, 5, extend=gs.sample({"a": (0, 1)}, 5, seed=1))


def test_the_command_extends_a_file_and_keeps_its_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inputs.csv").write_text(INPUTS + "on,levels,true false,\nmesh,levels,1 2 auto,\ng,fixed,9.81,\n")
    command = ["sample", "inputs.csv", "-n", "12", "--out", "design.csv"]
    CliRunner().invoke(app, command)
    before = (tmp_path / "design.csv").read_text()
    assert "which makes 24" in CliRunner().invoke(app, [*command, "--extend", "design.csv", "--overwrite"]).stderr
    assert (tmp_path / "design.csv").read_text().startswith(before)
    assert pd.read_csv("design.csv").mesh.value_counts().to_dict() == {"1": 8, "2": 8, "auto": 8}


def test_levels_that_look_like_numbers_are_extended_as_written(tmp_path):
    inputs = {"glazing": ["10%", "20%"], "part": ["007", "008"], "mesh": ["1", "2", "auto"], "u": (0, 1)}
    path = gs.write_table(gs.sample(inputs, 6, seed=1), tmp_path / "design.csv")
    longer = gs.sample(inputs, 6, extend=path, seed=1)
    for name in ("glazing", "part", "mesh"):
        assert sorted(set(longer[name])) == inputs[name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n0.5,0.5\n,0.25\n", "'a', line 3 is empty"),
        ("a,b\n0.5,0.5\n0.1,0.2\n0.25,#DIV/0!\n", "'b', line 4 holds '#DIV/0!'"),
        ("a;b\n1,234;2,345\n", r"separates thousands\. Save it as plain CSV"),
        ("0.5,0.5\n0.1,0.2\n", r"above the numbers\. Save it as plain CSV"),
    ],
)
def test_a_faulty_design_gets_advice_that_can_be_followed(tmp_path, text, message):
    path = tmp_path / "design.csv"
    path.write_text(text)
    with pytest.raises(gs.InputError, match=message):
        gs.sample({"a": (0, 1), "b": (0, 1)}, 2, extend=path)
