"""T is complete if E_θ g(T) = 0 for all θ only where g(T) = 0 almost surely.

So it is for any function of the statistic of an exponential family whose natural parameter fills an open set,
because a Laplace transform fixes its measure. The extremes of a sample may join it if the ends of the support
move freely. A linear relation among the means of some functions of T gives a g that refutes completeness.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import agree, approximate, is_value, total, weakest
from bayesmeasure.bayes import Model
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    LimitError,
    NotIntegrableError,
    UndecidedError,
    Verdict,
    allowance,
)
from bayesmeasure.domains import Coordinates, Function, indicator, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.operations import formula_cases, images, stand_ins
from bayesmeasure.regions import BRANCHING, INFINITE, indicator_of, value_at, zero
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.ancillarity import Pivots
from bayesmeasure.statistics.data import Data
from bayesmeasure.statistics.dependence import basis_of, determines, pivots_of
from bayesmeasure.statistics.experiment import Block, Experiment, ExperimentLike, law_under
from bayesmeasure.statistics.exponential import Structure
from bayesmeasure.statistics.factorisation import Factorisation
from bayesmeasure.statistics.functions import Formula
from bayesmeasure.statistics.minimal import can_move
from bayesmeasure.statistics.sizes import for_every_size, on_few
from bayesmeasure.statistics.smoothness import derivative
from bayesmeasure.symbolic import Continuous, Label, Numerical, Vector, substitute

_OUT_OF_REACH = (UndecidedError, LimitError)
#: The most values of a statistic that are gone through one by one, and the most of its coordinates that a
#: witness uses.
_MOST_VALUES, _MOST_USED = 120, 4
_DRAWS = 24


def _complete_statistic(likelihood: Factorisation) -> tuple[Coordinates, str] | None:
    """A statistic that is shown to be complete, and why."""
    experiment = likelihood.experiment
    if len(experiment.branches) > 1 or not (structure := Structure(likelihood)).is_separated:
        return None
    (bounds, others), (renaming,) = likelihood.bounds(0), structure.renamings
    used = can_move(likelihood, bounds) if 0 < len(bounds) <= 2 else None if bounds else set()
    natural = structure.natural
    if (
        others
        or used is None
        or any(eta.has(*(renaming[v] for v in used), *BRANCHING) for eta in natural if used)
    ):
        return None
    if natural:
        free = [t for v, t in renaming.items() if isinstance(v, Continuous) and v not in used]
        if len(free) < len(natural) or any(
            b.of_theta.has(v)
            for b in bounds
            for v in renaming
            if renaming[v] in free and any(eta.has(renaming[v]) for eta in natural)
        ):
            return None
        slopes = [[derivative(eta, t) for t in free] for eta in natural]
        places = structure.places([entry for row in slopes for entry in row])[:3]
        ranks = (len(pivots_of([[value_at(e, place) for e in row] for row in slopes])[0]) for place in places)
        if len(natural) not in ranks:
            return None
    reasons = ["an exponential family whose natural parameter fills an open set"] * bool(natural)
    reasons += ["a family whose support can shrink to any point"] * bool(bounds)
    return (*structure.statistic, *map(likelihood.extreme, bounds)), " and ".join(reasons) or "a single law"


def _by_structure(T: Function, experiment: Experiment) -> Verdict | None:
    with suppress(*_OUT_OF_REACH):
        if experiment.is_dominated and (
            found := _complete_statistic(likelihood := Factorisation(experiment))
        ):
            values = likelihood.data.read(T)
            if (
                values is not None
                and not isinstance(values[0], Vector)
                and determines(found[0], values, likelihood.data)
            ):
                return Verdict("proved", f"It is a function of the sufficient statistic of {found[1]}.")
    return None


class _Image:
    """θ ↦ the law of T."""

    def __init__(self, kernel: Kernel, T: Function) -> None:
        self.kernel, self.T, self.calls = kernel, T, (kernel._function.function, T.function)

    def __call__(self, *theta: Any) -> Measure:
        return Measure._of(law_under(self.kernel(*theta)._form, self.T))


def _by_its_law(T: Function, experiment: Experiment) -> Verdict | None:
    """T is complete if it is so in the experiment in which only T is seen."""
    with suppress(*_OUT_OF_REACH), allowance(FOR_CLOSED_FORM):
        law_under(experiment.branches[0].form, T)  # a kernel that refuses would pass for an opaque one
        seen = Experiment(Model(experiment.model.prior, _Image(experiment.kernel, T)))
        verdict = _by_structure(identity := Function(lambda t: t), seen)
        return (
            _by_values(identity, seen)
            if verdict is None and not instances.symbols_of(seen.model)
            else verdict
        )
    return None


def _refuted(t: Coordinates, g: sp.Expr, experiment: Experiment) -> Verdict:
    witness = Formula(t, g, ("t",), experiment.inexact)
    return Verdict("refuted", "The witness g has E g(T) = 0 for every θ, and g(T) is not 0.", witness)


def _relations(
    functions: list[sp.Expr], means: list[list[sp.Expr]], experiment: Experiment
) -> Iterator[sp.Expr | None]:
    """The combinations of functions whose means, given for each branch, add up to 0 for all θ.

    None stands for one that does so only at the θ tried.
    """
    rows = []
    for b, (source, _) in enumerate(experiment.branches):
        for theta in experiment.some(2 * len(functions) + 4, [source]):
            values = {v: x for v, x in zip(source.point, theta, strict=True) if v in source.variables}
            if all(map(is_value, row := [substitute(mean[b], values) for mean in means])):
                rows.append(row)
    columns, c = basis_of(sp.Matrix(rows))
    for j in (j for j in range(len(functions)) if j not in columns):

        def combined(each: list[sp.Expr], j: int = j) -> sp.Expr:
            return each[j] - sp.Add(*(c[i, j] * each[k] for i, k in enumerate(columns)))

        findings = (
            agree(source, combined([mean[b] for mean in means]), sp.S.Zero, experiment.facts)
            for b, (source, _) in enumerate(experiment.branches)
        )
        yield combined(functions) if weakest(findings).status in ("proved", "checked") else None


def _by_values(T: Function, experiment: Experiment) -> Verdict | None:
    """With finitely many values, T is complete exactly if their probabilities are linearly independent."""
    if any(form.size is None for _, form in experiment.branches):
        return None
    tables = [images.image(form, T).table.positive() for _, form in experiment.branches]  # type: ignore[union-attr]
    keys = list(dict.fromkeys(key for table in tables for key in table.keys()))  # noqa: SIM118
    places = list(map(points.coordinates, keys))
    if len(keys) > _MOST_VALUES or any(entry.free_symbols for place in places for entry in place):
        return None
    t = stand_ins(len(places[0]))
    functions = [
        indicator_of([tuple(zero(s - v) for s, v in zip(t, place, strict=True))]) for place in places
    ]
    for g in _relations(functions, [[table.weight_at(key) for table in tables] for key in keys], experiment):
        return None if g is None else _refuted(t, g, experiment)
    return Verdict("proved", "The probabilities of its values are linearly independent functions of θ.")


class _Search:
    """A search for a witness among simple functions of a statistic that has formulas."""

    def __init__(self, values: Coordinates, x: Coordinates, experiment: Experiment) -> None:
        self.values, self.x, self.experiment, self.t = values, x, experiment, stand_ins(len(values))
        draws = instances.draws(experiment.model, _DRAWS, np.random.default_rng(0))
        data = (dict(zip(x, points.coordinates(draw.point), strict=True)) for draw in draws)
        self.draws = [dict(zip(self.t, (substitute(v, at) for v in values), strict=True)) for at in data]

    def of_data(self, g: sp.Expr) -> sp.Expr:
        return substitute(g, dict(zip(self.t, self.values, strict=True)))

    def means(self, g: sp.Expr) -> list[sp.Expr] | None:
        """E g(T) on each branch, if it is finite and has a closed form."""
        with suppress(*_OUT_OF_REACH, NotIntegrableError), allowance(FOR_CLOSED_FORM / 4):
            found = [
                total(formula_cases(form, self.x, self.of_data(g)), form.facts)
                for _, form in self.experiment.branches
            ]
            return None if any(mean.has(Numerical, *INFINITE) for mean in found) else found
        return None

    def seen(self, g: sp.Expr) -> list[float]:
        found = (substitute(g, draw) for draw in self.draws)
        return sorted(
            float(ball.centre)
            for v in found
            if is_value(v) and abs((ball := approximate(v)).centre) > ball.radius
        )

    def _steps(self) -> list[sp.Expr]:
        """Indicators of the first coordinate: more of them than there are points in a finite domain."""
        if not (seen := self.seen(self.t[0])):
            return []
        count = len(self.experiment.branches) + 1
        cuts = [
            *np.quantile(seen, np.linspace(0.1, 0.9, count)),
            seen[0] / 64,
            seen[0] / 128,
            *range(count + 2),
        ]
        return [indicator(self.t[0] <= c) for c in sorted({sp.Rational(f"{c:.2g}") for c in cuts})]

    def _waves(self) -> list[sp.Expr]:
        """A wave as long as a sliding support is wide."""
        law = self.experiment.branches[0].form.law
        width = (
            law and {"low", "high"} <= law.params.keys() and sp.expand(law.params["high"] - law.params["low"])
        )
        period = width and width + int(law.family.variable is not Continuous)  # type: ignore[union-attr]
        return [sp.cos(2 * sp.pi * self.t[0] / period)] if period and period.is_number else []

    def by_means(self, functions: list[sp.Expr]) -> sp.Expr | None:
        known = {g: means for g in (sp.S.One, *functions) if (means := self.means(g)) is not None}
        with suppress(UndecidedError):
            return next(
                (
                    g
                    for g in _relations(list(known), list(known.values()), self.experiment)
                    if g is not None and self.seen(g)
                ),
                None,
            )
        return None

    def by_an_ancillary(self, likelihood: Factorisation) -> sp.Expr | None:
        """1[A ≤ c] − P(A ≤ c) for an ancillary function A of T, which needs no moments."""
        t, own = self.t[:_MOST_USED], dict(zip(self.x, likelihood.data.point, strict=True))
        pairs = list(combinations(t, 2))
        ratios = [(c - a) / (b - a) for a, b, c in combinations(t, 3)]
        pivots = Pivots(likelihood)
        for A in (
            [*(b - a for a, b in pairs), *(b / a for a, b in pairs), *map(sp.sign, t), *ratios]
            if pivots
            else ()
        ):
            if len(set(seen := self.seen(A))) > 1 and pivots.leave_alone((substitute(self.of_data(A), own),)):
                cut = 0 if seen[0] < 0 < seen[-1] else sp.Rational(f"{seen[len(seen) // 2]:.2g}")
                law, g = self.experiment.law(self.experiment.some(1)[0]), indicator(cut >= A)
                chance = total(formula_cases(law, self.x, self.of_data(g)), law.facts)
                if 0.001 < approximate(chance).centre < 0.999:
                    return g - chance
        return None

    def witness(self) -> sp.Expr | None:
        t = self.t[:_MOST_USED]
        squares = [a * b for a, b in combinations_with_replacement(t, 2)]
        g = self.by_means([*t]) or self.by_means([*t, *squares])
        with suppress(*_OUT_OF_REACH):
            g = g or (
                self.by_an_ancillary(Factorisation(self.experiment)) if self.experiment.is_dominated else None
            )
        return g or self.by_means([*self._waves(), *self._steps()])


def _by_instance(T: Function, experiment: Experiment) -> Verdict | None:
    values = experiment.some_values()
    plain, T = experiment.sized(values), on_few(T, values) if values else T
    if (prior := plain.model.prior._form).size is not None and prior.size <= _MOST_VALUES:
        plain = Experiment(Model(Measure._of(prior.table), plain.kernel))  # type: ignore[arg-type]
    verdict = None
    with suppress(*_OUT_OF_REACH):
        verdict = _by_values(T, plain)
    data = Data([Block(plain.branches[0].form, sp.S.One)], plain.facts)
    if verdict is None and (formulas := data.read(T)) is not None and not any(f.has(Label) for f in formulas):
        search = _Search(formulas, data.point, plain)
        verdict = None if (g := search.witness()) is None else _refuted(search.t, g, plain)
    if verdict is None or not values:
        return verdict
    given = ", ".join(f"{symbol} = {value}" for symbol, value in values.items())
    status = "checked" if verdict.status == "proved" else verdict.status
    return replace(verdict, status=status, reason=f"{verdict.reason} That is for {given}.")


def _for_one_size(T: Function, experiment: Experiment) -> Verdict:
    experiment.require_formula()
    found = (route(T, experiment) for route in (_by_structure, _by_instance, _by_its_law))
    unknown = Verdict(
        "undecided", "No theorem shows it complete, and no function of it with mean 0 was found."
    )
    return next((verdict for verdict in found if verdict is not None), unknown)


def _for_all_sizes(T: Function, experiment: Experiment) -> Verdict | None:
    verdict = _by_structure(T, experiment)
    return _by_its_law(T, experiment) if verdict is None else verdict


def is_complete(statistic: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """Whether E_θ g(T) = 0 for all θ implies that g(T) = 0 almost surely.

    Parameters
    ----------
    statistic : callable
    K : Kernel, callable or Model

    Returns
    -------
    Verdict
        If refuted, the witness is such a function g of the statistic's value that is not 0.

    Examples
    --------
    >>> bm.is_complete(lambda x: max(x), lambda theta: bm.Uniform(0, theta) ** 3).status
    'proved'
    >>> window = bm.Kernel(lambda theta: bm.Uniform(theta, theta + 1) ** 3)
    >>> bm.is_complete(lambda x: (min(x), max(x)), window).witness
    (t_1, t_2) ↦ -t_1 + t_2 - 1/2
    """
    T, experiment = Function(statistic, "The statistic"), Experiment.of(K)
    return for_every_size(T, experiment, _for_one_size, _for_all_sizes)
