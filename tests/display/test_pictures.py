"""Pictures hold the right numbers, in a window that holds the mass."""

import subprocess
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm

matplotlib.use("Agg")
HALF = sp.S.Half


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def tosses(prior):
    return bm.Model(prior, lambda theta: bm.Binomial(10, theta))


def dice():
    return bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** 2).coordinates


def square():
    return bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates


def line(ax, name):
    return next(each for each in ax.lines if each.get_label().startswith(name)).get_data()


def legend(ax):
    return [entry.get_text() for entry in ax.get_legend().get_texts()]


def test_a_density_is_its_curve():
    x, y = bm.plot(bm.Beta(9, 6)).lines[0].get_data()
    assert np.allclose(y, stats.beta(9, 6).pdf(x))


def test_atoms_are_stems_at_their_masses():
    k, mass = bm.plot(bm.Poisson(3)).lines[0].get_data()
    assert np.allclose(mass, stats.poisson(3).pmf(k))
    assert mass.sum() > 0.99


def test_a_mass_and_a_density_have_separate_scales():
    ax = bm.plot(bm.Dirac(0) / 4 + 3 * bm.Normal(1, 1) / 4)
    (_, twin), (x, y) = ax.figure.axes, ax.lines[0].get_data()
    assert np.allclose(y, 0.75 * stats.norm(1, 1).pdf(x))
    assert np.allclose(twin.lines[0].get_xydata(), [[0, 0.25]])


def test_the_cantor_function_is_flat_on_the_middle_third():
    x, y = bm.plot(bm.Cantor()).lines[0].get_data()
    assert np.allclose(y[(x > 0.34) & (x < 0.66)], 0.5)


@pytest.mark.parametrize(
    ("make", "inner", "outer"),
    [
        (
            lambda: bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 0.1)).posterior(1000.0),
            (999.8, 1000.2),
            (999, 1001),
        ),
        (lambda: bm.Cauchy(0, 1), (-5, 5), (-30, 30)),
        (lambda: 99 * bm.Normal(0, 1) + bm.Normal(50, 1), (-2, 52), (-10, 60)),
        (lambda: bm.Binomial(100_000, 0.3), (29_700, 30_300), (29_000, 31_000)),
        (lambda: stats.gumbel_r(1e6, 0.01), (1e6 - 0.01, 1e6 + 0.03), (1e6 - 1, 1e6 + 1)),
        (lambda: bm.Lebesgue(sp.Interval(100, sp.oo)), (100, 101), (90, 120)),
    ],
)
def test_the_window_finds_the_mass(make, inner, outer):
    low, high = bm.plot(make()).get_xlim()
    assert outer[0] < low < inner[0]
    assert inner[1] < high < outer[1]


def test_a_pole_is_cut_off_and_a_narrow_peak_is_not():
    assert bm.plot(bm.Beta(HALF, HALF)).get_ylim()[1] < 6
    assert bm.plot(bm.Uniform(0, 1) + bm.Normal(5, 0.001)).get_ylim()[1] > 398


def test_contours_hold_the_shares_that_the_legend_states():
    ax = bm.plot(bm.Normal(0, 1) ** 2)
    radii = [np.hypot(*path.vertices.T).mean() for path in ax.collections[-1].get_paths()]
    assert np.allclose(stats.chi(2).cdf(radii), [0.95, 0.8, 0.5], atol=0.02)


def test_an_update_is_drawn_on_the_axes_given_and_nowhere_else():
    figure, (left, right) = plt.subplots(1, 2)
    assert bm.plot(tosses(bm.Beta(2, 3)), 7, ax=right) is right
    assert not left.has_data()
    assert plt.get_fignums() == [figure.number]
    peaks = [x[np.argmax(y)] for x, y in (line(right, name) for name in ("prior", "likelihood", "posterior"))]
    assert np.allclose(peaks, [1 / 3, 0.7, 8 / 13], atol=0.01)
    assert bm.plot(bm.Poisson(3), left) is left


