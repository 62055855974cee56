"""Formulas in the entries of a chain at fixed times: their means and their laws."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

import sympy as sp

from bayesmeasure.answers import agree, total
from bayesmeasure.core import Provenance, Rules, UndecidedError, check, rest_on
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels.markov.graphs import atoms_of
from bayesmeasure.measures.kernels.markov.recurrences import summed
from bayesmeasure.measures.kernels.markov.steps import Step
from bayesmeasure.measures.operations import formula_cases
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.processes.paths import bounds, moments
from bayesmeasure.processes.paths.formulas import nodes_of, offsets, operation_of
from bayesmeasure.processes.trajectories import Trajectory
from bayesmeasure.regions import (
    INFINITE,
    Case,
    Constraint,
    Facts,
    Piece,
    between,
    known_range,
    nonnegative,
    positive,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.spaces.charted import Charted, evaluated
from bayesmeasure.symbolic import (
    Discrete,
    Entry,
    Numerical,
    Ranged,
    Total,
    by_extremes,
    new_index,
    substitute,
    written_out,
)
from bayesmeasure.tables import Table

#: Up to this time, the law of a chain on the integers is quicker to list than its moments are to solve for.
_EARLY = 40
#: A formula with more cases than this is left as it is.
_MOST_CASES = 8
#: The joint law settles whether a mean exists in good time only if it nests at most so many integrals.
_MOST_NESTED = 2
_ON_NUMBERS: dict[Any, Callable[[Any, Any], Any]] = {sp.Add: add, sp.Mul: mul, sp.Max: max, sp.Min: min}


class Unordered(UndecidedError):
    """Which of two times comes first depends on the symbols."""

    def __init__(self, gap: sp.Expr) -> None:
        super().__init__(
            f"The answer depends on whether {gap} ≥ 0. Write the later time as a sum, as in X[n + m]."
        )
        self.constraint: Constraint = nonnegative(gap)


class Course:
    """A chain, with the symbols that stand for the coordinates of its path, and its `law` at time 0."""

    def __init__(self, chain: Trajectory, bases: Sequence[sp.Symbol], law: Form) -> None:
        self.chain, self.bases, self.law, self.facts = chain, tuple(bases), law, law.facts

    def starting(self, law: Form) -> "Course":
        return Course(self.chain, self.bases, law.marked(self.law.conditions))

    def given(self, *more: Constraint) -> "Course":
        return self.starting(self.law.marked(more))

    def state(self, time: Any) -> tuple[Entry, ...]:
        return tuple(Entry(base, time) for base in self.bases)

    def at(self, time: Any, point: Sequence[sp.Expr]) -> dict[Any, sp.Expr]:
        return dict(zip(self.state(time), point, strict=True))

    def times(self, *exprs: sp.Basic) -> list[sp.Expr]:
        """The times of the entries in some formulas, in order."""
        found: list[sp.Expr] = []
        for time in sp.ordered({entry.index for entry in sp.Tuple(*exprs).atoms(Entry)}):
            found.insert(sum(is_earlier(other, time, self.facts) for other in found), time)
        return found


def is_earlier(a: sp.Expr, b: sp.Expr, facts: Facts) -> bool:
    """Whether a ≤ b, or else b ≤ a."""
    if (gap := b - a).is_number:
        return bool(gap >= 0)
    if facts.is_nonnegative(gap) or facts.is_nonnegative(-gap):
        return facts.is_nonnegative(gap)
    raise Unordered(gap)


def _running(course: Course, nodes: list[Any]) -> Form | None:
    """The joint law of entries, sums and extremes, by carrying their values along with the state.

    It is None unless the times are numbers, and the chain has finitely many states at each.
    """
    spans: list[tuple[int, int, Any, Any]] = []
    for node in nodes:
        term, join = (
            (node, sp.Add)
            if isinstance(node, Entry)
            else (node.at(node.low + (j := new_index())), operation_of(node))
        )
        times = {node.index} if isinstance(node, Entry) else set(offsets(node))
        length = sp.S.One if isinstance(node, Entry) else node.length
        if (
            join is None
            or len(times) != 1
            or not (first := times.pop()).is_Integer
            or not length.is_Integer
            or term.has(Ranged)
        ):
            return None
        if isinstance(node, Ranged) and (
            {e.index for e in term.atoms(Entry)} != {first + j} or not term.free_symbols <= {j, *course.bases}
        ):
            return None
        spans.append(
            (
                int(first),
                int(first + length),
                _ON_NUMBERS[join],
                term if isinstance(node, Entry) else term.subs(j, _TIME - first),
            )
        )
    if (atoms := atoms_of(course.law)) is None:
        return None
    conditions, inexact, values = set(course.law.conditions), course.law.inexact, {}  # type: Any, Any, Any
    front = {
        (state, (None,) * len(nodes)): w for state, w in zip(atoms.keys(), atoms.weights.keys(), strict=True)
    }
    rows: dict[Hashable, list[Any]] = {}

    def seen(i: int, state: Hashable, time: int, memory: Any) -> Any:
        first, end, join, term = spans[i]
        if not first <= time < end:
            return memory
        if (key := (i, state, time if timed[i] else None)) not in values:
            index = first if isinstance(nodes[i], Entry) else _TIME
            values[key] = points.key(
                evaluated(
                    term.xreplace(course.at(index, points.coordinates(state))), {_TIME: sp.Integer(time)}
                )
            )
        return values[key] if memory is None else join(memory, values[key])

    timed = [term.xreplace(dict.fromkeys(term.atoms(Entry), sp.Dummy())).has(_TIME) for *_, term in spans]
    for time in range(last := max(end for _, end, _, _ in spans)):
        front, before = {}, front
        for (state, memory), weight in before.items():
            memory = tuple(seen(i, state, time, old) for i, old in enumerate(memory))
            if time + 1 < last and state not in rows:
                if (table := atoms_of(row := course.chain.transition.row(state))) is None:
                    return None
                rows[state] = list(zip(table.keys(), table.weights.keys(), strict=True))
                conditions, inexact = conditions | set(row.conditions), inexact or row.inexact
            for following, chance in rows[state] if time + 1 < last else [(None, 1)]:
                front[following, memory] = front.get((following, memory), 0) + weight * chance
            check(20)
        front = {key: sp.expand(w) if isinstance(w, sp.Expr) else w for key, w in front.items()}
    if inexact:
        rest_on(Provenance.ROUNDED)
    return Listed(Table.of([memory for _, memory in front], list(front.values())), tuple(conditions), inexact)


_TIME = sp.Dummy("t", integer=True)


def local(course: Course, *exprs: Any) -> tuple[Charted, tuple[Any, ...], dict[sp.Symbol, sp.Expr]]:
    """A space with few coordinates, the formulas on it, and what its coordinates stand for."""
    whole = sp.Tuple(*exprs)
    nodes = nodes_of(whole)
    law = _running(course, nodes) if whole.has(Ranged) else None
    if law is None:
        if (whole := by_extremes(written_out(whole))).has(Ranged):
            raise UndecidedError("No law was found for a sum or an extreme of a symbolic number of states.")
        times = course.times(whole) or [sp.S.Zero]
        nodes, law = (
            [entry for time in times for entry in course.state(time)],
            course.chain.entries(times, course.law),
        )
    omega = Charted(Measure._of(law.marked(course.law.conditions)))
    names = dict(zip(nodes, omega.coordinates, strict=True))
    return omega, tuple(substitute(expr, names) for expr in whole), {x: node for node, x in names.items()}


#: (course, formula) ↦ the integral of the formula, where the law at time 0 need not have mass 1.
MEANS = Rules[sp.Expr]()


def mean_of(course: Course, value: sp.Expr) -> sp.Expr:
    check(200)
    if not nodes_of(value):
        return value if value.is_infinite else value * course.law.mass
    try:
        return without_needless_cases(MEANS(course, value), course.facts)
    except Unordered as error:
        sides = (error.constraint, error.constraint.negated())
        return total([Case(mean_of(course.given(side), value), (side,)) for side in sides], course.facts)


def cases_in(expr: sp.Expr, facts: Facts) -> Iterator[Case]:
    return branches(expr, expr.free_symbols, facts)


def without_needless_cases(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula without its cases for single values of an integer, where the general one is right too."""
    if (
        not isinstance(expr, sp.Piecewise)
        or expr.has(Numerical)
        or len(cases := list(cases_in(expr, facts))) > _MOST_CASES
    ):
        return expr
    for n in (s for s in sp.ordered(expr.free_symbols) if s.is_integer and s.is_positive):
        ranges = [known_range(n, facts.given(*where)) for _, where in cases]
        if not (early := [high for _, high in ranges if high.is_finite]) or max(early) > _MOST_CASES:
            continue
        late = facts.given(positive(n - max(early)))
        general = total(list(cases_in(expr, late)), late)
        gaps = (sp.piecewise_fold((general - expr).subs(n, k)) for k in range(1, int(max(early)) + 1))
        if all(
            not gap.has(sp.nan, sp.zoo) and agree(Piece(), gap, sp.S.Zero, facts).status == "proved"
            for gap in gaps
        ):
            return general
    return expr


