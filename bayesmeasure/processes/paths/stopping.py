"""Formulas in hitting times, by the strong Markov property.

The path is followed step by step for as long as the formula looks at fixed times. From then on only the
time τ and the place of the first passage into any of its sets matter, and there the chain starts afresh.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.core import MeasureError, check
from bayesmeasure.integration import integrate
from bayesmeasure.measures.kernels.markov.graphs import atoms_of
from bayesmeasure.measures.kernels.markov.powers import evolved
from bayesmeasure.measures.kernels.markov.recurrences import plain
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Listed, Pieces
from bayesmeasure.processes.passages import (
    Passage,
    Target,
    by_formula,
    coordinates,
    passage_of,
    split,
    unsolved,
)
from bayesmeasure.processes.paths.entries import Course, cases_in, local, mean_of, without_needless_cases
from bayesmeasure.processes.paths.formulas import (
    INFINITY,
    Wait,
    cut,
    deadlines,
    nodes_of,
    offsets,
    operation_of,
    part_of,
    rewritten,
    settled,
    shifted,
)
from bayesmeasure.regions import Case, Conjunction, Piece, all_smoothed, at, linear, nonnegative
from bayesmeasure.symbolic import Discrete, Entry, Label, Prod, Ranged, Total, new_index, written_out

#: The steps of work for following one formula through one step of the chain.
_FOR_STEP = 2000
#: What X[T] stands for where T = ∞.
_NOWHERE = sp.Dummy("nowhere", real=True)
#: The factors of a product before the passage. They do not matter where the last factor is 0.
_EARLIER = sp.Dummy("earlier", real=True)


def _is_empty(law: Form) -> bool:
    return not (law.rows.charged.any() if isinstance(law, Listed) else law.pieces)


def _next_law(course: Course, law: Form) -> Form:
    if atoms_of(law) is None and not any(p.variables for p in law.pieces) and (step := course.chain.step):
        moves = [
            (p, move.at(dict(zip(step.state, p.point, strict=True))))
            for p in law.pieces
            for move in step.moves
        ]
        return Pieces(
            [p._replace(point=()).then(move) for p, move in moves], law.dimension, law.conditions, law.inexact
        )
    return evolved(course.chain.transition, law, sp.S.One)


def _is_ripe(formula: sp.Basic) -> bool:
    """Whether the formula looks at no fixed time after 0, and all its waits count from time 1."""
    fixed = [e.index for e in nodes_of(formula) if isinstance(e, Entry) and not e.index.has(Wait)]
    fixed += [time + (not node.length.has(Wait)) for node in formula.atoms(Ranged) for time in offsets(node)]
    starts = [wait.start - 1 for wait in formula.atoms(Wait)]
    if not all(time.is_Integer and time >= 0 for time in fixed + starts) or any(
        not n.length.has(Wait) and not n.length.is_Integer for n in formula.atoms(Ranged)
    ):
        raise unsolved("a formula in both a hitting time and the state at a symbolic or an earlier time")
    return not any(fixed + starts) and not deadlines(formula)


def _at_time_zero(course: Course, formula: Any, law: Form, under_way: bool) -> Iterator[tuple[Any, Form]]:
    """The formula once the present state is seen, with the part of the law on which it reads so."""
    if (wait := next((w for w in formula.atoms(Wait) if w.start == 0), None)) is not None:
        for part, value in zip(
            split(law, wait.target(law.dimension)), (sp.S.Zero, 1 + wait.starting(1)), strict=True
        ):
            if not _is_empty(part):
                yield from _at_time_zero(course, settled(formula.xreplace({wait: value})), part, under_way)
        return
    if formula.has(Wait) and not (_is_ripe(formula) and under_way):
        begun = [n for n in nodes_of(formula) if isinstance(n, Ranged) and 0 in offsets(n)]
        if any(operation_of(n) is None or not n.length.is_positive for n in begun):
            raise unsolved("a sum or an extreme up to this time")
        formula = formula.xreplace({node: cut(node, node.low + 1) for node in begun})
    if not formula.has(Wait) or not any(formula.has(entry) for entry in course.state(0)):
        yield formula, law
        return
    law = _as_atoms(law)
    if any(piece.variables for piece in law.pieces):
        raise unsolved("a formula in both a hitting time and a state with infinitely many values")
    for piece in law.pieces:
        yield (
            formula.xreplace(course.at(0, piece.point)),
            Pieces([piece], law.dimension, law.conditions, law.inexact),
        )


def _as_atoms(law: Form) -> Form:
    from_table = atoms_of(law)
    return law if from_table is None else Listed(from_table, law.conditions, law.inexact)


class Follower:
    """Finds the law of a tuple of formulas as pieces, or the mean of one as the points of pieces."""

    def __init__(self, averaging: bool) -> None:
        self.averaging = averaging

    def pieces(self, course: Course, formula: sp.Tuple) -> list[Piece]:
        found: list[Piece] = []
        front = {settled(formula): course.law}
        while front:
            waiting: dict[Any, list[Form]] = {}
            for old, law in front.items():
                check(_FOR_STEP)
                under_way = all(wait.start == 0 for wait in old.atoms(Wait))
                for new, part in _at_time_zero(course, old, law, under_way):
                    if not new.has(Wait):
                        found += self._without_waits(course.starting(part), new.xreplace({INFINITY: sp.oo}))
                    elif under_way and _is_ripe(new):
                        found += self._by_passage(course.starting(part), new)
                    elif under_way and (early := self._by_deadline(course.starting(part), new)) is not None:
                        found += early
                    else:
                        waiting.setdefault(shifted(new, 1), []).append(part)
            front = {new: _next_law(course, combining.summed(parts)) for new, parts in waiting.items()}
        return found

    def _without_waits(self, course: Course, formula: sp.Tuple) -> list[Piece]:
        if any(entry.index.is_negative for entry in formula.atoms(Entry)):
            raise unsolved("a state before the hitting time")
        if self.averaging:
            return [
                Piece(where=w, point=(v,)) for v, w in cases_in(mean_of(course, formula[0]), course.facts)
            ]
        if not nodes_of(formula):
            return [Piece((), w, mass, tuple(formula)) for mass, w in cases_in(course.law.mass, course.facts)]
        omega, values, _ = local(course, *formula)
        meanings = [
            (p, dict(zip(omega.coordinates, p.point, strict=True))) for p in omega.measure._form.pieces
        ]
        return [p._replace(point=tuple(value.xreplace(point) for value in values)) for p, point in meanings]

    def _constant(self, weight: sp.Expr, formula: Any, where: Conjunction = ()) -> Piece:
        values = tuple(formula.xreplace({INFINITY: sp.oo}))
        if not self.averaging:
            return Piece((), where, weight, values)
        return Piece(
            where=where, point=(values[0] if values[0] in (0, sp.oo, -sp.oo) else weight * values[0],)
        )

    def _by_deadline(self, course: Course, formula: sp.Tuple) -> list[Piece] | None:
        """For a formula in min(T, a number), where P(T ≤ n) is known."""
        chain, (wait, *others) = course.chain, nodes_of(formula)
        if (
            others
            or not isinstance(wait, Wait)
            or wait.start != 1
            or chain.graph is not None
            or not (step := chain.step)
        ):
            return None
        if (
            step.increment is not None
            or (step.form and step.form.size is not None)
            or not step.state[0].is_integer
        ):
            return None
        last = int(max(deadlines(formula))) + 1
        late = settled(formula.xreplace({wait: wait + last}))
        passage = None if late.has(Wait) else by_formula(chain, course.law, wait.target(chain.width))
        if passage is None or passage.by(1) is None:
            return None
        ended = [sp.S.Zero, *map(passage.by, range(1, last + 1)), course.law.mass]
        values = [formula.xreplace({wait: sp.Integer(t)}) for t in range(last)] + [late]
        ends = [t for t in range(last + 1) if t == last or values[t] != values[t + 1]]
        return [
            self._constant(ended[t + 1] - ended[s + 1], values[t])  # type: ignore[operator]
            for s, t in zip([-1, *ends], ends, strict=False)
        ]

    def _by_passage(self, course: Course, formula: sp.Tuple) -> list[Piece]:
        waits, width = formula.atoms(Wait), course.chain.width
        target = Target(sp.Or(*(wait.target(width).condition for wait in waits)), width)
        passage, tau = (
            passage_of(course.chain, course.law, target),
            sp.Dummy("τ", integer=True, positive=True),
        )
        formula, found = self._without_sums(course, formula, passage)
        found += (
            [self._constant(chance, self._for_ever(formula), where) for chance, where in passage.escapes()]
            if self._sees_infinity(formula)
            else []
        )

        def afresh(node: Any) -> sp.Expr:
            if isinstance(node, Entry):
                return Entry(node.base, node.index - tau)
            return tau - 1 + (node.starting(0) if len(waits) > 1 else 0)

        formula = settled(rewritten(formula, afresh))
        after: dict[Any, list[Piece]] = {}

        def going_on(place: Form | None) -> list[Piece]:
            if not nodes_of(formula):
                return [self._constant(sp.S.One, formula)]
            if place is None:
                raise unsolved("the state at the hitting time")
            key = (place.rows.key(0),) if isinstance(place, Listed) and len(place.rows) == 1 else place
            if key not in after:
                after[key] = self.pieces(course.starting(place), formula)
            if any(expr.has(_EARLIER) for piece in after[key] for expr in piece.expressions):
                raise unsolved("a product up to the hitting time")
            return after[key]

        if all(value == 0 for value in formula) and self.averaging:
            return found
        exits = passage.exits(0, sp.S.One)
        if not self.averaging:
            if not any(e.has(tau) for x in exits for piece in going_on(x.place) for e in piece.expressions):
                return found + [p.times(x.weight).within(*x.where) for x in exits for p in going_on(x.place)]
            return found + self._over_time(passage, tau, going_on, course)
        shapes = [
            _exponential(p.point[0], tau) if not any(c.involves(tau) for c in p.where) else None
            for x in exits
            for p in going_on(x.place)
        ]
        if None in shapes:
            cases = (
                integrate(p, p.point[0], course.facts)
                for p in self._over_time(passage, tau, going_on, course)
            )
            return found + [Piece(where=where, point=(value,)) for some in cases for value, where in some]
        diverging: set[Any] = set()  # where the highest moment diverges, it outweighs the lower ones
        for power, discount in sorted({key for shape in shapes for key in shape}, key=lambda key: -key[0]):  # type: ignore[union-attr]
            infinite = set()
            for x in passage.exits(power, discount):
                for p in going_on(x.place if x.place is not None or not exits else exits[0].place):
                    c = _exponential(p.point[0], tau).get((power, discount), 0)  # type: ignore[union-attr]
                    if c != 0 and not (x.weight is sp.oo and (x.where, discount) in diverging):
                        found.append(Piece(where=x.where + p.where, point=(c * x.weight,)))
                        infinite |= {(x.where, discount)} if x.weight is sp.oo else set()
            diverging |= infinite
        return found

    def _sees_infinity(self, formula: sp.Tuple) -> bool:
        """False if the formula is 0 where no set is ever hit, so that the chance of that is not needed."""
        with suppress(MeasureError):
            return not self.averaging or _at_infinity(formula)[0] != 0
        return True

    def _for_ever(self, formula: sp.Tuple) -> sp.Tuple:
        values = _at_infinity(formula)
        if (self.averaging or values[0] != 0) and values.has(_NOWHERE, _EARLIER):
            raise MeasureError(
                "The hitting time is ∞ with positive probability, and there is no state at that time. "
                "Condition on T < sp.oo, or ask about an event such as X[T] == 0."
            )
        if not self.averaging and values[0] != 0 and values.has(sp.oo, -sp.oo):
            raise MeasureError(
                "The hitting time is ∞ with positive probability. Ask for its law given T < sp.oo."
            )
        return values

    def _over_time(self, passage: Passage, tau: sp.Symbol, going_on: Any, course: Course) -> list[Piece]:
        """The pieces in which τ is a variable."""
        n = Discrete("n")
        pieces = [
            Piece((n,), (nonnegative(n - 1), *at(x.where, {tau: n})), x.weight.xreplace({tau: n})).then(
                p.at({tau: n})
            )
            for x in passage.at(tau)
            for p in going_on(x.place)
        ]
        return all_smoothed(pieces, course.facts)

    def _without_sums(
        self, course: Course, formula: sp.Tuple, passage: Passage
    ) -> tuple[sp.Tuple, list[Piece]]:
        """The formula without the terms of its sums that come before the passage, and the mean of those."""
        found = []
        for node in formula.atoms(Ranged):
            if (
                isinstance(node, Prod)
                and (beyond := node.length - min(formula.atoms(Wait), key=str) - 1) == 1
            ):
                formula = formula.xreplace({node: _EARLIER * node.at(node.high - beyond)})
                continue
            line = linear(formula[0].xreplace({node: (s := sp.Dummy())}), s)
            term = node.at(node.low + (j := new_index())).xreplace(
                course.at(j, coordinates(course.chain.width))
            )
            waits = sorted(node.length.atoms(Wait), key=str)
            is_plain = (
                self.averaging
                and isinstance(node, Total)
                and line
                and not nodes_of(line[0])
                and not term.has(j, Entry)
            )
            if (
                not is_plain
                or len(formula.atoms(Wait)) > 1
                or not (beyond := node.length - waits[0] - 1).is_nonnegative
                or not beyond.is_Integer
            ):
                raise unsolved("this function of the path up to the hitting time")
            found += [Piece(where=w, point=(line[0] * v,)) for v, w in passage.occupation(term)]  # type: ignore[index]
            formula = formula.xreplace({node: written_out(part_of(node, node.high - beyond, node.high))})
        return formula, found


def _at_infinity(formula: sp.Tuple) -> sp.Tuple:
    """The formulas where every wait is ∞."""
    w = sp.Dummy(positive=True)
    formula = formula.xreplace(dict.fromkeys(formula.atoms(Entry), _NOWHERE))
    infinite = dict.fromkeys([*formula.atoms(Wait), INFINITY], sp.oo)
    # A comparison is between the values ∞, and what is left of the formula is taken in the limit.
    formula = formula.replace(
        lambda node: node.is_Relational,
        lambda node: node.func(*(_limit(side, infinite, w) for side in _sides(node))),
    )
    return sp.Tuple(*(_limit(value, infinite, w) for value in formula))


def _sides(relation: sp.Rel) -> tuple[sp.Expr, sp.Expr]:
    """The two sides of a comparison, with each wait on the side on which it is added."""
    if relation.has(Label):
        return relation.lhs, relation.rhs
    terms = sp.Add.make_args(relation.lhs - relation.rhs)
    right = -sp.Add(*(term for term in terms if term.could_extract_minus_sign()))
    return relation.lhs - relation.rhs + right, right


def _limit(value: sp.Expr, infinite: dict[Any, Any], w: sp.Symbol) -> sp.Expr:
    if value == INFINITY or not value.has(*infinite):
        return value.xreplace(infinite)
    value = value.xreplace(dict.fromkeys(infinite, w))
    powers = {
        p: sp.Piecewise((0, abs(z) < 1), (1, sp.Eq(z, 1)), (sp.oo, True))
        for p in value.atoms(sp.Pow, sp.exp)
        if p.as_base_exp()[1].has(w) and (z := sp.powsimp(p.subs(w, w + 1) / p)).free_symbols and not z.has(w)
    }
    if not (direct := value.xreplace(powers).xreplace({w: sp.oo})).has(sp.nan, sp.zoo, sp.AccumBounds):
        return direct
    if (limit := sp.limit(value, w, sp.oo)).has(sp.nan, sp.zoo, sp.AccumBounds, sp.Limit):
        raise MeasureError(
            "The hitting time is ∞ with positive probability, and this function of it has no value there."
        )
    return limit


def _exponential(value: sp.Expr, k: sp.Symbol) -> dict[tuple[int, sp.Expr], sp.Expr] | None:
    """The formula as Σ c · k^power · discount^k, or None."""
    found: dict[tuple[int, sp.Expr], sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(plain(value), power_base=False) if value.has(k) else value):
        c, power, discount = sp.S.One, 0, sp.S.One
        for factor in sp.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if not factor.has(k):
                c *= factor
            elif base == k and exponent.is_Integer and exponent > 0:
                power += int(exponent)
            elif not base.has(k) and (line := linear(exponent, k)):
                c, discount = c * base ** line[1], discount * base ** line[0]
            else:
                return None
        found[power, discount] = found.get((power, discount), 0) + c
    return found


def mean(course: Course, value: sp.Expr) -> sp.Expr:
    """E[value]."""
    if not value.has(Wait):
        return mean_of(course, value)
    pieces = Follower(averaging=True).pieces(course, sp.Tuple(plain(value)))
    cases = [Case(v, p.where + w) for p in pieces for v, w in cases_in(p.point[0], course.facts)]
    return without_needless_cases(total(cases, course.facts), course.facts)


def law(course: Course, values: tuple[sp.Expr, ...], inside: sp.Expr) -> Form:
    """The law of the formulas, on the event whose indicator is `inside`. It is not normalised."""
    pieces = Follower(averaging=False).pieces(course, sp.Tuple(*map(plain, (inside, *values))))
    kept = (p.times(p.point[0])._replace(point=p.point[1:]) for p in pieces if p.point[0] != 0)
    return Pieces(all_smoothed(kept, course.facts), len(values), course.law.conditions, course.law.inexact)
