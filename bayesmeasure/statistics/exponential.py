"""Exponential families: dP_θ/dν = exp(η(θ)·T(x) − A(θ)).

The log-density is multiplied out as Σ cⱼₖ aⱼ(θ) sₖ(x). With the linear relations among the aⱼ and among the
sₖ taken out, the rank of the matrix c is the least length of T.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import is_value
from bayesmeasure.core import LimitError, Typeset, UndecidedError, budgeted
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import layout
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Pieces, Power, positions
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    at,
    example,
    indicator_of,
    smoothed,
    terms_in,
    value_at,
    zero,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.dependence import basis_of
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, blocks_of, met, opened
from bayesmeasure.statistics.factorisation import Factorisation, has_theta, row_of
from bayesmeasure.statistics.functions import Formula, Rule, Statistic
from bayesmeasure.symbolic import Continuous, Counted, Variable, exp, substitute

#: The most branches of a kernel, and the most outcomes of a row, that get an indicator each.
_MOST_LISTED = 100
#: A likelihood that does not separate is no exponential family if this rank is reached on so many points.
_RANK, _POINTS = 6, 12
#: Singular values below this are rounding, in a table whose rows are scaled to 1.
_NOISE = 1e-11


class Affine(NamedTuple):
    """Some functions as `offsets` + `slopes` · `basis`, where the basis and 1 are linearly independent."""

    basis: list[sp.Expr]
    offsets: sp.Matrix
    slopes: sp.Matrix


def scattered(
    functions: Sequence[sp.Expr], variables: dict[Any, Variable], union: Sequence[Conjunction], facts: Facts
) -> list[dict[Any, sp.Expr]]:
    """Enough points of a region to tell functions apart, from each part on which they are all smooth.

    `variables` gives each symbol its base measure, and null sets are left out.
    """
    found, own = {}, tuple(variables.values())
    functions = [substitute(f, variables) for f in functions]
    for region in (at(where, variables) for where in union):
        for _, more in branches(sp.Tuple(*functions), set(own), facts.given(*region)):
            piece, here = Piece(own, region + more, point=tuple(functions)), set[Any]()
            is_point = sum(c.relation == "==" for c in piece.where) >= len(own)
            for seed in range(1, 4 * len(functions) + 12):
                try:
                    values = example(piece, facts, seed)
                except Unsolved:
                    raise UndecidedError("No points were found at which to compare the functions.") from None
                if values is None or len(here) > (0 if is_point else len(functions) + 1):
                    break
                if all(is_value(v := value_at(f, values)) and v.is_finite is not False for f in functions):
                    here.add(key := tuple(values.items()))
                    found[key] = values | {s: values[v] for s, v in variables.items()}
    return list(found.values())


def affine(functions: Sequence[sp.Expr], places: Sequence[dict[Any, sp.Expr]]) -> Affine:
    """The linear relations among functions and the constant 1, from their values at some places."""
    if not places:
        raise UndecidedError("No points were found at which to compare the functions.")
    columns, c = basis_of(sp.Matrix([[1, *(value_at(f, values) for f in functions)] for values in places]))
    return Affine([functions[j - 1] for j in columns[1:]], c[0, 1:].T, c[1:, 1:].T)


class Parts(NamedTuple):
    """A row's log-density as Σ `linked`[a, s]·a·s + `free`(θ) + `tangled`(x, θ) + a function of x."""

    linked: dict[tuple[sp.Expr, sp.Expr], sp.Expr]
    free: sp.Expr
    tangled: sp.Expr
    regions: tuple[Conjunction, ...]


