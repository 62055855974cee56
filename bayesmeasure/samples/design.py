"""ℙ = π(dθ) ⊗ ⊗ⱼ P_{θ,j}(dxⱼ): some scalar variables θ, and plates of entries that are independent given θ.

How many entries there are, and in what order some indices stand, may depend on symbols. Work on a design
asks about that with `Design.holds`, and `in_cases` runs it once for each answer.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import sympy as sp

from bayesmeasure.answers import decide
from bayesmeasure.core import LimitError, UndecidedError, check
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.operations import multiplied
from bayesmeasure.measures.terms import Form, Power
from bayesmeasure.regions import Conjunction, Constraint, Facts, at, between, nonnegative
from bayesmeasure.symbolic import Label, substitute

T = TypeVar("T")


class Irreducible(UndecidedError):
    """No way is known to put this question to few coordinates."""


class Open(Exception):
    """The work needs to know whether a constraint holds, and the facts leave that open."""

    def __init__(self, constraint: Constraint) -> None:
        self.constraint = constraint


class Plate(NamedTuple):
    """The law of a vector, given the scalar variables."""

    power: Power

    @property
    def length(self) -> sp.Expr:
        return self.power.count

    @property
    def is_iid(self) -> bool:
        return self.power.factor.parameters.isdisjoint(self.power.symbols)

    def row(self, index: Any) -> Form:
        """The law of one entry."""
        return self.power.factor if self.is_iid else self.power.row(index)


class Design(Form):
    """The law `head` of the scalar variables `symbols`, and a plate for each vector's base symbol."""

    #: Whether its user also has the entries written out, and so has no need of that here.
    is_written_out = False

    def __init__(
        self,
        head: Form | None,
        symbols: Sequence[sp.Symbol],
        plates: Mapping[sp.Symbol, Plate],
        conditions: Conjunction = (),
        inexact: bool = False,
    ) -> None:
        self.head, self.symbols, self.plates = head or multiplied([]), tuple(symbols), dict(plates)
        forms = [self.head, *(plate.power for plate in self.plates.values())]
        taken = tuple(c for form in forms for c in form.conditions if not c.involves(*symbols))
        super().__init__(conditions + taken, inexact or any(form.inexact for form in forms), True)
        self.dimension = len(self.symbols) + sum(plate.length for plate in self.plates.values())
        self.own = frozenset([*self.symbols, *self.plates])
        #: What is known of the scalar variables in the case at hand.
        self.where: Conjunction = ()

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return self.head.parameters.union(*(p.power.parameters for p in self.plates.values())) - self.own

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return (), [self.head, *(plate.power for plate in self.plates.values())]

    def _size(self) -> None:
        return None

    def _written_out(self) -> Any:
        raise LimitError(
            "A measure on vectors of open length cannot be written out. Ask about its variables."
        )

    def at(self, values: Mapping[Any, Any]) -> "Design":
        plates = {base: Plate(plate.power.at(values)) for base, plate in self.plates.items()}
        head = self.head.at(values) if not self.head.parameters.isdisjoint(values) else self.head
        design = Design(head, self.symbols, plates, self._conditions_at(values), self.inexact)
        design.where, design.is_written_out = at(self.where, values), self.is_written_out
        return design

    @cached_property
    def support(self) -> Conjunction:
        """Constraints that the scalar variables meet almost surely."""
        found = [c for p in self.plates.values() for c in p.power.conditions if c.involves(*self.symbols)]
        pieces = self.head.pieces if self.symbols else ()
        if len(pieces) == 1:
            (piece,) = pieces
            names = {v: x for v, x in zip(piece.point, self.symbols, strict=True) if v in piece.variables}
            found += [c.at(names) for c in piece.where if not c.involves(*set(piece.variables) - set(names))]
        for i, x in enumerate(self.symbols):
            values = [piece.point[i] for piece in pieces]
            if all(value.is_number and not isinstance(value, Label) for value in values):
                found += between(sp.Min(*values), x, sp.Max(*values))
        return tuple(found)

    @property
    def known(self) -> Facts:
        """The facts about the user's symbols and the scalar variables."""
        return self.facts.given(*self.support, *self.where)

    def given(self, *constraints: Constraint) -> "Design":
        """The design in a narrower case."""
        random, plain = sp.sift(constraints, lambda c: c.involves(*self.symbols), binary=True)
        narrower: Any = self.marked(tuple(plain))
        return narrower.changed(where=self.where + tuple(random)) if random else narrower

    def frozen(self) -> "Design":
        """The law of the plates, with the scalar variables as parameters."""
        design = Design(None, (), self.plates, self.conditions + self.support + self.where, self.inexact)
        design.is_written_out = self.is_written_out
        return design

    def holds(self, constraint: Constraint) -> bool:
        """The truth of a constraint in the case at hand, or `Open`."""
        truth = self.known.holds(constraint) if constraint.expr.free_symbols else decide(constraint)
        if truth is None:
            raise Open(constraint)
        return truth

    def at_most(self, a: Any, b: Any) -> bool:
        """Whether a ≤ b, or `Open`."""
        return b is sp.oo or (a is not sp.oo and self.holds(nonnegative(sp.expand(b - a))))

    def is_same(self, a: Any, b: Any) -> bool:
        """Whether a = b is known."""
        if a == b or sp.oo in (a, b):
            return bool(a == b)
        return self.known.is_zero(gap) if (gap := sp.expand(a - b)).free_symbols else gap == 0


