"""The sets that show a refuted comparison of measures."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import Finding, differ, formula
from bayesmeasure.core import Verdict
from bayesmeasure.domains import points
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.terms import Form, Sheet, as_set, of_keys, positions
from bayesmeasure.regions import Conjunction, between, facts_of, value_at, zero
from bayesmeasure.symbolic import Label


def exact_value(constant: sp.Expr) -> sp.Expr:
    """A value for a witness, with a fraction in place of each number that was found numerically."""
    value = formula(constant)
    return value.xreplace({number: sp.Rational(number) for number in value.atoms(sp.Float)})


def at_parameters(finding: Finding) -> tuple[dict[sp.Symbol, sp.Expr], str]:
    """The values of the user's symbols at which a claim failed, and words that give them."""
    assert finding.piece is not None and finding.values is not None
    values = {s: v for s, v in finding.values.items() if s not in finding.piece.variables}
    words = ", ".join(f"{text(s)} = {text(formula(v))}" for s, v in values.items())
    return values, f" when {words}" if values else ""


def cylinder(verdict: Verdict, pairs: list[tuple[Form, Form]]) -> Verdict:
    """A verdict on factors as one on their product, whose witness restricts the coordinates of one factor."""
    if verdict.status != "refuted":
        return verdict
    index = next(i for i, step in enumerate(verdict.steps.values()) if step.status == "refuted")
    start = sum(a.dimension for a, _ in pairs[:index])
    return Verdict(
        "refuted",
        verdict.reason,
        _Cylinder(start, start + pairs[index][0].dimension, verdict.witness),
        verdict.steps,
    )


class _Cylinder:
    """The predicate that some coordinates lie in a set."""

    def __init__(self, start: int, stop: int, members: Any) -> None:
        self.start, self.stop, self.members = start, stop, members

    def __call__(self, *x: Any) -> Any:
        part = x[self.start] if self.stop == self.start + 1 else x[self.start : self.stop]
        return (
            points.key(part) in self.members
            if isinstance(self.members, frozenset)
            else self.members.contains(part)
        )

    def __repr__(self) -> str:
        return f"{{x : x[{self.start}:{self.stop}] ∈ {self.members}}}"


def telling_set(
    mu: Form, nu: Form, sheet: Sheet, finding: Finding, values: dict[sp.Symbol, sp.Expr], inexact: bool
) -> Any:
    """A small box around a point where the densities differ."""
    point, symbols = finding.point, positions(len(sheet.kinds))
    if all(kind == "pinned" for kind in sheet.kinds):
        return of_keys([points.key(point)])

    def box(x: Sequence[sp.Expr], radius: sp.Expr) -> Conjunction:
        sides = [
            (zero(y - c),) if isinstance(c, Label) else between(c - radius, y, c + radius)
            for y, c in zip(x, point, strict=True)
        ]
        return sum(sides, ())

    def measure(form: Form, radius: sp.Expr) -> sp.Expr:
        pieces = (piece.at(values) for piece in form.pieces)
        inside = [piece.within(*box(piece.point, radius)) for piece in pieces]
        return value_at(mass_of(inside, facts_of(), patient=False), values)

    for radius in (sp.Rational(1, 4**k) for k in range(1, 8)):
        if differ(measure(mu, radius), measure(nu, radius), inexact):
            break
    if any(isinstance(entry, Label) for entry in point):
        return Box(
            tuple(
                entry.value
                if isinstance(entry, Label)
                else sp.Interval(formula(entry - radius), formula(entry + radius))
                for entry in point
            )
        )
    return as_set([box(symbols, radius)], symbols, facts_of())


class Box(NamedTuple):
    """The predicate that each coordinate is its label or lies in its interval."""

    sides: tuple[Any, ...]

    def __call__(self, *x: Any) -> Any:
        return sp.And(
            *(
                side.contains(c) if isinstance(side, sp.Set) else c == side
                for c, side in zip(x, self.sides, strict=True)
            )
        )