class Structure:
    """The part of a log-likelihood that is η(θ)·T(x) − A(θ), with the fewest statistics."""

    def __init__(self, likelihood: Factorisation) -> None:
        self.likelihood, self.experiment = likelihood, likelihood.experiment
        sources = [source for source, _ in self.experiment.branches]
        if len(sources) > _MOST_LISTED:
            raise LimitError(f"This is worked out for a domain of at most {_MOST_LISTED} points or parts.")
        names, size = self.experiment.names, self.experiment.size
        self.theta = tuple(Continuous(names[i] if len(names) == size else "theta") for i in range(size))
        #: For each branch, θ's common symbols in place of its own, and the branch in those.
        self.renamings = [
            {v: t for v, t in zip(s.point, self.theta, strict=True) if v in s.variables} for s in sources
        ]
        if any(len(new) < len(s.variables) for s, new in zip(sources, self.renamings, strict=True)):
            raise UndecidedError("The kernel's domain must be described by the coordinates of θ.")
        self.regions = [
            at(
                (*s.where, *(zero(t - v) for v, t in zip(s.point, self.theta, strict=True) if v not in new)),
                new,
            )
            for s, new in zip(sources, self.renamings, strict=True)
        ]
        self.parts = [self._parts(k) for k in range(len(likelihood.rows))]

    def _parts(self, k: int) -> Parts:
        rows, size = self.likelihood.rows[k], len(self.likelihood.rows[k][0].x)
        x, linked, free, tangled = positions(size), dict[Any, Any](), [], []
        own = dict(zip(rows[0].x, x, strict=True))
        for b, row in enumerate(rows):
            form, on = (
                self.likelihood.blocks[b][k].row,
                indicator_of([self.regions[b]]) if len(rows) > 1 else 1,
            )
            if any(map(has_theta, terms_in(row.logarithm, *row.x))) and (form.size or np.inf) <= _MOST_LISTED:
                facts = self.experiment.inside(self.experiment.branches[b].source)
                keys = map(points.coordinates, form.table.keys())  # type: ignore[union-attr]
                atoms = [
                    Case(substitute(value, place), tuple(zero(s - v) for s, v in place.items()))
                    for place in (dict(zip(row.x, key, strict=True)) for key in keys)
                    for value, where in row.cases
                    if met(where, place, facts) == ()
                ]
                row = row_of(row.x, atoms, facts) if len(atoms) == len(form.table) else row  # type: ignore[arg-type]
            for s, coefficient in terms_in(substitute(row.logarithm, own | self.renamings[b]), *x).items():
                if has_theta(s):
                    tangled.append(on * s * coefficient)
                    continue
                for a, c in terms_in(coefficient, *self.theta).items():
                    if s == 1:
                        free.append(on * a * c if on * a != 1 else sp.S.Zero)
                    elif on * a != 1:
                        linked[on * a, s] = linked.get((on * a, s), 0) + c
        regions = (tuple(c for c in at(w, own) if not has_theta(c.expr)) for _, w in rows[0].cases)
        return Parts(linked, sp.Add(*free), sp.Add(*tangled), tuple(dict.fromkeys(regions)))

    @property
    def is_separated(self) -> bool:
        return all(parts.tangled == 0 for parts in self.parts)

    def places(self, functions: Sequence[sp.Expr]) -> list[dict[Any, sp.Expr]]:
        """Values of θ from inside the domain."""
        found = []
        for where, new in zip(self.regions, self.renamings, strict=True):
            kinds = {t: Counted() for t in self.theta} | {t: v.fresh() for v, t in new.items()}
            found += scattered(functions, kinds, [where], self.experiment.facts)
        return found

    @cached_property
    def _reduced(self) -> tuple[list[sp.Expr], list[list[sp.Expr]], list[sp.Expr]]:
        """η, and for each block the terms of T and of A that one row adds."""
        facts = self.experiment.facts
        a = list(sp.ordered({a for parts in self.parts for a, _ in parts.linked}))
        if not a:
            return [], [[] for _ in self.parts], [-parts.free for parts in self.parts]
        of_theta = affine(a, self.places(a))
        b = sp.Matrix(len(of_theta.basis), 1, of_theta.basis)
        of_data = cache(
            lambda s, x, kind, union: affine(s, scattered(s, {z: kind() for z in x}, union, facts))
        )
        links, statistics, partitions = [], [], []
        for parts, (row, _) in zip(self.parts, self.likelihood.blocks[0], strict=True):
            kind = Continuous if layout(row) == ("lebesgue",) else Counted
            s = tuple(sp.ordered({s for _, s in parts.linked}))
            t = (
                of_data(s, positions(row.dimension), kind, parts.regions)
                if s
                else Affine([], sp.zeros(0, 1), sp.zeros(0, 0))
            )
            c = of_theta.slopes.T * sp.Matrix(
                len(a), len(s), [parts.linked.get((f, g), 0) for f in a for g in s]
            )
            links.append(c * t.slopes)
            statistics.append(sp.Matrix(len(t.basis), 1, t.basis))
            partitions.append(-parts.free - (b.T * c * t.offsets)[0])
        if 0 in (whole := sp.Matrix.hstack(*links)).shape:
            return [], [[] for _ in self.parts], partitions
        values = instances.generic(whole.free_symbols, facts)
        columns, v = basis_of(whole, values)
        u = whole[:, columns]
        if len(columns) == whole.rows < whole.cols:  # as in a regression, where η is the coefficients
            u, v = sp.eye(whole.rows), whole
        ends = np.cumsum([0, *(link.cols for link in links)]).tolist()
        terms = [list(v[:, i:j] * t) for i, j, t in zip(ends, ends[1:], statistics, strict=False)]
        return list(u.T * b), terms, partitions

    def _tidied(self, expr: sp.Expr) -> sp.Expr:
        facts = self.experiment.facts
        return (
            tidy(expr, facts.given(*opened(self.regions[0], self.theta))) if len(self.regions) == 1 else expr
        )

    @cached_property
    def natural(self) -> Coordinates:
        return tuple(map(self._tidied, self._reduced[0]))

    @cached_property
    def log_partition(self) -> sp.Expr:
        counts = (block.count for block in self.likelihood.blocks[0])
        return self._tidied(sp.Add(*(n * A for n, A in zip(counts, self._reduced[2], strict=True))))

    @cached_property
    def statistic(self) -> Coordinates:
        """T, in the symbols of the likelihood's data."""
        data = self.likelihood.data
        totals = (
            [data.total(k, positions(data.blocks[k].row.dimension), t) for t in terms]
            for k, terms in enumerate(self._reduced[1])
        )
        return tuple(sp.Add(*each) for each in zip(*totals, strict=True))

    def base(self) -> Form:
        """ν, which is P_θ times exp(A − η·T) at any one θ."""
        (natural, terms, partitions), factors = self._reduced, []
        theta = dict(zip(self.theta, self.experiment.some(1)[0], strict=True))
        own = {v: theta[t] for v, t in self.renamings[0].items()}
        for (row, count), T, A in zip(self.likelihood.blocks[0], terms, partitions, strict=True):
            tilt = exp(substitute(A - sp.Add(*(eta * t for eta, t in zip(natural, T, strict=True))), theta))
            law, pieces = row.at(own), []
            for piece in law.pieces:
                weight = piece.weight * substitute(
                    tilt, dict(zip(positions(row.dimension), piece.point, strict=True))
                )
                for part in smoothed(piece._replace(weight=weight), law.facts, point=False):
                    facts = law.facts.given(*part.where)
                    pieces.append(
                        part._replace(
                            weight=tidy(
                                sp.expand(part.weight, trig=True, mul=False, multinomial=False), facts
                            )
                        )
                    )
            one = Measure._of(Pieces(pieces, row.dimension, law.conditions, law.inexact))._form
            factors.append(one if count == 1 else Power(one, count))
        return factors[0] if len(factors) == 1 else combining.multiplied(factors)

    def has_endless_rank(self) -> bool:
        """Whether the tangled terms are seen to span more functions than any textbook family has."""
        plain = self.experiment.sized(values := instances.some_values(self.experiment.model, 1))
        thetas, rng = plain.some(_POINTS), np.random.default_rng(0)
        k = next(k for k, parts in enumerate(self.parts) if parts.tangled != 0)
        laws = [Measure._of(blocks_of(plain.law(theta))[k].row) for theta in thetas[:: len(thetas) // 3 + 1]]
        x = np.vstack([law.sample(_POINTS, rng).reshape(_POINTS, -1) for law in laws]).astype(float)
        f = quadrature.function(
            substitute(self.parts[k].tangled, values), (*positions(x.shape[1]), *self.theta)
        )
        table = f(*x.T[:, :, None], *np.array(thetas, dtype=float).T[:, None, :])
        table = table[np.isfinite(table).all(axis=1) & table.any(axis=1)]
        table /= np.abs(table).max(axis=1, keepdims=True)
        return bool(len(table) and np.linalg.matrix_rank(table, tol=_NOISE) >= _RANK)


@budgeted
class ExponentialFamily(Typeset):
    """An experiment in the form dP_θ/d`base` = exp(η(θ)·T(x) − A(θ)). It comes from `exponential_family`.

    Attributes
    ----------
    statistic, natural : callable
        x ↦ T(x) and θ ↦ η(θ), as tuples of the least length.
    log_partition : callable
        θ ↦ A(θ).
    base : Measure

    Examples
    --------
    >>> bm.exponential_family(lambda rate: bm.Poisson(rate)).natural
    rate ↦ (log(rate),)
    """

    def __init__(self, structure: Structure) -> None:
        experiment, data = structure.experiment, structure.likelihood.data
        self.statistic: Rule = Statistic(data.point, structure.statistic, experiment.inexact)
        self.natural: Rule = Formula(
            structure.theta, structure.natural, experiment.names, experiment.inexact, structure.regions
        )
        self.log_partition: Rule = Formula(
            structure.theta, structure.log_partition, experiment.names, experiment.inexact, structure.regions
        )
        self.base = Measure._of(structure.base())

    def __repr__(self) -> str:
        return f"T: {self.statistic}\nη: {self.natural}\nA: {self.log_partition}\nbase: {self.base}"

    def _latex(self, printer: Any) -> str:
        parts = {"T": self.statistic, r"\eta": self.natural, "A": self.log_partition, r"\nu": self.base}
        rows = (rf"{name} \colon & {printer._print(part)}" for name, part in parts.items())
        return r"\begin{array}{rl}" + r" \\ ".join(rows) + r"\end{array}"


def exponential_family(K: ExperimentLike) -> ExponentialFamily | None:
    """The experiment as an exponential family with the fewest statistics, or None if it is not one.

    Parameters
    ----------
    K : Kernel, callable or Model

    Examples
    --------
    >>> family = bm.exponential_family(lambda rate: bm.Exponential(rate) ** 3)
    >>> family.statistic((1, 2, 4)), family.natural(2), family.log_partition(2)
    ((7,), (-2,), -3*log(2))
    >>> bm.exponential_family(lambda theta: bm.Uniform(0, theta)) is None
    True
    """
    experiment = Experiment.of(K).inner()
    experiment.require_formula()
    if experiment.support_moves:
        return None
    structure = Structure(Factorisation(experiment))
    if structure.is_separated:
        return ExponentialFamily(structure)
    if structure.has_endless_rank():
        return None
    raise UndecidedError("θ and the data could not be told apart in the density. Write it as a product.")