@NOTATIONS.rule(20, on=Design)
def _written(design: Design, notation: Notation) -> str:
    factors = [design.head] * bool(design.symbols) + [plate.power for plate in design.plates.values()]
    return notation.choose(" ⊗ ", r" \otimes ").join(notation.bracketed(notation.measure(f)) for f in factors)


def pinned(constraint: Constraint, facts: Facts) -> dict[sp.Symbol, sp.Expr]:
    """The value of a symbol, if the constraint leaves it only one: n < 2 gives n = 1 for a positive n."""
    for gap in (constraint.expr, constraint.expr - 1):
        if facts.given(constraint).is_zero(gap):
            for x in sorted(gap.free_symbols, key=sp.default_sort_key, reverse=True):
                if x.is_Symbol and (slope := gap.diff(x)) in (1, -1):
                    return {x: sp.expand(x - gap / slope)}
    return {}


class Side(NamedTuple):
    """One answer to an open question, the value that it gives a symbol if any, and the work in that case."""

    constraint: Constraint
    values: dict[sp.Symbol, sp.Expr]
    result: Callable[[], Any]


def in_cases(
    work: Callable[..., T], merge: Callable[[Side, Side, Facts], T], design: Design, *exprs: Any
) -> T:
    """work(design, *exprs), in each case of the user's symbols that it asks about.

    A side that gives a symbol a value comes second in `merge`.
    """
    check(1000)
    try:
        return work(design, *exprs)
    except Open as question:
        constraint = question.constraint
    if constraint.involves(*design.symbols):
        raise Irreducible(f"This would depend on whether {constraint.condition()}, which is random.")

    def side(c: Constraint) -> Side:
        values = pinned(c, design.facts)

        def result() -> T:
            if not values:
                return in_cases(work, merge, design.given(c), *exprs)
            return in_cases(work, merge, design.at(values), *(substitute(e, values) for e in exprs))

        return Side(c, values, result)

    first, second = sorted(map(side, (constraint, constraint.negated())), key=lambda s: len(s.values))
    return merge(first, second, design.facts)


def random_cases(work: Callable[[Design], T], design: Design) -> list[tuple[Conjunction, T]]:
    """work(design), in each case of the scalar variables that it asks about."""
    check(1000)
    try:
        return [(design.where, work(design))]
    except Open as question:
        if not (c := question.constraint).involves(*design.symbols):
            raise
    return [case for side in (c, c.negated()) for case in random_cases(work, design.given(side))]
