"""The space of the paths of one chain."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import total
from bayesmeasure.core import TOLERANCE, LimitError, MeasureError, UndecidedError, Verdict
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import at_parameters
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.kernels.markov.graphs import atoms_of
from bayesmeasure.measures.kernels.markov.recurrences import plain, zeros_of
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.operations import normalising
from bayesmeasure.measures.summaries import covariance_under
from bayesmeasure.measures.terms import Region, recognised
from bayesmeasure.processes.paths import growth, markov, reach, stopping
from bayesmeasure.processes.paths.entries import Course, Unordered, cases_in, local
from bayesmeasure.processes.paths.formulas import INFINITY, Wait, nodes_of
from bayesmeasure.processes.trajectories import Trajectory
from bayesmeasure.regions import Case, as_condition, positive
from bayesmeasure.spaces import Graph, Outcomes, holds_for_all, space_of
from bayesmeasure.spaces.charted import Formulas, Generated, by_cases, equal_to, evaluated, functions, related
from bayesmeasure.spaces.sampled import Sampled
from bayesmeasure.symbolic import Entry, Held, Label, Vector, listed, new_index, substitute

#: A path with at most this many outcomes is listed, as any finite space is.
_MOST_LISTED = 5000
#: The first times, at which a claim about every time is tried.
FIRST_TIMES = range(4)
#: A coefficient that is this small beside the others is put down to the rounding of floats.
_ROUNDING = 1e-13


def _at_finite_times(condition: sp.Basic, *values: sp.Expr) -> sp.Basic:
    """A condition on X[T] is false where T = ∞."""
    times = {entry.index for entry in sp.Tuple(*values).atoms(Entry) if entry.index.has(Wait)}
    return sp.And(condition, *(sp.Lt(time, INFINITY, evaluate=False) for time in times))


def _without_rounding(gap: sp.Expr, scale: sp.Expr) -> sp.Expr:
    """A difference of two formulas with floats in them, without the terms that rounding explains."""

    def sizes(expr: sp.Expr) -> dict[sp.Expr, sp.Expr]:
        found: dict[sp.Expr, sp.Expr] = {}
        for term in sp.Add.make_args(sp.expand(plain(expr))):
            number, rest = term.as_independent(*term.free_symbols, as_Add=False)
            found[rest] = found.get(rest, 0) + number
        return found

    least = _ROUNDING * max(abs(size.evalf()) for size in sizes(scale).values())
    return sp.Add(*(size * rest for rest, size in sizes(gap).items() if abs(size.evalf(30)) > least))


class Paths(Sampled):
    """A probability space whose outcomes are the paths of a chain. Formulas are built as for a sample."""

    def __init__(self, measure: Measure, bases: Sequence[sp.Symbol]) -> None:
        Outcomes.__init__(self, measure)
        chain: Any = measure._form
        self.course = Course(chain, bases, chain.initial.marked(chain.conditions, chain.inexact))
        term = self.course.state(j := new_index())
        self.coordinates = (Vector.of(term[0] if len(term) == 1 else sp.Tuple(*term), j, 0, chain.length),)
        self.own, self.whole, self.inexact, self.means = frozenset(bases), sp.true, chain.inexact, {}

    def _facts(self, *exprs: sp.Basic) -> Any:
        return self.course.facts

    def _local(self, *exprs: Any) -> Any:
        if sp.Tuple(*exprs).has(Wait, Vector):
            raise UndecidedError(
                "This cannot be worked out for a hitting time, or for a path of symbolic length."
            )
        return local(self.course, *exprs)

    # Functions and sets

    def compare(self, relation: str, a: sp.Expr, b: sp.Expr) -> sp.Basic:
        defined = []
        if a.has(Wait) or b.has(Wait):
            for side in (side for side in (a, b) if side.is_Add and not side.has(Entry, sp.Piecewise)):
                if side.xreplace(dict.fromkeys(waits := side.atoms(Wait), sp.oo)) is sp.nan:
                    # ∞ − ∞ compares with nothing.
                    defined.append(sp.Or(*(sp.Lt(wait, INFINITY, evaluate=False) for wait in waits)))
            a, b = (INFINITY if side is sp.oo else side for side in (a, b))
        return _at_finite_times(sp.And(related(a, relation, b), *defined), a, b)

    def preimage(self, values: Formulas, region: Region) -> sp.Basic:
        condition = _at_finite_times(functions.preimage(self, values, region), *values)  # type: ignore[arg-type]
        # No set of numbers holds ∞.
        return (
            condition & sp.Lt(values[0], INFINITY, evaluate=False)
            if not region.predicate and isinstance(values[0].as_coeff_Add()[1], Wait)
            else condition
        )

    def call(self, f: Function, values: Formulas) -> Formulas:
        """A formula is about numbers, so a function of labels is called at each of them."""
        if any(isinstance(value, Vector) for value in values) or not self._has_labels:
            return super().call(f, values)
        if (keys := self._finite_range(values)) is None:
            raise UndecidedError(
                "A function of labelled states needs to know them all. Use a number for the time."
            )
        if not any(isinstance(entry, Label) for key in keys for entry in points.coordinates(key)):
            return super().call(f, values)
        return functions._value_by_value(f, values, keys)

    @cached_property
    def _has_labels(self) -> bool:
        chain = self.course.chain
        if chain.graph is not None:
            states = () if isinstance(chain.graph.states, range) else chain.graph.states
            return any(isinstance(entry, Label) for state in states for entry in points.coordinates(state))
        pieces = (piece for form in (chain.initial, *chain.rows) for piece in form.pieces)
        return chain.step is None and any(entry.has(Label) for piece in pieces for entry in piece.point)

    def _finite_range(self, values: Formulas) -> list[Any] | None:
        nodes, graph = nodes_of(sp.Tuple(*values)), self.course.chain.graph
        time = nodes[0].index if nodes and isinstance(nodes[0], Entry) else 0
        if graph is None or not set(nodes) <= set(self.course.state(time)):
            return super()._finite_range(values)
        places = (self.course.at(time, points.coordinates(state)) for state in graph.states)
        return list(dict.fromkeys(points.key([evaluated(v, place) for v in values]) for place in places))

    def require(self, condition: sp.Basic, complaint: str) -> None:
        if condition is not sp.true and not self.almost_surely(condition):
            raise MeasureError(complaint)

    # σ-algebras

    def measurable(self, values: Formulas, algebra: Generated) -> Verdict:
        m, generators = markov.horizon(self.course, algebra.formulas), set(listed(algebra.formulas))
        for value in (v for v in listed(values) if v not in generators):
            if m is not None and markov.is_known(value, m, self.course.facts):
                continue
            if self.used(value.xreplace(dict.fromkeys(generators, sp.Dummy(real=True)))):  # type: ignore[misc]
                return self._told_apart(values, algebra)
        return Verdict("proved", "It is a function of the generators.")

    def _told_apart(self, values: Formulas, algebra: Generated) -> Verdict:
        whole = sp.Tuple(sp.Tuple(*values), sp.Tuple(*algebra.formulas))
        symbols = reach.clocks(whole, self.own)
        for n in FIRST_TIMES if symbols else [0]:
            some, given = (
                listed(part.args)
                for part in whole.xreplace({s: sp.Integer(n + bool(s.is_positive)) for s in symbols})
            )
            if not sp.Tuple(*some, *given).has(Wait):
                omega, found, _ = self._local(*some, *given)
                verdict = omega.measurable(found[: len(some)], omega.generate(found[len(some) :]))
            else:
                verdict = self.equal(some[0], self.conditional_mean(some[0], Generated(given), sp.S.Zero))
            if verdict.status == "refuted":
                return Verdict("refuted", "It tells two paths apart, and the σ-algebra does not.")
        if symbols or whole.has(Wait):
            return Verdict("undecided", "It was not shown to be a function of the generators.")
        return verdict

    def factor(self, values: Formulas, through: Formulas, inexact: bool) -> Callable[..., Any]:
        omega, found, _ = self._local(*(values := listed(values)), *listed(through))
        return omega.factor(found[: len(values)], found[len(values) :], inexact)

    # Integrals

    def _mean(self, value: sp.Expr) -> sp.Expr:
        """Where a probability may be 0, as 1 − p in Bernoulli(p) may, that is a case of its own."""
        course, ends = self.course, []
        for c in self.course.law.conditions if value.has(Wait) else ():
            if c.relation == ">=" and (zeros := zeros_of(c.expr, course.facts)):
                course = course.given(positive(c.expr))
                ends += [values for values, _ in zeros]
        general, cases = stopping.mean(course, value), []
        for values in ends:
            at_end = Paths(Measure._of(self.course.chain.at(values)), self.course.bases).mean(
                value.xreplace(values)
            )
            if sp.simplify(at_end - substitute(general, values)) != 0 and at_end != substitute(
                general, values
            ):
                cases.append((at_end, sp.And(*(sp.Eq(*pair) for pair in values.items()))))
        return sp.piecewise_fold(sp.Piecewise(*cases, (general, True))) if cases else general

    def mean(self, value: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
        if isinstance(value, Vector):
            raise LimitError("A whole path has no tuple of means. Ask about an entry, as in E(X[n]).")
        if given is None or given is sp.true:
            if value not in self.means:
                self.means[value] = self._mean(value)
            return self.means[value]
        chance, part, facts = (
            self._chance(given),
            self.mean(self.cases([(value, given)], sp.S.Zero)),  # type: ignore[misc]
            self._facts(),
        )
        shares = [
            Case(sp.nan if below == 0 else above if above.is_infinite else above / below, where + more)
            for below, where in cases_in(chance, facts)
            for above, more in cases_in(part, facts.given(*where))
        ]
        return total(shares, facts)

    def covariance(self, a: sp.Expr, b: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
        return covariance_under(partial(self.mean, given=given), a, b, self._facts())

    def conditional_mean(self, value: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
        generators = listed(algebra.formulas)
        whole = (m := markov.horizon(self.course, algebra.formulas)) is not None
        if not generators:
            return self.mean(value)
        with suppress(Unordered):
            if not whole and not sp.Tuple(*generators).has(Wait, Vector):
                m = self.course.times(*generators)[-1]
            if m is not None and on_null == 0 and (whole or set(self.course.state(m)) <= set(generators)):
                found = value if m is sp.oo else markov.conditional_mean(self.course, value, m)
                is_last = all(markov.is_known(g, m, self.course.facts) for g in generators)
                if is_last and (whole or set(nodes_of(found)) <= set(generators)):
                    return found
        if not sp.Tuple(value, *generators).has(Wait):
            omega, (formula, *given), meanings = self._local(value, *generators)
            return substitute(
                omega.conditional_mean(formula, omega.generate(tuple(given)), on_null), meanings
            )
        atoms = [equal_to(generators, points.coordinates(key)) for key in self._values_taken(generators)]
        return by_cases([*((self.mean(value, event), event) for event in atoms), (on_null, sp.true)])

    def _values_taken(self, values: Formulas) -> list[Any]:
        if (table := atoms_of(self.law(values, None, False)._form)) is None:
            raise UndecidedError("Next to a hitting time, one can condition only on finitely many values.")
        return table.keys()

    def _at(self, name: str, values: Formulas, given: Formulas, point: Any) -> sp.Expr:  # type: ignore[override]
        """A mean or a covariance where the given formulas are at a point."""
        point, state = (
            points.coordinates(point),
            self.course.state(given[0].index if isinstance(given[0], Entry) else 0),
        )
        if sp.Tuple(*values, *given).has(Wait) and not any(entry.free_symbols for entry in point):
            return getattr(self, name)(*values, _at_finite_times(equal_to(given, point), *given))
        if given == state and any(entry.free_symbols for entry in (*point, state[0].index)):
            moment = self.conditional_mean if name == "mean" else self.conditional_covariance
            return substitute(
                moment(*values, Generated(given), sp.S.Zero),  # type: ignore[call-arg]
                dict(zip(given, point, strict=True)),
            )
        omega, found, _ = self._local(*values, *given)
        return getattr(omega, f"{name}_at")(*found[: len(values)], found[len(values) :], point)

    def mean_at(self, value: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        return self._at("mean", (value,), given, point)

    def covariance_at(self, a: sp.Expr, b: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        return self._at("covariance", (a, b), given, point)

    def law(self, values: Formulas, given: sp.Basic | None, inexact: bool) -> Measure:
        if values == self.coordinates and given is None:
            return self.measure
        values, event = listed(values), sp.true if given is None else given
        if not sp.Tuple(*values, event).has(Wait):
            omega, (condition, *found), _ = self._local(event, *values)
            if given is None and tuple(found) == omega.coordinates:
                return Measure._of(omega.measure._form.marked(inexact=inexact))
            return omega.law(tuple(found), None if given is None else condition, inexact)
        form = stopping.law(self.course, values, self.indicator(event))
        if given is not None:
            self._chance(given)
        form = form.changed(normalised=True) if given is None else normalising.normalised(form)
        return Measure._of(recognised(form).marked(inexact=inexact))

    def law_given_values(self, values: Formulas, given: Formulas, inexact: bool) -> Kernel:
        if sp.Tuple(*values, *given).has(Wait):
            events = {key: equal_to(given, points.coordinates(key)) for key in self._values_taken(given)}
            return Kernel({key: self.law(values, event, inexact) for key, event in events.items()})
        omega, found, _ = self._local(*(values := listed(values)), *given)
        return omega.law_given_values(found[: len(values)], found[len(values) :], inexact)

    # Verdicts. One with a symbol among its times is about every value of that symbol.

    def everywhere(self, condition: sp.Basic) -> Verdict:
        return replace(self.almost_surely(condition), witness=None)

    def almost_surely(self, condition: sp.Basic) -> Verdict:
        if condition is sp.true:
            return Verdict("proved", "It holds identically.")
        if symbols := reach.clocks(condition, self.own):
            return self._always(condition, symbols)
        if condition.has(Wait):
            verdict = holds_for_all(self.probability(~condition), "==", Measure._of(self.course.law))
        else:
            omega, (formula,), _ = self._local(condition)
            verdict = omega.almost_surely(formula)
        if verdict.status == "refuted":
            return Verdict("refuted", "Its complement is not null.", ~condition)
        return (
            verdict if verdict.status == "undecided" else replace(verdict, reason="Its complement is null.")
        )

    def _always(self, condition: sp.Basic, symbols: list[sp.Symbol]) -> Verdict:
        finding = reach.holds_always(self.course, condition)
        if finding.status == "refuted":
            times, state = finding.point[: len(symbols)], finding.point[len(symbols) :]
            when = ", ".join(f"{s.name} = {t}" for s, t in zip(symbols, times, strict=True))
            place = (
                f" in the state {user_point(state, self.inexact)!r}, which the chain can reach"
                if state
                else ""
            )
            event = sp.Not(condition).xreplace(dict(zip(symbols, times, strict=True)))
            if state and (entries := nodes_of(event)):
                there = equal_to(self.course.state(entries[0].index), state)
                event = there if self.course.chain.graph or self.course.chain.step.has_finite_rows else event  # type: ignore[union-attr]
            return Verdict("refuted", f"It fails for {when}{place}{at_parameters(finding)[1]}.", event)
        for n in FIRST_TIMES if finding.status != "proved" else ():
            early = condition.xreplace({s: sp.Integer(n + bool(s.is_positive)) for s in symbols})
            with suppress(UndecidedError, LimitError):
                if (verdict := self.almost_surely(early)).status == "refuted":
                    return replace(
                        verdict,
                        reason=f"It fails for {symbols[0].name} = {n + bool(symbols[0].is_positive)}.",
                    )
        reasons = {
            "proved": "It holds at every time, in each state that the chain can reach.",
            "checked": "It holds at the times and states tried.",
            "undecided": "It was shown neither to hold always, nor to fail in a state that is reached.",
        }
        return Verdict(
            finding.status,
            reasons[finding.status],
            tolerance=TOLERANCE if finding.status == "checked" else None,
        )

    def _compared(self, a: sp.Expr, relation: str, b: sp.Expr) -> Verdict:
        """Whether a stands in the relation to b almost surely."""
        if (
            a == b
            or isinstance(a, Label)
            or isinstance(b, Label)
            or ((a - b).has(Label) and not (a - b).has(sp.Piecewise))
        ):
            return self.almost_surely(related(a, relation, b))
        symbols = {node: sp.Dummy(real=True, integer=node.is_integer) for node in nodes_of(sp.Tuple(a, b))}
        a, b, facts = a.xreplace(symbols), b.xreplace(symbols), self._facts()
        is_inexact, is_rounded, failing = self.inexact or sp.Tuple(a, b).has(Held), False, []
        for (x, y), where in cases_in(sp.Tuple(a, b), facts):
            if is_zero(gap := x - y, facts.given(*where)):
                continue
            gap = sp.expand(plain(gap))
            if is_inexact and (kept := _without_rounding(gap, x + 2 * y)) != gap:
                gap, is_rounded = kept, True
            failing.append(as_condition([where]) & ~related(sp.factor(gap), relation, sp.S.Zero))
        verdict = self.almost_surely(substitute(~sp.Or(*failing), {new: old for old, new in symbols.items()}))
        return (
            replace(verdict, status="checked", tolerance=_ROUNDING)
            if is_rounded and verdict.status == "proved"
            else verdict
        )

    def equal(self, a: sp.Expr, b: sp.Expr) -> Verdict:
        return self._compared(a, "==", b)

    def integrable(self, value: sp.Expr) -> Verdict:
        if (verdict := growth.integrable(self.course, value)) is not None:
            return verdict
        return super().integrable(value)

    def compare_integrals(self, a: sp.Expr, relation: str, b: sp.Expr, algebra: Generated) -> Verdict:
        first, second = (self.conditional_mean(x, algebra, sp.S.Zero) for x in (a, b))
        return self._compared(first, relation, second)

    def independent(self, g: Generated, h: Generated, given: Generated) -> Verdict:
        sides = [listed(side.formulas) for side in (g, h, given)]
        omega, found, _ = self._local(*(formula for side in sides for formula in side))
        first, second = len(sides[0]), len(sides[0]) + len(sides[1])
        parts = (found[:first], found[first:second], found[second:])
        return replace(omega.independent(*map(omega.generate, parts)), witness=None)


def paths_of(measure: Measure, name: str) -> Paths:
    chain: Any = measure._form
    if chain.transition.states is None and chain.step is not None:
        whole = [x.is_integer for x in chain.step.state]
    elif isinstance(states := chain.graph and chain.graph.states, range):
        whole = [True]
    else:
        columns = zip(
            *(s if isinstance(s, tuple) else (s,) for s in states or [(None,) * chain.width]), strict=True
        )
        whole = [all(type(entry) is int for entry in column) or None for column in columns]
    labels = [name] if chain.width == 1 else [f"{name}{i}" for i in range(chain.width)]
    return Paths(
        measure, [sp.Dummy(label, integer=w or None) for label, w in zip(labels, whole, strict=True)]
    )


@space_of.rule(20)
def of_one_chain(graph: Graph) -> Outcomes | None:
    (node, *others) = graph.values()
    if others or not isinstance(chain := node.law._form, Trajectory):
        return None
    if chain.width == 1 and (chain.size or _MOST_LISTED + 1) <= _MOST_LISTED:
        return None
    omega = paths_of(node.law, node.name)
    omega.named = {node.name: slice(0, 1)}
    return omega
