"""Two tables compared point by point. With p = μ({x}) and q = ν({x}), dμ/dν = p/q wherever q > 0."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.regions import facts_of, split_logs
from bayesmeasure.symbolic import exact, power
from bayesmeasure.tables import arithmetic
from bayesmeasure.tables.column import Column, Floats, constant
from bayesmeasure.tables.rows import level_sets
from bayesmeasure.tables.table import Table

#: The series of (1 + d) log(1 + d) − d, which is complete in floats for |d| ≤ 1/4.
_SERIES = [0, 0, *((-1) ** k / (k * (k - 1)) for k in range(2, 28))]


def decomposition(mu: Table, nu: Table) -> tuple[Table, Table]:
    """The parts of μ on the atoms of ν, and off them."""
    seen = mu.beside(nu)[1].charged[: len(mu)]
    return mu.take(seen), mu.take(~seen)


def differences(mu: Table, nu: Table) -> Iterator[tuple[Hashable, sp.Expr, sp.Expr]]:
    """Each point x at which p and q may differ, as (x, p, q). The largest relative gap comes first."""
    p, q = mu.beside(nu)
    rows = np.flatnonzero(arithmetic.sides(p.weights, q.weights))
    a, b = (Table((), t.weights.take(rows)).log_weights() for t in (p, q))
    rows = rows[np.argsort(-np.abs(a - b), kind="stable")]
    return ((p.key(i), p.weights.expr(i), q.weights.expr(i)) for i in rows.tolist())


def derivative(mu: Table, nu: Table) -> Table:
    """The atoms of ν, with the values of dμ/dν as their weights."""
    p, q = mu.beside(nu)
    atoms = q.positive()
    return Table(atoms.columns, arithmetic.divide(p.weights.take(q.charged), atoms.weights))


def total_variation(mu: Table, nu: Table) -> sp.Expr:
    """The supremum of |μ(A) − ν(A)|, which is reached at A = {p > q} or at its complement."""
    p, q = mu.beside(nu)
    gaps = arithmetic.subtract(p.weights, q.weights)
    above = arithmetic.compare(">", gaps, constant(0))
    return arithmetic.maximum(gaps.take(above).total(), arithmetic.negative(gaps.take(~above).total())).expr()


def kl_divergence(mu: Table, nu: Table) -> sp.Expr:
    """Σ p log(p/q) over the atoms of μ."""
    ours, theirs = mu.beside(nu)
    if (ours.charged & ~theirs.charged).any():
        return sp.oo
    p, q = ours.weights.take(ours.charged), theirs.weights.take(ours.charged)
    if p.inexact or q.inexact:
        x, y = arithmetic.rounded(p), arithmetic.rounded(q)
        if x is not None and y is not None:
            return _kl_in_floats(x, y)
    return _sum_of_logs(p, p) - _sum_of_logs(p, q)


def _sum_of_logs(weights: Column, values: Column) -> sp.Expr:
    """Σ wᵢ log vᵢ, with one term for each distinct value."""
    same = values.copies()
    terms = zip(weights.sum_by(same).exprs(), values.take(same.firsts).exprs(), strict=True)
    return sp.Add(*(weight * split_logs(sp.log(value), facts_of()) for weight, value in terms))


def _kl_in_floats(p: Floats, q: Floats) -> sp.Expr:
    """Where p is near q, the terms p log(p/q) cancel. So p − q is taken out of those, and summed exactly."""
    (x, i), (y, j) = p.split(), q.split()
    logs = np.log(x / y) + (i - j) * math.log(2)
    near = np.abs(logs) < 0.2
    gaps = arithmetic.subtract(p.take(near), q.take(near))
    rest = np.polynomial.polynomial.polyval(arithmetic.divide(gaps, q.take(near)).floats(), _SERIES)
    far = arithmetic.dot(p.take(~near), Floats(logs[~near]))
    return far.expr() + arithmetic.dot(q.take(near), Floats(rest)).expr() + exact(math.fsum(gaps.floats()))


def entropy(mu: Table) -> sp.Expr:
    """−Σ p log p, which is minus the divergence from counting measure."""
    atoms = mu.positive()
    return -kl_divergence(atoms, Table(atoms.columns, constant(1).repeated(len(atoms))))


def ratios(mu: Table, nu: Table) -> tuple[Table, sp.Expr, sp.Expr]:
    """The image of ν under p/q where both are positive, then ν(p = 0), and then μ(q = 0)."""
    p, q = mu.beside(nu)
    both = p.charged & q.charged
    values = arithmetic.divide(p.weights.take(both), q.weights.take(both))
    return Table.merged([values], q.weights.take(both)), q.take(~p.charged).mass, p.take(~q.charged).mass


def largest_ratio(mu: Table, nu: Table) -> sp.Expr:
    """The largest p/q."""
    law, _, singular = ratios(mu, nu)
    return sp.oo if singular != 0 else law.columns[0].expr(arithmetic.order(law.columns[0])[-1])


def affinity(mu: Table, nu: Table, order: sp.Expr, in_floats: bool) -> sp.Expr:
    """Σ pᵅ q^(1−α) over the atoms of μ, for a number α other than 1."""
    law, unseen, singular = ratios(mu, nu)
    if singular != 0 and order > 1:
        return sp.oo
    if not (in_floats and len(law)):
        return sp.Add(
            *(q * power(r, order) for r, q in zip(law.columns[0].exprs(), law.weights_list(), strict=True))
        )
    alpha, logs = float(order), Table((), law.columns[0]).log_weights()
    terms = law.log_weights() + alpha * logs
    if np.abs(alpha * logs).max() > 1:
        return sp.exp(exact(terms.max() + math.log(np.exp(terms - terms.max()).sum())))
    # Near 1 the sum is found as its gap to 1, in which the terms of first order have cancelled exactly.
    gaps = np.expm1(alpha * logs) - alpha * np.expm1(logs)
    return 1 + exact(float(law.weights.floats() @ gaps)) - order * singular - (1 - order) * unseen


def squared_hellinger(mu: Table, nu: Table) -> sp.Expr:
    """Σ (√p − √q)²/2 in floats. Written with p − q, it keeps the digits of a small distance."""
    p, q = (table.weights for table in mu.beside(nu))
    sums = np.sqrt(p.floats()) + np.sqrt(q.floats())
    gaps = arithmetic.subtract(p, q).floats()[sums > 0] / sums[sums > 0]
    return exact(min(float(gaps @ gaps) / 2, 1.0))


def mutual_information(joint: Table, x: Sequence[int], y: Sequence[int], z: Sequence[int]) -> sp.Expr:
    """Σ p(x, y, z) log [p(x, y, z) p(z) / p(x, z) p(y, z)], for three groups of the coordinates."""
    atoms = joint.positive()

    def marginal(*indices: int) -> Column:
        blocks = level_sets([atoms.columns[i] for i in indices], len(atoms))
        return atoms.weights.sum_by(blocks).take(blocks.labels)

    apart = arithmetic.divide(arithmetic.multiply(marginal(*x, *z), marginal(*y, *z)), marginal(*z))
    return kl_divergence(atoms, Table(atoms.columns, apart))


def by_sign(columns: Sequence[Column], weights: Column) -> tuple[Table, Table]:
    """The Jordan parts of some points with weights of either sign."""
    if weights.infinite().any():
        raise MeasureError("The density of a signed measure must be finite at each atom.")
    sides = arithmetic.sides(weights, constant(0))
    return Table(columns, weights).take(sides > 0), Table(columns, arithmetic.negative(weights)).take(
        sides < 0
    )