def _is_listed(course: Course) -> bool:
    """Whether the first step leads to finitely many states."""
    return (
        bool(atoms := atoms_of(course.law))
        and atoms_of(course.chain.transition.row(atoms.key(0))) is not None  # type: ignore[union-attr]
    )


@MEANS.rule(10)
def term_by_term(course: Course, value: sp.Expr) -> sp.Expr | None:
    """A polynomial in sums has the sum of the means of its terms, if those are finite."""
    sums = {node: sp.Dummy() for node in nodes_of(value) if isinstance(node, Total)}
    if (
        not sums
        or not (masked := value.xreplace(sums)).is_polynomial(*sums.values())
        or masked.has(sp.Piecewise)
    ):
        return None
    degree = sp.total_degree(masked, *sums.values())
    if (
        all(node.length.is_Integer for node in sums)
        and _is_listed(course)
        and (degree > 1 or all(node.length <= _EARLY for node in sums))
    ):
        return None
    node, symbol = next(iter(sums.items()))
    back, k = {new: old for old, new in sums.items()}, Discrete("k")
    constant = masked.subs(symbol, 0)
    factor = sp.expand((masked - constant) / symbol).xreplace(back)
    where = between(node.low, k, node.high - 1)
    try:
        part = summed(
            mean_of(course.given(*where), written_out(node.at(k), 2) * factor), k, where, course.facts
        )
    except UndecidedError:
        if not node.length.is_Integer:
            raise
        part = sp.Add(*(mean_of(course, node.at(node.low + i) * factor) for i in range(node.length)))
    parts = (part, mean_of(course, constant.xreplace(back)))
    return None if sp.Tuple(*parts).has(*INFINITE) else total([Case(part) for part in parts], course.facts)


