"""Hitting times of an independent sequence and of its partial sums, both of which are Markov chains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from bayesmeasure.core import UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import Form, Listed, Pieces, recognised
from bayesmeasure.processes.passages import coordinates
from bayesmeasure.processes.paths.formulas import Wait, nodes_of, rewritten
from bayesmeasure.processes.paths.space import Paths, paths_of
from bayesmeasure.processes.trajectories import MarkovChain
from bayesmeasure.spaces import Information, Outcomes, RandomVariable, region_of
from bayesmeasure.spaces.charted import Formulas, Generated
from bayesmeasure.spaces.sampled import Sampled
from bayesmeasure.symbolic import Entry, Total, Vector, listed, new_index, written_out
from bayesmeasure.tables import Table

(_X,) = coordinates(1)


class _Next:
    """x ↦ the law of x + an increment, or without `adds` the law of the increment alone."""

    def __init__(self, increment: Form, adds: bool) -> None:
        self.increment, self.adds = increment, adds

    def __call__(self, state: Any) -> Measure:
        form, (x,) = self.increment, points.coordinates(state)
        if not self.adds:
            return Measure._of(form)
        pieces = [piece._replace(point=(x + piece.point[0],)) for piece in form.pieces]
        if isinstance(form, Listed):
            table = Table.of([points.key(p.point) for p in pieces], [p.weight for p in pieces])
            return Measure._of(Listed(table, form.conditions, form.inexact, True))
        return Measure._of(recognised(Pieces(pieces, 1, form.conditions, form.inexact, True)))


class View:
    """A sequence Z as the chain Zₙ, or with a `summand` f as the chain Wₙ = f(Z₀) + … + f(Zₙ₋₁)."""

    def __init__(self, sample: Sampled, base: sp.Symbol, summand: sp.Basic) -> None:
        self.base, self.summand, self.lag = base, summand, int(summand is not sp.false)
        term = summand.xreplace({_X: Entry(base, 0)}) if self.lag else Entry(base, 0)
        law = sample.law((term,), None, False)
        self.paths = paths_of(
            MarkovChain(0 if self.lag else law, Kernel(_Next(law._form, bool(self.lag)))), "S"
        )
        (self.own,) = self.paths.course.bases

    def there(self, expr: Any) -> Any:
        """A formula in the sequence, as one in the chain."""

        def new(node: Any) -> sp.Basic:
            if isinstance(node, Wait):
                return Wait(node.args[0], self.own, node.start + self.lag)
            if not self.lag:
                return rewritten(node, lambda e: new(e) if isinstance(e, Wait) else Entry(self.own, e.index))
            if isinstance(node, Entry) and self.summand == _X:
                return Entry(self.own, self.there(node.index) + 1) - Entry(self.own, self.there(node.index))
            if isinstance(node, Total) and (found := _summand(node)) and found[0] == self.summand:
                low, high = (self.there(end + found[1]) for end in (node.low, node.high))
                return Entry(self.own, high) - (0 if low == 0 else Entry(self.own, low))
            raise UndecidedError(
                "Next to the hitting time of some partial sums, only those sums can be asked about."
            )

        if not expr.free_symbols.isdisjoint(
            s for node in expr.atoms(Entry) for s in [node.base] if s != self.base
        ):
            raise UndecidedError("Next to a hitting time, only its own sequence can be asked about.")
        return expr.xreplace({node: new(node) for node in nodes_of(expr)})

    def back(self, expr: Any) -> Any:
        def old(node: Any) -> sp.Basic:
            if isinstance(node, Wait):
                return Wait(node.args[0], self.base, node.start - self.lag)
            term = self.summand.xreplace({_X: Entry(self.base, j := new_index())}) if self.lag else None
            return (
                Entry(self.base, node.index)
                if term is None
                else written_out(Total.of(term, j, 0, node.index), 1)
            )

        return rewritten(expr, old)


def _summand(node: Total) -> tuple[sp.Expr, sp.Expr] | None:
    """f and c, if the term of index j is f(Z[j + c])."""
    term = node.at(j := new_index())
    if (
        len(entries := nodes_of(term)) != 1
        or not isinstance(entries[0], Entry)
        or (lag := entries[0].index - j).has(j)
    ):
        return None
    return None if (f := term.xreplace({entries[0]: _X})).has(j) else (f, lag)


class Stopped(Paths):
    """The space of a sample, for the formulas that hold a hitting time. It hands them to a `View`."""

    def __init__(self, sample: Sampled) -> None:
        self.__dict__.update(sample.__dict__, means={})
        self.sample, self.views = sample, {}  # type: Sampled, dict[Any, View]
        self.extension = sample.extension = self

    def suited(self, items: Sequence[Any]) -> Outcomes:
        has_wait = any(v.has(Wait) for item in items if isinstance(item, Information) for v in item._values)
        return self if has_wait else self.sample

    def view(self, *exprs: Any) -> View:
        kinds = {(wait.args[1], wait.summand) for wait in sp.Tuple(*exprs).atoms(Wait)}
        if len(kinds) > 1:
            raise UndecidedError("Hitting times of different sequences cannot be asked about together.")
        if (kind := kinds.pop()) not in self.views:
            self.views[kind] = View(self.sample, *kind)
        return self.views[kind]

    def call(self, f: Any, values: Formulas) -> Formulas:
        return Sampled.call(self, f, values)

    def _finite_range(self, values: Formulas) -> list[Any] | None:
        return Sampled._finite_range(self, values)

    def _facts(self, *exprs: sp.Basic) -> Any:
        return self.sample.design.facts

    def _local(self, *exprs: Any) -> Any:
        raise UndecidedError("This cannot be worked out for a hitting time.")

    def _mean(self, value: sp.Expr) -> sp.Expr:
        return (
            (view := self.view(value)).paths.mean(view.there(value))
            if value.has(Wait)
            else self.sample.mean(value)
        )

    def _past(self, view: View, algebra: Generated) -> Generated | None:
        """The past of the chain, if the σ-algebra is that of the sequence or of its sums up to some time."""
        for vector in (g for g in algebra.formulas if isinstance(g, Vector) and len(algebra.formulas) == 1):
            term = vector.at(j := new_index())
            if term == Entry(view.base, j) or (view.lag and term == view.back(Entry(view.own, j + 1))):
                return Generated((view.paths.coordinates[0].part(sp.S.Zero, vector.length + view.lag),))
        return None

    def measurable(self, values: Formulas, algebra: Generated) -> Verdict:
        view = self.view(*values, *algebra.formulas)
        past = self._past(view, algebra)
        if past is None:
            return Verdict("undecided", "A hitting time is compared only with the past of its own sequence.")
        return view.paths.measurable(tuple(map(view.there, values)), past)

    def conditional_mean(self, value: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
        if not sp.Tuple(value, *algebra.formulas).has(Wait):
            return self.sample.conditional_mean(value, algebra, on_null)
        view = self.view(value, *algebra.formulas)
        given = self._past(view, algebra) or Generated(tuple(map(view.there, listed(algebra.formulas))))
        return view.back(view.paths.conditional_mean(view.there(value), given, on_null))

    def _at(self, name: str, values: Formulas, given: Formulas, point: Any) -> sp.Expr:  # type: ignore[override]
        view = self.view(*values, *given)
        return view.paths._at(name, tuple(map(view.there, values)), tuple(map(view.there, given)), point)

    def law(self, values: Formulas, given: sp.Basic | None, inexact: bool) -> Measure:
        view = self.view(*values, sp.true if given is None else given)
        return view.paths.law(
            tuple(map(view.there, values)), None if given is None else view.there(given), inexact
        )

    def almost_surely(self, condition: sp.Basic) -> Verdict:
        if not condition.has(Wait):
            return self.sample.almost_surely(condition)
        verdict = (view := self.view(condition)).paths.almost_surely(view.there(condition))
        return replace(verdict, witness=None if verdict.witness is None else view.back(verdict.witness))

    def integrable(self, value: sp.Expr) -> Verdict:
        return (view := self.view(value)).paths.integrable(view.there(value))


def first_entry(X: RandomVariable, members: Any, start: sp.Expr) -> tuple[Outcomes, sp.Expr]:
    """The formula for the first n ≥ start with X[n] in a set, and the space that can work with it."""
    omega, j = X._outcomes, new_index()
    term = X._vector.at(j)  # type: ignore[union-attr]
    condition = omega.preimage(tuple(term) if isinstance(term, sp.Tuple) else (term,), region_of(members))
    nodes, summand = nodes_of(condition) or nodes_of(term), sp.false
    if isinstance(omega, Paths) and not isinstance(omega, Stopped):
        base, state = omega.course.bases[0], omega.course.at(j, coordinates(len(omega.course.bases)))
    else:
        sample: Any = getattr(omega, "sample", omega) if isinstance(omega, Stopped) else omega
        bases = [base for base in sample.design.plates if term.has(base)]
        plate = sample.design.plates[base := bases[0]] if len(bases) == len(nodes) == 1 else None
        if plate is None or not plate.is_iid or not sample.own.isdisjoint(plate.power.factor.parameters):
            raise UndecidedError(
                "A hitting time needs a Markov chain, independent entries of one law, or their partial sums."
            )
        state = {Entry(base, j): _X}
        if (
            isinstance(node := nodes[0], Total)
            and (found := _summand(node))
            and (node.low + found[1], node.length) == (0, j + 1)
        ):
            summand, state = found[0], {node: _X}
        omega = sample.extension or Stopped(sample)
    if (condition := condition.xreplace(state)).has(j) or nodes_of(condition):
        raise UndecidedError("A hitting time needs a set of states that does not move with time.")
    return omega, start + Wait.of(condition, base, start, summand)
