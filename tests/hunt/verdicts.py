"""Claims that are true by a theorem, and mutants of them that fail with positive probability.

The truth of each comes from the books or from counting in fractions, never from the library.
"""

from collections import defaultdict
from fractions import Fraction as F
from itertools import product

from .drawing import exactly
from .judging import Case

#: A sum over symbolic data, and the ways to index it.
_SUMS = ("sp.Sum({}, (n0, 0, N - 1))", "Y[n0]"), ("sp.Sum({}, (n1, 1, N))", "Y[n1 - 1]")


def _slip(rng, true):
    """What a mutant adds to a formula."""
    return "" if true else rng.choice([" + 1", " + R(1, 7)", " + R(1, 1000)", " + R(1, 10**6)"])


def _conjugate(rng):
    """A prior, a kernel, and the posterior in terms of the size {n}, the sum {s} and a slip {e}."""
    a, b, c = (rng.choice(["1", "2", "3", "R(5, 2)", "20"]) for _ in range(3))
    precision = f"(R(1)/{b} + {{n}}/({c}*R(1)))"
    return rng.choice(
        [
            (f"Beta({a}, {b})", "Bernoulli(t)", f"Beta({a} + {{s}}{{e}}, {b} + {{n}} - {{s}})"),
            (f"Beta({a}, {b})", "Geometric(t)", f"Beta({a} + {{n}}{{e}}, {b} + {{s}} - {{n}})"),
            (f"Gamma({a}, rate={b})", "Poisson(t)", f"Gamma({a} + {{s}}, rate={b} + {{n}}{{e}})"),
            (f"Gamma({a}, rate={b})", "Exponential(t)", f"Gamma({a} + {{n}}{{e}}, rate={b} + {{s}})"),
            (
                f"Normal({a}, var={b})",
                f"Normal(t, var={c})",
                f"Normal((R({a})/{b} + {{s}}/({c}*R(1)))/{precision}{{e}}, var=1/{precision})",
            ),
        ]
    )


def textbook_posterior(rng):
    true = rng.random() < 0.5
    prior, kernel, answer = _conjugate(rng)
    total, datum = rng.choice(_SUMS)
    squared = not true and "Bernoulli" not in kernel and rng.random() < 0.3
    answer = answer.format(n="N", s=total.format(datum + "**2" * squared), e=_slip(rng, true or squared))
    source = f"equal(Model({prior}, lambda t: {kernel}**N).posterior(Y), {answer})"
    return Case("verdict: equal", source, true)


def identity(rng):
    true = rng.random() < 0.5
    total, datum = rng.choice(_SUMS)
    k, s, squares = rng.randint(2, 5), total.format(datum), total.format(f"{datum}**2")
    left, right = rng.choice(
        [
            (total.format(f"({datum} - a0)**2"), f"{squares} - 2*a0*{s} + N*a0**2"),
            (f"kl_divergence(Normal(a0, 1), Normal(0, {k}))", f"log({k}) + (a0**2-{k * k - 1})/{2 * k * k}"),
            ("kl_divergence(Poisson(a0), Poisson(a1))", "a0*log(a0/a1) + a1 - a0"),
            ("kl_divergence(Exponential(a0), Exponential(a1))", "log(a0/a1) + a1/a0 - 1"),
            ("kl_divergence(Bernoulli(a0), Bernoulli(a1))", "a0*log(a0/a1) + (1-a0)*log((1-a0)/(1-a1))"),
            (f"Gamma(a0, rate=a1).moment({k})", f"sp.rf(a0, {k})/a1**{k}"),
            ("Beta(a0, a1).variance()", "a0*a1/((a0 + a1)**2*(a0 + a1 + 1))"),
            (f"Binomial(N, a0).integrate(lambda x: {k}**x)", f"(1 + {k - 1}*a0)**N"),
            (f"sqrt(a0**2 - {2 * k}*a0 + {k * k})", f"abs(a0 - {k})"),
            (f"Max(a0, {k}) + Min(a0, {k})", f"a0 + {k}"),
            (f"log({k} - a0) + log({k} + a0)", f"log({k * k} - a0**2)"),
            (f"kl_divergence(Cauchy(0, 1), Cauchy({k}, 1))", f"log(1 + R({k * k}, 4))"),
        ]
    )  # fmt: skip
    right += _slip(rng, true)
    if rng.random() < 0.3 and "kl_" not in left:
        left, right = f"Normal({left}, 1)", f"Normal({right}, 1)"
    return Case("verdict: equal", f"equal({left}, {right})", true)


def candidate(rng):
    true = rng.random() < 0.5
    prior, kernel, answer = _conjugate(rng)
    n = rng.choice([2, 3, 8, 12])
    # Each of these sets of data has positive probability under every model.
    where = rng.choice(["x[0] > x[1]", "x[-1] >= max(x)", "sum(x) >= 2", "min(x) >= 1"])
    slip = "" if true else rng.choice([_slip(rng, true), f" + (1 if {where} else 0)"])
    answer = answer.format(n=n, s="sum(x)", e=slip)
    return Case(
        "verdict: bayes", f"theorems.bayes(Model({prior}, lambda t: {kernel}**{n}), lambda x: {answer})", true
    )


