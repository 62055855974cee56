"""Each operation on a finite space, against a brute-force reading of its definition.

Here a σ-algebra is the set of all its events, and a claim about all events is tried on all of them.
"""

from fractions import Fraction
from itertools import chain, combinations, pairwise, product
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeasure as bm

many = settings(max_examples=60)


class World(NamedTuple):
    weights: list
    columns: list
    space: bm.ProbabilitySpace
    variables: list

    @property
    def omega(self):
        return frozenset(range(len(self.weights)))

    def chance(self, A):
        return sum(self.weights[w] for w in A)

    def integral(self, values, A):
        return sum(self.weights[w] * values[w] for w in A)

    def closure(self, sets):
        events = {self.omega, *map(frozenset, sets)}
        while (more := {self.omega - A for A in events} | {A | B for A in events for B in events}) - events:
            events |= more
        return events

    def generated(self, *columns):
        return self.closure({w for w in self.omega if c[w] == v} for c in columns for v in c)


@st.composite
def worlds(draw, count=3):
    counts = draw(st.lists(st.sampled_from([0, 1, 1, 2]), min_size=1, max_size=5).filter(any))
    weights = [Fraction(k, sum(counts)) for k in counts]
    column = st.lists(st.integers(-1, 1), min_size=len(counts), max_size=len(counts))
    columns = [draw(column) for _ in range(count)]
    S = bm.ProbabilitySpace(bm.Finite(range(len(counts)), weights))
    return World(weights, columns, S, [S.variable(c) for c in columns])


def subsets(items):
    return map(frozenset, chain.from_iterable(combinations(items, k) for k in range(len(items) + 1)))


def events_of(G):
    return {frozenset().union(*atoms) for atoms in subsets([A.outcomes for A in G.atoms])}


def values(X):
    return [Fraction(str(v)) for v in X.values]


@many
@given(worlds())
def test_the_lattice_of_sigma_algebras(world):
    (x, y, _), (X, Y, _) = world.columns, world.variables
    g, h, G, H = world.generated(x), world.generated(y), bm.sigma(X), bm.sigma(Y)
    assert events_of(G) == g
    assert events_of(G | H) == world.closure(g | h)
    assert events_of(G & H) == g & h
    assert (bool(G <= H), G == H, bool(X.is_measurable(H))) == (g <= h, g == h, g <= h)
    assert {A for A in subsets(world.omega) if world.space.event(A) in G} == g
    null = [A for A in subsets(world.omega) if world.chance(A) == 0]
    assert events_of(G.completion()) == world.closure([*g, *null])
    if g <= h:
        assert [X.as_function_of(Y)(v) for v in y] == x
    else:
        a, b = X.is_measurable(H).witness
        assert (y[a] == y[b], x[a] == x[b]) == (True, False)


@many
@given(worlds())
def test_conditional_expectation_and_variance_meet_their_definitions(world):
    (x, y, z), (X, Y, Z) = world.columns, world.variables
    g, h = world.generated(y), values(bm.E(X, given=Y, on_null=7))
    variance, squares = values(bm.Var(X, given=Y)), [(a - b) ** 2 for a, b in zip(x, h, strict=True)]
    assert world.generated(h, variance) <= g
    for C in g:
        assert world.integral(h, C) == world.integral(x, C)
        assert world.integral(variance, C) == world.integral(squares, C)
        if world.chance(C):
            assert bm.E(X, given=world.space.event(C)) == world.integral(x, C) / world.chance(C)
        else:
            assert all(h[w] == 7 for w in C)
            with pytest.raises(bm.NullSetError):
                bm.E(X, given=world.space.event(C))
    verdict = bm.is_version(Z, X, given=Y)
    assert bool(verdict.steps["measurable"]) == (world.generated(z) <= g)
    assert bool(verdict.steps["integrals"]) == all(world.integral(z, C) == world.integral(x, C) for C in g)
    if not verdict.steps["integrals"]:
        assert world.integral(z, verdict.witness.outcomes) != world.integral(x, verdict.witness.outcomes)
    assert bool(X.equals(Z)) == (world.chance(w for w in world.omega if x[w] != z[w]) == 0)


@many
@given(worlds())
def test_independence_is_the_product_rule(world):
    (x, y, z), (X, Y, Z), p = world.columns, world.variables, world.chance
    pairs = list(product(world.generated(x), world.generated(y)))

    def independent_on(C):
        return all(p(A & B & C) * p(C) == p(A & C) * p(B & C) for A, B in pairs)

    atoms = [frozenset(w for w in world.omega if z[w] == v) for v in set(z)]
    verdict = bm.independent(X, Y)
    assert bool(verdict) == independent_on(world.omega)
    assert bool(bm.independent(X, Y, given=Z)) == all(map(independent_on, atoms))
    if p(atoms[0]):
        assert bool(bm.independent(X, Y, given=world.space.event(atoms[0]))) == independent_on(atoms[0])
    if not verdict:
        A, B = (event.outcomes for event in verdict.witness)
        assert p(A & B) != p(A) * p(B)