def test_the_likelihood_is_taken_at_exact_atoms():
    third = sp.Rational(1, 3)
    model = bm.Model(bm.Finite([third, 2 * third]), {third: bm.Bernoulli(third), 2 * third: bm.Dirac(1)})
    _, height = line(bm.plot(model, 1), "likelihood")
    assert np.isclose(height[1] / height[0], 3)


def test_the_evidence_has_its_null_sets_marked():
    ax = bm.plot(bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta)))
    x, m = line(ax, "m(x)")
    inside = (x > 0) & (x < 1)
    assert np.allclose(m[inside], -np.log(x[inside]))
    assert legend(ax)[1:] == ["C₀ = (-∞, 0) ∪ [1, ∞)", "C∞ = {0}"]
    assert len(ax.patches) == 2


def test_the_evidence_of_an_improper_prior_is_infinite_at_some_atoms():
    haldane = bm.Lebesgue(sp.Interval.open(0, 1)).weight(lambda t: 1 / (t * (1 - t)))
    k, m = line(bm.plot(tosses(haldane)), "m(x)")
    assert list(k) == list(range(1, 10))
    assert np.allclose(m, 10 / (k * (10 - k)))


def test_a_kernel_is_drawn_where_it_is_defined_or_where_asked():
    assert legend(bm.plot(bm.Kernel(bm.Bernoulli))) == [f"p = 0.{k}" for k in (1, 3, 5, 7, 9)]
    assert legend(bm.plot(lambda theta: stats.norm(theta, 1), at=[7, 9])) == ["θ = 7", "θ = 9"]


def test_a_partition_marks_each_outcome_by_its_atom():
    X, Y = dice()
    ax = bm.plot(bm.sigma(X + Y))
    assert len(ax.texts) == 36
    assert all(text.get_text() == "ABCDEFGHIJK"[sum(text.get_position())] for text in ax.texts)