def sufficiency(rng):
    true = rng.random() < 0.5
    prior, kernel, _ = _conjugate(rng)
    n, T = rng.choice([3, 4, 6, 15, "N"]), "sum"
    if rng.random() < 0.25:
        prior, kernel, T = "Pareto(3, R(1, 100))", "Uniform(0, t)", "max"
    good = [f"{T}(x)", f"3*{T}(x) - 1", f"({T}(x), x[0])", f"{T}(x)**3", "tuple(sorted(x))", f"{T}(x)/len(x)"]
    bad = [f"{T}(x[1:])", f"{T}(x[:2])", f"{T}(x) + x[0]", "min(x)", "(x[0], x[-1])", f"{T}(x) > 1"]
    if T == "sum" and "Bernoulli" in kernel:
        bad.remove("sum(x) + x[0]")  # of few tosses it may tell the sum
    statistic = rng.choice(good if true else bad)
    source = f"is_sufficient(lambda x: {statistic}, Model({prior}, lambda t: {kernel}**{n}))"
    return Case("verdict: sufficiency", source, true)


class _Space:
    """A finite space in fractions, with source text for it as S."""

    def __init__(self, rng):
        self.rng, self.size = rng, rng.randint(3, 7)
        counts = [1] + [rng.choice([0, 1, 1, 2, 3]) for _ in range(self.size - 1)]
        if rng.random() < 0.5:  # a product, on which the two digits of an outcome are independent
            counts, self.size = (
                [a * b for a, b in product([1, rng.randint(1, 3)], [1, 2, rng.randint(0, 3)])],
                6,
            )
        self.weights, self.floats = [F(c, sum(counts)) for c in counts], rng.random() < 0.3

    def number(self, value):
        return repr(float(value)) if self.floats else exactly(value)

    def values(self, most=3):
        return [F(self.rng.randint(0, most)) for _ in range(self.size)]

    def variable(self, values):
        return f"S.variable([{', '.join(map(self.number, values))}])"

    def given(self, X, Y):
        """E[X|Y], with 0 on null atoms."""
        mass, total = defaultdict(F), defaultdict(F)
        for w, x, y in zip(self.weights, X, Y, strict=True):
            mass[y], total[y] = mass[y] + w, total[y] + w * x
        return [total[y] / mass[y] if mass[y] else F(0) for y in Y]

    def same(self, X, Y):
        return all(x == y for w, x, y in zip(self.weights, X, Y, strict=True) if w)

    def case(self, kind, claim, truth):
        weights = ", ".join(map(self.number, self.weights))
        space = f"ProbabilitySpace(Finite(range({self.size}), [{weights}]))"
        return Case(f"verdict: {kind}", f"(lambda S: {claim})({space})", truth)