@MEANS.rule(20)
def by_the_tower(course: Course, value: sp.Expr) -> sp.Expr | None:
    """The last entry is replaced by its mean given the one before, and so on down to time 0."""
    if value.has(Ranged):
        return None
    times = course.times(value)
    is_symbolic = atoms_of(course.law) is None and not any(piece.variables for piece in course.law.pieces)
    is_early = all(time.is_Integer and time <= _EARLY for time in times)
    if times == [0] or (
        not is_symbolic and _is_listed(course) and (is_early or course.chain.graph is not None)
    ):
        return None
    if (step := course.chain.step) is None:
        return None
    if (found := _iterated(course, step, value)) is None or _may_iterate(course, step, value):
        return found
    depth = (0 if step.has_finite_rows else times[-1]) + int(not bounds.has_few_points(course.law))
    if sp.S(depth).is_Integer and depth <= _MOST_NESTED:
        return None
    raise UndecidedError(
        "The formula takes both signs, and its absolute value was not shown to have a finite mean. "
        "Without that, the mean cannot be taken one step at a time, and it may not exist."
    )


def _may_iterate(course: Course, step: Step, value: sp.Expr) -> bool:
    """Whether the formula is shown to have one sign (Tonelli), or to be integrable (Fubini)."""
    times = course.times(value)
    if bounds.has_few_points(course.law) and (times[-1] == 1 or step.has_finite_rows):
        return True
    states = {e: sp.Dummy(real=True, integer=e.is_integer) for t in times for e in course.state(t)}
    known = course.facts.given(*step.facts.constraints)
    for time in times:
        place = {x: states[e] for x, e in zip(step.state, course.state(time), strict=True)}
        known = known.given(*(c.at(place) for c in step.region))

    def has_one_sign(f: sp.Expr) -> bool:
        return any(known.is_nonnegative(side * f.xreplace(states)) for side in (1, -1))

    def is_integrable(f: sp.Expr) -> bool:
        order = bounds.degree(f)
        if order is not None and (order == 0 or bounds.has_moments(step, course.law, order)):
            return True
        size = _iterated(course, step, f if has_one_sign(f) else f**2)
        return size is not None and bounds.is_shown_finite(size)

    if has_one_sign(value):
        return True
    back = {new: old for old, new in states.items()}
    return all(is_integrable(f.xreplace(back)) for f in moments.combination(value.xreplace(states), (*back,)))