def test_a_filtration_refines_row_by_row():
    coins = bm.ProbabilitySpace(bm.Finite(["H", "T"]) ** 3).coordinates
    W = bm.joint(W=bm.Uniform(0, 1)).W
    for F in (bm.Filtration.natural([0, *coins]), bm.Filtration([bm.sigma(2**n * W // 1) for n in range(4)])):
        assert [len(row.get_paths()) for row in bm.plot(F).collections] == [1, 2, 4, 8]


def test_a_conditional_expectation_is_drawn_over_its_variable_with_the_same_area():
    X, Y = dice()
    ax = bm.plot(bm.E(X, given=X + Y))
    assert np.isclose(sum(bar.get_width() * bar.get_height() for bar in ax.patches), 3.5)
    assert np.isclose(sum((b[0] - a[0]) * a[1] for a, b in ax.collections[0].get_segments()), 3.5)


def test_a_regression_function_is_drawn_through_draws():
    U, V = square()
    m, mean = line(bm.plot(bm.E(U, given=bm.maximum(U, V))), "E[")
    assert np.allclose(mean, 0.75 * m)


@pytest.mark.parametrize(
    "make",
    [
        lambda: [bm.Finite({r"$\nonsense{$": 1, "_b": 2})],
        lambda: [bm.Finite({r"$\nonsense{$": HALF, "_b": HALF}) * bm.Bernoulli(HALF)],
        lambda: [bm.Kernel({r"$\nonsense{$": bm.Poisson(1), "b": bm.Normal(0, 1)})],
        lambda: [0 * bm.Normal(0, 1)],
        lambda: [bm.Dirac(3)],
        lambda: [bm.Uniform(0, 1) ** 2],
        lambda: [bm.Uniform(0, 1).pushforward(lambda u: (u, u**2))],
        lambda: [bm.Poisson(2) * bm.Binomial(4, HALF)],
        lambda: [bm.Model(bm.Normal(0, 1) ** 2, lambda a, b: bm.Normal(a + b, 1)), 1],
        lambda: [bm.Model(bm.Lebesgue(), lambda t: bm.Normal(t, 1) ** 9), range(9)],
        lambda: [bm.Model(bm.Poisson(8), lambda n: bm.Binomial(n, HALF)), 7],
        lambda: [bm.Model(bm.Normal(1, 1), lambda t: bm.Dirac(t**2)), 4],
        lambda: [tosses(bm.Dirac(HALF) / 2 + bm.Uniform(0, 1) / 2), 8],
        lambda: [bm.sigma(bm.maximum(*square()))],
        lambda: [sum(square())],
        lambda: [bm.E((many := bm.joint(X=bm.Finite([1, 2, 3]) ** 30).X)[0], given=sum(many))],
        lambda: [bm.vector(*dice())],
        lambda: [sum(dice()) > 7],
        lambda: [bm.joint(X=bm.Finite(["a", "b"])).X],
    ],
)
def test_the_picture_renders(make):
    ax = bm.plot(*make())
    ax.figure.canvas.draw()
    assert ax.get_title() or ax.has_data()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (lambda: [bm.Beta(sp.Symbol("a"), 2)], bm.MeasureError, "numbers for a"),
        (lambda: [bm.Normal(0, 1) ** 3], bm.LimitError, "marginal"),
        (lambda: [bm.Lebesgue() ** 2], bm.LimitError, "Restrict"),
        (lambda: [tosses(bm.Beta(2, 3)), 11], bm.NullSetError, "C₀"),
        (lambda: [bm.Beta(2, 3), 7], TypeError, "Only a model"),
        (lambda: ["text"], TypeError, "not str"),
    ],
)
def test_a_refusal_says_why_and_leaves_no_figure(arguments, error, words):
    with pytest.raises(error, match=words):
        bm.plot(*arguments())
    assert not plt.get_fignums()


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        bm.plot(bm.Beta(2, 3))


def test_importing_the_library_loads_no_optional_module():
    code = "import sys, bayesmeasure; bayesmeasure.plot; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "bayesmeasure.display" in loaded.split()
    assert not {"matplotlib", "pandas", "scipy.stats", "sympy.stats"} & set(loaded.split())


def test_a_pole_neither_flattens_a_graph_nor_is_joined_up():
    ax = bm.plot(1 / bm.joint(X=bm.Uniform(-1, 2)).X)
    x, y = ax.lines[0].get_data()
    assert max(map(abs, ax.get_ylim())) < 30
    assert np.isnan(y[np.abs(x) < 0.01]).any()


def test_of_a_great_many_stems_the_tallest_is_drawn():
    weights = np.ones(50_000)
    weights[12_345] = 3
    k, mass = bm.plot(bm.Finite(range(50_000), weights)).lines[0].get_data()
    assert len(k) < 3000
    assert (k[mass.argmax()], mass.max()) == pytest.approx((12_345, 3))


def test_a_name_that_starts_with_an_underscore_is_in_the_legend():
    S = bm.ProbabilitySpace(bm.Finite(range(4)))
    X = S.variable(lambda w: w, "_X")
    assert " _X" in legend(bm.plot(bm.E(X, given=X % 2)))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: bm.plot(bm.joint(X=bm.Finite(["a", "b"]), Y=bm.Normal(0, 1)).Y), bm.MeasureError),
        (lambda: bm.plot(bm.Finite(["a", "b"]) * bm.Normal(0, 1)), bm.MeasureError),
        (lambda: bm.plot(bm.Finite([1, 10**400])), bm.LimitError),
        (lambda: bm.plot(bm.Normal(0, 1), ax=plt.subplots(1, 2)[1]), TypeError),
    ],
)
def test_what_cannot_be_drawn_is_refused_in_words(call, error):
    with pytest.raises(error, match=r"picture|Axes"):
        call()


def test_an_improper_prior_does_not_squash_the_posterior():
    ax = bm.plot(bm.Model(bm.Lebesgue(), lambda t: bm.Normal(t, 1000)), 0)
    assert ax.get_ylim()[1] < 2 * stats.norm.pdf(0, scale=1000)


def test_a_title_names_a_kernel_whose_formula_is_too_long():
    def contaminated(t):
        return sum(bm.Normal(k * t, k) for k in range(1, 7)) / 6

    assert bm.plot(bm.Kernel(contaminated), at=[1, 2]).get_title() == "contaminated at 2 of its points"