def on_a_finite_space(rng):
    true = rng.random() < 0.5
    S = _Space(rng)
    X, Y, Z = S.values(9), S.values(2), S.values(1)
    if S.size == 6 and true:
        X, Y, Z = ([F(f(k)) for k in range(6)] for f in (lambda k: k % 3, lambda k: k // 3, lambda k: 0))
    x, y, z = map(S.variable, (X, Y, Z))
    h, slip = S.given(X, Y), F(0 if true else 1, rng.choice([1, 1000, 10**6]))
    moved = [value + slip * (key == Y[-1]) for value, key in zip(h, Y, strict=True)]
    start = S.given(X, [0] * S.size)
    independent = all(S.same(S.given(A := [v == a for v in X], Y), S.given(A, [0] * S.size)) for a in set(X))
    products = [a * b for a, b in zip(X, Z, strict=True)]
    taken_out = [a * b for a, b in zip(h, Z, strict=True)]
    filtration = f"Filtration([S.trivial, sigma({y}), S.sigma_algebra])"
    steps, G = f"[{S.variable(start)}, {S.variable(moved)}, {x}]", f"sigma({y})"
    return S.case(
        *rng.choice(
            [
                ("independent", f"independent({x}, {y})", independent),
                ("is_version", f"is_version({S.variable(moved)}, {x}, given=sigma({y}))", S.same(moved, h)),
                ("martingale", f"is_martingale({steps}, {filtration})", S.same(moved, h)),
                ("theorems", f"theorems.tower({x}, {G}, sigma({z}))", S.same(S.given(h, Z), S.given(X, Z))),
                ("theorems", f"theorems.take_out({x}, {z}, {G})", S.same(S.given(products, Y), taken_out)),
                ("theorems", f"theorems.jensen(lambda t: t**2, {x}, sigma({y}))", True),
                ("theorems", f"theorems.jensen(lambda t: -t**2, {x}, sigma({y}))", S.same(X, h)),
                ("theorems", f"theorems.total_variance({x}, sigma({y}))", True),
            ]
        )
    )  # fmt: skip


def on_a_continuous_space(rng):
    true = rng.random() < 0.5
    e, k = _slip(rng, true), rng.randint(1, 4)
    law, mean, variance = rng.choice(
        [("Normal(1, 2)", 1, 4), ("Exponential(1)", 1, 1), ("Uniform(0, 6)", 3, 3), ("Poisson(2)", 2, 2)]
    )
    walk = f"[0*U, (U - {mean})**2 - {variance}, (U + V - {2 * mean})**2 - ({2 * variance}{e})]"
    kind, law, claim = rng.choice(
        [
            ("independent", "Normal(0, 1)", f"independent(U + {k}*V, ({k}{e})*U - V)"),
            ("independent", f"Gamma({k}, rate=1)", f"independent(U + (1{e})*V, U/(U + V))"),
            ("independent", law, f"independent(U > {mean}, V + (0{e})*U)"),
            ("is_version", law, f"is_version((U + V)/(2{e}), U, given=sigma(U + V))"),
            ("is_version", law, f"is_version(U*({mean}{e}) + {k}, U*V + {k}, given=sigma(U))"),
            ("martingale", law, f"is_martingale({walk}, Filtration([sigma(0*U), sigma(U), sigma(U, V)]))"),
        ]
    )
    return Case(f"verdict: {kind}", f"(lambda U, V: {claim})(*ProbabilitySpace({law}**2).coordinates)", true)


def limit_theorem(rng):
    true = rng.random() < 0.5
    k, c = rng.choice([1, 2, 50, 10**5]), rng.choice(["1", "3", "R(1, 1000)"])
    # The mass of each sequence escapes to a point unless its height grows more slowly than n.
    height = rng.choice(["1", "sqrt(n)"]) if true else "n"
    shape = rng.choice([f"indicator(x < R({k})/n)", f"exp(-n*x/{k})", "x**n", f"1/(1 + (n*x/{k})**2)"])
    source = f"theorems.dominated_convergence(lambda n, x: x + {c}*{height}*{shape}, Uniform(0, 1))"
    return Case("verdict: theorems", source, true)


def over_a_range(rng):
    true = rng.random() < 0.5
    k = rng.randint(1, 4)
    left, right = rng.choice(
        [
            (f"Gamma(p, rate={k}).variance()", f"p/{k * k}"),
            (f"Normal(0, p).cdf({k}*p)", f"(1 + math.erf({k}/math.sqrt(2)))/2"),
            (f"kl_divergence(Exponential(p), Exponential({k}))", f"log(p) - log({k}) + {k}/p - 1"),
            ("kl_divergence(Cauchy(0, 1), Cauchy(p, 1))", "log(1 + p**2/4)"),
            (f"Poisson(float(p)).integrate(lambda x: {k}**x)", f"math.exp({k - 1}*p)"),
            (f"sin({k}*p)**2", f"1 - cos({k}*p)**2"),
        ]
    )
    slip = "" if true else rng.choice([_slip(rng, true), " + (1 if p == 3 else 0)"])
    claim = rng.choice(["{} == {}", "{} >= {}", "not {} < {}", "equal({}, {})"]).format(left, right + slip)
    return Case(
        "verdict: for_all", f"for_all(lambda p: {claim}, p=sp.FiniteSet(R(1, 3), 1, R(7, 4), 3))", true
    )


#: Lemmas on two random variables, each with a mutant that fails on at most three points.
_LEMMAS = [
    ("Cov(X, Y)**2 <= Var(X)*Var(Y)", "Cov(X, Y)**2 < Var(X)*Var(Y)"),
    ("Var(X + Y) == Var(X) + Var(Y) + 2*Cov(X, Y)", "Var(X + Y) == Var(X) + Var(Y) + Cov(X, Y)"),
    ("sqrt(Var(X + Y)) <= sqrt(Var(X)) + sqrt(Var(Y))", "sqrt(Var(X + Y)) == sqrt(Var(X)) + sqrt(Var(Y))"),
    ("math.sqrt(Var(X - Y)) <= math.sqrt(Var(X)) + math.sqrt(Var(Y))", "math.sqrt(Var(X - Y)) <= Var(X)"),
    ("log(E(X.map(exp))) >= E(X)", "log(E(X.map(exp))) <= E(X)"),
    ("E(E(X, given=Y)*Y) == E(X*Y)", "E(E(X, given=Y)*X) == E(X*X)"),
    ("E(X*0.1) + E(Y*0.2) == E(0.1*X + 0.2*Y)", "E(X*0.1)*E(Y) == E(0.1*X*Y)"),
]  # fmt: skip


def on_all_small_spaces(rng):
    true = rng.random() < 0.5
    claim = f"lambda X, Y: {rng.choice(_LEMMAS)[not true]}"
    annotated = "setattr(f, '__annotations__', {'X': RandomVariable, 'Y': RandomVariable})"
    search = f"falsify(f, max_points=2, rng={rng.randrange(100)})"
    return Case("verdict: falsify", f"(lambda f: {annotated} or {search})({claim})", true)


QUESTIONS = [
    textbook_posterior,
    identity,
    candidate,
    sufficiency,
    on_a_finite_space,
    on_a_continuous_space,
    limit_theorem,
    over_a_range,
    on_all_small_spaces,
]
