"""What is asked of the first time T ≥ 1 at which a chain that starts outside a set B is in it.

The measures A ↦ E[Tᵏ zᵀ; X_T ∈ A] are the least solutions ≥ 0 of the first-step equations. Each kind of
chain solves those in its own way, and enters a rule here.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from math import comb
from typing import NamedTuple

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.core import Rules, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.integration import integrate
from bayesmeasure.measures.terms import Form
from bayesmeasure.processes.trajectories import Trajectory
from bayesmeasure.regions import Case, Conjunction, Facts, Piece, alternatives
from bayesmeasure.regions.branches import branches
from bayesmeasure.spaces.charted import evaluated


def coordinates(width: int) -> tuple[sp.Symbol, ...]:
    """The coordinates of a state, in a formula that is about any state."""
    return tuple(sp.Dummy("x", dummy_index=-9000 - i, real=True) for i in range(width))


class Target:
    """A set of states, as a condition on their `coordinates`."""

    def __init__(self, condition: sp.Basic, width: int) -> None:
        self.condition, self.symbols = condition, coordinates(width)
        self.is_symbolic = not condition.free_symbols <= set(self.symbols)

    @cached_property
    def listed(self) -> points.Index | None:
        """Its members, if it is a list of single numbers or labels."""
        parts = sp.Or.make_args(self.condition)
        if not all(
            isinstance(part, sp.Eq) and part.lhs in self.symbols[:1] and not part.rhs.free_symbols
            for part in parts
        ):
            return None
        return points.Index(points.key(part.rhs) for part in parts) if len(self.symbols) == 1 else None

    def at(self, point: Sequence[sp.Expr]) -> sp.Basic:
        """The condition that a point is a member."""
        return evaluated(self.condition, dict(zip(self.symbols, point, strict=True)))

    def holds(self, state: Hashable) -> bool:
        """Whether a state is a member of a set without symbols."""
        return (
            self.listed.find(state) is not None if self.listed else bool(self.at(points.coordinates(state)))
        )

    def cases(self, point: Sequence[sp.Expr], facts: Facts, inside: bool = True) -> list[Conjunction]:
        """The disjoint cases in which a point is a member, or is not."""
        return alternatives(self.at(point) if inside else ~self.at(point), facts)


class Exit(NamedTuple):
    """weight · place, for the values of the symbols that meet `where`. A `place` of None is not known."""

    weight: sp.Expr
    place: Form | None
    where: Conjunction = ()


class Passage:
    """The questions about T. A kind of chain answers those that it can."""

    #: Whether P(n < T < ∞) is known to fall geometrically.
    is_quick = False
    #: Whether it does, and the chain stays in a bounded set until T.
    is_confined = False

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        """E[T^power · discount^T; X_T ∈ ·] on T < ∞."""
        raise unsolved("this function of the hitting time")

    def escapes(self) -> list[Case]:
        """P(T = ∞), in those cases in which it is positive."""
        raise unsolved("the probability of hitting this set")

    def at(self, n: sp.Expr) -> list[Exit]:
        """P(T = n, X_T ∈ ·), for a symbol n ≥ 1."""
        raise unsolved("the law of the hitting time")

    def by(self, n: int) -> sp.Expr | None:
        """P(T ≤ n), if there is a shorter way to it than step by step."""
        return None

    def occupation(self, f: sp.Expr) -> list[Case]:
        """E[f(X₁) + … + f(X_{T−1})] + f(X₀), for a formula in the `coordinates`, where T < ∞."""
        raise unsolved("a sum up to the hitting time")


def unsolved(subject: str) -> UndecidedError:
    return UndecidedError(
        f"No closed form was found for {subject}. Events up to a fixed time, such as T <= 10, can still be "
        "asked about."
    )


#: (trajectory, a law outside the target, the target) ↦ its `Passage`.
PASSAGES = Rules[Passage | None]()
#: (step, a starting point, the target, facts) ↦ the disjoint cases of the symbols, each with its `Passage`.
FROM_A_POINT = Rules[list[tuple[Conjunction, Passage]] | None]()


def passage_of(chain: Trajectory, start: Form, target: Target) -> Passage:
    return PASSAGES(chain, start, target) or Passage()


def lower_moments(power: int) -> Iterator[tuple[int, int]]:
    """The pairs (j, c) with tᵏ − (t − 1)ᵏ = Σ c·tʲ. One step turns the moments of T into that difference."""
    return ((j, comb(power, j) * (-1) ** (power - j + 1)) for j in range(power))


class Mixed(Passage):
    """The passage from a law, out of those from its points."""

    def __init__(self, parts: list[tuple[Piece, Passage]], facts: Facts) -> None:
        self.parts, self.facts = parts, facts
        self.is_quick = all(passage.is_quick for _, passage in parts)
        self.is_confined = all(passage.is_confined and not piece.variables for piece, passage in parts)

    def _averaged(self, piece: Piece, value: sp.Expr, where: Conjunction) -> list[Case]:
        if piece.variables:
            return integrate(piece.within(*where), value, self.facts)
        return [Case(value if value.is_infinite else piece.weight * value, piece.where + where)]

    def _exits(self, ask: Callable[[Passage], list[Exit]]) -> list[Exit]:
        return [
            Exit(value, found.place, where)
            for piece, passage in self.parts
            for found in ask(passage)
            for value, where in self._averaged(piece, found.weight, found.where)
        ]

    def _cases(self, ask: Callable[[Passage], list[Case]]) -> list[Case]:
        return [
            case
            for piece, passage in self.parts
            for found in ask(passage)
            for case in self._averaged(piece, *found)
        ]

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        return self._exits(lambda passage: passage.exits(power, discount))

    def at(self, n: sp.Expr) -> list[Exit]:
        return self._exits(lambda passage: passage.at(n))

    def escapes(self) -> list[Case]:
        return self._cases(lambda passage: passage.escapes())

    def occupation(self, f: sp.Expr) -> list[Case]:
        return self._cases(lambda passage: passage.occupation(f))

    def by(self, n: int) -> sp.Expr | None:
        if any(passage.by(n) is None for _, passage in self.parts):
            return None
        return sp.Add(
            *(
                v if not w else total([Case(v, w)], self.facts)
                for v, w in self._cases(lambda p: [Case(p.by(n))])
            )
        )


@PASSAGES.rule(50)
def by_formula(chain: Trajectory, start: Form, target: Target) -> Passage | None:
    if (step := chain.step) is None:
        return None
    facts, parts = step.facts.given(*start.conditions), []
    for piece in start.pieces:
        if (found := FROM_A_POINT(step, piece.point, target, facts.given(*piece.where))) is None:
            return None
        parts += [(piece.within(*where), passage) for where, passage in found]
    return Mixed(parts, facts)


def cases_in(expr: sp.Expr, facts: Facts) -> list[Case]:
    """A formula, as the cases of its symbols."""
    return list(branches(expr, expr.free_symbols, facts))