@many
@given(worlds())
def test_regular_conditionals_meet_their_three_conditions(world):
    (x, y, _), (X, Y, Z) = world.columns, world.variables
    K, g = X.law(given=bm.sigma(Z)), world.generated(y)
    chances = {v: [Fraction(str(K(w)({v}))) for w in sorted(world.omega)] for v in set(x)}
    steps = bm.is_regular_conditional(K, X, given=bm.sigma(Y)).steps
    assert bool(steps["measurable"]) == (world.generated(*chances.values()) <= g)
    assert bool(steps["integrals"]) == all(
        world.integral(k, C) == world.chance(w for w in C if x[w] == v) for v, k in chances.items() for C in g
    )
    assert steps["probability"].status == "proved"
    assert bm.is_regular_conditional(X.law(given=Y), X, given=Y).status == "proved"
    assert bm.is_regular_conditional(world.space.regular_conditional(Z), given=bm.sigma(Z)).status == "proved"


@many
@given(worlds())
def test_martingales_and_the_doob_decomposition(world):
    xs, Xs = world.columns, world.variables
    F, f = bm.Filtration.natural(Xs), [world.generated(*xs[: n + 1]) for n in range(3)]

    def drifts(process):
        steps = zip(pairwise(process), f, strict=False)
        return [world.integral(b, C) - world.integral(a, C) for (a, b), events in steps for C in events]

    assert bool(bm.is_martingale(Xs, F)) == (not any(drifts(xs)))
    assert bool(bm.is_submartingale(Xs, F)) == (min(drifts(xs)) >= 0)
    assert bool(bm.is_supermartingale(Xs, F)) == (max(drifts(xs)) <= 0)
    ms, bs = ([values(X) for X in part] for part in bm.doob_decomposition(Xs, F))
    assert not any(drifts(ms))
    assert all(world.generated(bs[n + 1]) <= f[n] for n in range(2))
    assert all(ms[n][w] + bs[n][w] == xs[n][w] for n in range(3) for w in world.omega)


@many
@given(worlds(4))
def test_stopping_times(world):
    (*xs, t), (*Xs, T) = world.columns, world.variables
    F, f = bm.Filtration.natural(Xs), [world.generated(*xs[: n + 1]) for n in range(3)]

    def until(time, n):
        return frozenset(w for w in world.omega if time[w] <= n)

    assert bool(bm.is_stopping_time(T + 1, F)) == all(until(t, n - 1) in f[n] for n in range(3))
    hit = bm.hitting_time(Xs, {1})
    times = [next((n for n in range(3) if xs[n][w] == 1), 2) for w in sorted(world.omega)]
    assert values(hit) == times
    assert events_of(F.at(hit)) == {
        A for A in subsets(world.omega) if all(A & until(times, n) in f[n] for n in range(3))
    }
    for n, M in enumerate(bm.stopped(Xs, hit)):
        assert values(M) == [xs[min(n, time)][w] for w, time in enumerate(times)]


@many
@given(worlds(), st.sampled_from([1e-12, 0.1, 1e9]), st.sampled_from([0, 1e3, 1e9]))
def test_float_verdicts_agree_with_exact_ones_at_any_origin_and_unit(world, unit, origin):
    S = bm.ProbabilitySpace(bm.Finite(sorted(world.omega), list(map(float, world.weights))))
    Xs = [(S.variable(column) + origin) * unit for column in world.columns]
    in_floats = {"proved": "checked", "refuted": "refuted"}
    for check in (bm.is_martingale, bm.is_submartingale):
        assert check(Xs).status == in_floats[check(world.variables).status]
    assert bm.is_martingale(bm.doob_decomposition(Xs)[0], bm.Filtration.natural(Xs)).status == "checked"
    assert bm.independent(*Xs).status == in_floats[bm.independent(*world.variables).status]
    assert bm.E(bm.E(Xs[0], given=Xs[1:]), given=Xs[1]).equals(bm.E(Xs[0], given=Xs[1])).status == "checked"


def test_a_mean_that_is_zero_is_not_told_from_zero_by_its_rounding():
    S = bm.joint(X=bm.DiscreteUniform(1, 6), Y=bm.DiscreteUniform(1, 6))
    W = (S.X > 3).indicator * (S.Y - 3.5)
    assert bm.E(W) == 0
    assert bm.E(W, given=S.X).equals(bm.E(W)).status == "checked"
