"""Inequalities on every finite space, and over ranges of parameters. Each gives a function of those."""

# ruff: noqa: B008

import sympy as sp
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure import E, Event, Kernel, Measure, ProbabilitySpace, RandomVariable, SigmaAlgebra, Var

KL, TV, HALF = bm.kl_divergence, bm.total_variation, R(1, 2)
UNIT = sp.Interval.open(0, 1)
TABLE, RANGES = [], []


def false_with(table=TABLE, **mutations):
    def enter(statement):
        table.append((statement.__name__.replace("_", " "), statement, mutations))
        return statement

    return enter


def of_two_laws(sides, needs_density=False):
    def on(P: Measure, Q: Measure):
        bm.assume(not needs_density or P << Q)
        return sides(P, Q)

    return on


def of_a_variable(sides, assumed=lambda X: True):
    def on(X: RandomVariable):
        bm.assume(assumed(X))
        return sides(X)

    return on


def of_two_variables(sides):
    def on(X: RandomVariable, Y: RandomVariable):
        return sides(X, Y)

    return on


def width(X):
    return max(X.law().atoms) - min(X.law().atoms)


def central(X, order):
    return E((X - E(X)) ** order)


def is_positive(X):
    return min(X.values) > 0


def renyi(order):
    return lambda P, Q: bm.renyi_divergence(P, Q, order)


TABLE += [
    ("Pinsker", lambda K=2: of_two_laws(lambda P, Q: (K * TV(P, Q) ** 2, KL(P, Q))), {"K": R(201, 100)}),
    (
        "Bretagnolle-Huber",
        lambda K=2: of_two_laws(lambda P, Q: (TV(P, Q) ** K, 1 - sp.exp(-KL(P, Q)))),
        {"K": R(19, 10)},
    ),
    (
        "Hellinger below total variation",
        lambda K=1: of_two_laws(lambda P, Q: (bm.hellinger(P, Q) ** 2, K * TV(P, Q))),
        {"K": R(99, 100)},
    ),
    (
        "total variation below Hellinger",
        lambda K=2: of_two_laws(lambda P, Q: (TV(P, Q) ** 2, K * bm.hellinger(P, Q) ** 2)),
        {"K": R(199, 100)},
    ),
    (
        "Hellinger below KL",
        lambda K=2: of_two_laws(lambda P, Q: (K * bm.hellinger(P, Q) ** 2, KL(P, Q))),
        {"K": R(21, 10)},
    ),
    (
        "Renyi grows with its order",
        lambda D=KL, upper=renyi(2): of_two_laws(lambda P, Q: (D(P, Q), upper(P, Q))),
        {"D": lambda P, Q: KL(Q, P), "upper": renyi(R(9, 10))},
    ),
    (
        "reverse Pinsker",
        lambda least=lambda Q: min(Q({w}) for w in Q.atoms): of_two_laws(
            lambda P, Q: (KL(P, Q), 2 * TV(P, Q) ** 2 / least(Q)), True
        ),
        {"least": lambda Q: R(1, 1000)},
    ),
    (
        "entropy below the log of the size",
        lambda K=0: of_two_laws(lambda P, Q: (P.entropy(), sp.log(len(P.atoms) - K))),
        {"K": R(1, 1000)},
    ),
    (
        "Markov",
        lambda assumed=is_positive: of_a_variable(lambda X: (bm.P(X >= 1), E(X)), assumed),
        {"assumed": lambda X: E(X) > 0},
    ),
    (
        "Chebyshev",
        lambda K=1: of_a_variable(lambda X: (bm.P(abs(X - E(X)) >= 1), K * Var(X))),
        {"K": R(99, 100)},
    ),
    (
        "Cantelli",
        lambda K=1: of_a_variable(lambda X: (bm.P(X - E(X) >= 1), Var(X) / (Var(X) + K))),
        {"K": R(21, 20)},
    ),
    (
        "Paley-Zygmund",
        lambda K=R(1, 4): of_a_variable(lambda X: (K * E(X) ** 2, bm.P(E(X) / 2 < X) * E(X**2)), is_positive),
        {"K": HALF},
    ),
    ("Popoviciu", lambda K=4: of_a_variable(lambda X: (K * Var(X), width(X) ** 2)), {"K": R(401, 100)}),
    (
        "Hoeffding's lemma",
        lambda K=8: of_a_variable(lambda X: (E((X - E(X)).map(sp.exp)), sp.exp(width(X) ** 2 / R(K)))),
        {"K": R(801, 100)},
    ),
    (
        "Pearson's skewness and kurtosis",
        lambda K=1: of_a_variable(lambda X: (central(X, 3) ** 2 + K * Var(X) ** 3, central(X, 4) * Var(X))),
        {"K": R(101, 100)},
    ),
    (
        "fourth moment by the range",
        lambda bound=lambda X: width(X) ** 2 * Var(X): of_a_variable(lambda X: (central(X, 4), bound(X))),
        {"bound": lambda X: 10**4 * Var(X) ** 2},
    ),
    (
        "third moment by the range",
        lambda K=108: of_a_variable(lambda X: (K * central(X, 3) ** 2, width(X) ** 6)),
        {"K": R(1081, 10)},
    ),
    (
        "mean near the median",
        lambda K=1: of_a_variable(lambda X: ((E(X) - X.law().quantile(HALF)) ** 2, K * Var(X))),
        {"K": R(19, 20)},
    ),
    (
        "Kantorovich",
        lambda K=4: of_a_variable(
            lambda X: (
                E(X) * E(1 / X),
                (max(X.values) + min(X.values)) ** 2 / (K * max(X.values) * min(X.values)),
            ),
            is_positive,
        ),
        {"K": R(401, 100)},
    ),
    (
        "Lyapunov",
        lambda K=3: of_a_variable(lambda X: (E(X**2) ** K, E(abs(X) ** 3) ** 2)),
        {"K": R(299, 100)},
    ),
    (
        "Cauchy-Schwarz",
        lambda square=lambda Y: E(Y**2): of_two_variables(lambda X, Y: (E(X * Y) ** 2, E(X**2) * square(Y))),
        {"square": lambda Y: 100 * E(abs(Y)) ** 2},
    ),
    (
        "Gruss",
        lambda K=4: of_two_variables(lambda X, Y: (K * bm.Cov(X, Y), width(X) * width(Y))),
        {"K": R(401, 100)},
    ),
    (
        "variance of a maximum",
        lambda K=1: of_two_variables(lambda X, Y: (Var(bm.maximum(X, Y)), K * (Var(X) + Var(Y)))),
        {"K": R(19, 20)},
    ),
]