def _iterated(course: Course, step: Step, value: sp.Expr) -> sp.Expr | None:
    """∫ μ(dx₀) ∫ K(x₀)(dx₁) … value, which may be finite though the formula has no mean."""
    times = course.times(value)
    is_symbolic = atoms_of(course.law) is None and not any(piece.variables for piece in course.law.pieces)
    g, facts = value, course.facts.given(*step.facts.constraints)
    for earlier, time in reversed(list(zip([0, *times], times, strict=False))):
        hidden = {e: sp.Dummy(real=True, integer=e.is_integer) for e in g.atoms(Entry) if e.index != time}
        g = g.xreplace(hidden | course.at(time, step.state))
        if (is_symbolic and (time - earlier).is_Integer) and time - earlier <= 2:
            g = reduce(lambda h, _: step.mean(h, facts), range(time - earlier), g)
        elif (following := moments.after(step, g, time - earlier, facts)) is not None or (
            following := moments.step_by_step(step, g, time - earlier, facts)
        ) is not None:
            g = following
        elif len(times) == 1 and (atoms := atoms_of(course.law)) and len(atoms) == 1:
            found = moments.by_a_clock(step, g, points.coordinates(atoms.key(0)), time, facts)
            return None if found is None else found * course.law.mass
        else:
            return None
        g = substitute(
            g,
            dict(zip(step.state, course.state(earlier), strict=True))
            | {new: old for old, new in hidden.items()},
        )
    return mean_of(course, g) if not nodes_of(g) else _at_the_start(course, g, facts)


def _at_the_start(course: Course, g: sp.Expr, facts: Facts) -> sp.Expr:
    if any(piece.variables for piece in course.law.pieces):
        symbols = tuple(sp.Dummy(real=True) for _ in course.bases)
        terms = moments.combination(g.xreplace(course.at(0, symbols)), symbols)
        means = {f: total(formula_cases(course.law, symbols, f), facts) for f in terms}
        if not sp.Tuple(*means.values()).has(*INFINITE):
            return _tidied(sp.Add(*(c * means[f] for f, c in terms.items())), facts)
        return total(formula_cases(course.law, symbols, g.xreplace(course.at(0, symbols))), facts)
    cases = [Case(p.weight * evaluated(g, course.at(0, p.point)), p.where) for p in course.law.pieces]
    return _tidied(cases[0].value, facts) if len(cases) == 1 and not cases[0].where else total(cases, facts)


def _tidied(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula with its cases brought to the front."""
    return total(list(cases_in(expr, facts)), facts)


@MEANS.rule(30)
def of_each_summand(course: Course, value: sp.Expr) -> sp.Expr | None:
    if not value.is_Add or len(nodes_of(value)) <= 2 * len(course.bases):
        return None
    if any(len(nodes_of(term)) == len(nodes_of(value)) for term in value.args):
        return None
    parts = [mean_of(course, term) for term in value.args]
    return None if sp.Tuple(*parts).has(*INFINITE) else total(list(map(Case, parts)), course.facts)


@MEANS.rule(100)
def by_the_joint_law(course: Course, value: sp.Expr) -> sp.Expr:
    if (
        not value.has(Ranged)
        and course.times(value) == [0]
        and not any(p.variables for p in course.law.pieces)
    ):
        return _at_the_start(course, value, course.facts)
    omega, (formula,), _ = local(course, value)
    law = omega.measure._form
    if isinstance(law, Listed) and law.rows.is_symbolic and (atoms := atoms_of(law)) is not None:
        values = (
            evaluated(formula, dict(zip(omega.coordinates, points.coordinates(key), strict=True)))
            for key in atoms.keys()  # noqa: SIM118
        )
        return _tidied(sp.Add(*(w * v for w, v in zip(atoms.weights_list(), values, strict=True))), law.facts)
    return (
        total(formula_cases(law, omega.coordinates, formula), law.facts)
        if not isinstance(law, Listed)
        else omega.chart.integrate(formula)
    )