@false_with(K=R(99, 100))
def triangle_inequality_for_total_variation(K=1):
    def sides(P: Measure, Q: Measure, M: Measure):
        return TV(P, Q), K * TV(P, M) + TV(M, Q)

    return sides


@false_with(D=KL)
def triangle_inequality_for_hellinger(D=lambda P, Q: bm.hellinger(P, Q)):
    def sides(P: Measure, Q: Measure, M: Measure):
        return D(P, Q), D(P, M) + D(M, Q)

    return sides


@false_with(power=R(11, 10))
def strong_data_processing(power=1):
    def sides(P: Measure, Q: Measure, K: Kernel):
        bm.assume(P << Q)
        dobrushin = max(TV(K(u), K(v)) for u in Q.atoms for v in Q.atoms)
        return KL(K @ P, K @ Q), dobrushin**power * KL(P, Q)

    return sides


@false_with(D=lambda P, Q: sum((P({w}) - Q({w})) ** 2 for w in set(P.atoms) | set(Q.atoms)))
def a_kernel_contracts_total_variation(D=TV):
    def sides(P: Measure, Q: Measure, K: Kernel):
        return D(K @ P, K @ Q), D(P, Q)

    return sides


@false_with(D=lambda Q, P: KL(P, Q), K=R(99, 100))
def donsker_varadhan(D=KL, K=1):
    def sides(S: ProbabilitySpace, Q: Measure, X: RandomVariable):
        return Q.integrate(X), K * D(Q, S.measure) + sp.log(E(X.map(sp.exp)))

    return sides


@false_with(K=R(99, 100))
def means_differ_by_total_variation(K=1):
    def sides(P: Measure, Q: Measure, X: RandomVariable):
        return P.integrate(X) - Q.integrate(X), K * TV(P, Q) * (max(X.values) - min(X.values))

    return sides


@false_with(f=lambda X: X**3)
def conditional_jensen(f=lambda X: X**4):
    def sides(X: RandomVariable, G: SigmaAlgebra):
        return f(E(X, given=G)), E(f(X), given=G)

    return sides


@false_with(mean=lambda V: V)
def conditioning_lowers_the_variance(mean=E):
    def sides(X: RandomVariable, G: SigmaAlgebra):
        return mean(Var(X, given=G)), Var(X)

    return sides


@false_with(loss=abs)
def the_conditional_mean_predicts_best(loss=lambda Z: Z**2):
    def sides(X: RandomVariable, Y: RandomVariable):
        return E(loss(X - E(X, given=Y))), E(loss(X - Y))

    return sides


@false_with(K=R(249, 1000))
def covariance_of_two_events(K=R(1, 4)):
    def sides(A: Event, B: Event):
        return abs(bm.P(A & B) - bm.P(A) * bm.P(B)), K

    return sides


@false_with(K=R(199, 100))
def chung_erdos(K=2):
    def sides(A: Event, B: Event):
        total = bm.P(A) + bm.P(B)
        return total**2, bm.P(A | B) * (total + K * bm.P(A & B))

    return sides


@false_with(RANGES, K=R(5, 2))
def hoeffding_for_a_binomial_law(K=2):
    def sides(n, k, p):
        bm.assume(n * p <= k <= n)
        return bm.Binomial(n, p)(sp.Interval(k, n)), sp.exp(-K * n * (k / n - p) ** 2)

    return sides, {"n": sp.Range(1, 25), "k": sp.Range(1, 25), "p": UNIT}


@false_with(RANGES, shift=1)
def mean_of_a_reciprocal(shift=0):
    def sides(n, p):
        return bm.Binomial(n, p).integrate(lambda j: 1 / (j + 1)), 1 / ((n + 1 + shift) * p)

    return sides, {"n": sp.Range(1, 15), "p": UNIT}


@false_with(RANGES, on=sp.Interval(1, 30))
def an_expected_success_sharpens_a_beta_prior(on=sp.Interval.Lopen(0, 1)):
    def sides(a, ratio):
        return bm.Beta(a + 1, ratio * a).variance(), bm.Beta(a, ratio * a).variance()

    return sides, {"a": sp.Interval.open(0, sp.oo), "ratio": on}


@false_with(RANGES, K=R(199, 100))
def mean_deviation_of_a_binomial_law(K=2):
    def sides(n, p):
        return 2 * bm.Binomial(n, p).integrate(lambda j: abs(j - n * p)) ** 2, K * n * p * (1 - p)

    return sides, {"n": sp.Range(1, 10), "p": UNIT}


@false_with(RANGES, K=R(99, 100))
def poisson_approximation_of_a_coin(K=1):
    def sides(p):
        return TV(bm.Bernoulli(p), bm.Poisson(p)), K * p**2

    return sides, {"p": UNIT}
