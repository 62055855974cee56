"""A measure seen through one real symbol for each coordinate, so that questions about it are formulas."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.calculus.branches import alternatives
from bayesmeasure.calculus.nodes import Counted, Discrete
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.probing import TOLERANCE, Finding, agree, is_empty, weakest
from bayesmeasure.calculus.results import total
from bayesmeasure.measures import operations
from bayesmeasure.measures.disintegration import Disintegration
from bayesmeasure.measures.forms import Form
from bayesmeasure.measures.functions import indicator
from bayesmeasure.measures.integration import formula_cases, stand_ins
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure, conditional_kernel
from bayesmeasure.measures.operations import at_point, reduced
from bayesmeasure.measures.printing import user_point
from bayesmeasure.measures.sheets import where_positive
from bayesmeasure.verdict import Verdict


class Chart:
    """A measure with its coordinate `symbols`. Formulas hold no floats; results go through `results.present`."""

    def __init__(self, measure: Measure, symbols: Sequence[sp.Symbol] | None = None) -> None:
        self.measure, self.form = measure, measure._form
        self.symbols = stand_ins(self.form.dimension) if symbols is None else tuple(symbols)

    def integrate(self, expr: sp.Expr) -> sp.Expr:
        return total(formula_cases(self.form, self.symbols, expr), self.form.facts)

    def probability(self, condition: sp.Basic) -> sp.Expr:
        return self.integrate(sp.S(indicator(condition)))

    def law(self, exprs: Sequence[sp.Expr]) -> Measure:
        return Measure._of(operations.law(self.form, self.symbols, exprs))

    def _pieces(self, exprs: Sequence[sp.Basic]) -> tuple[Form, list[tuple[Piece, tuple[Any, ...]]]]:
        """The pieces on the coordinates that the formulas mention, each with the formulas at its point."""
        form, symbols = reduced(self.form, self.symbols, exprs)
        return form, [
            (piece, tuple(at_point(e, symbols, piece.point) for e in exprs)) for piece in form.pieces
        ]

    def disintegration(self, exprs: Sequence[sp.Expr], given: Sequence[sp.Expr]) -> Disintegration:
        form, pieces = self._pieces([*exprs, *given])
        return Disintegration(
            form, [(p._replace(point=v[: len(exprs)]), v[len(exprs) :]) for p, v in pieces], Measure._of
        )

    def conditional_law(self, exprs: Sequence[sp.Expr], given: Sequence[sp.Expr]) -> Kernel:
        return conditional_kernel(self.disintegration(exprs, given))

    def conditional_mean(
        self, expr: sp.Expr, given: Sequence[sp.Expr]
    ) -> tuple[tuple[sp.Symbol, ...], sp.Expr]:
        """Symbols for the values of `given`, and E[expr | given] in them. It is NaN where the density is 0 or ∞."""
        values = stand_ins(len(given))
        return values, self.disintegration([expr], given).mean(values)

    def _regions(self, exprs: Sequence[sp.Basic], null_sets: bool) -> list[tuple[Piece, tuple[Any, ...]]]:
        regions = []
        for piece, values in self._pieces(exprs)[1]:
            if null_sets:  # with counting measure, no point is null
                counted = {v: Counted(v.name) for v in piece.variables if not isinstance(v, Discrete)}
                whole = piece._replace(point=(*piece.point, *values)).at(counted, *counted.values())
                regions.append(
                    (whole._replace(point=whole.point[: len(piece.point)]), whole.point[len(piece.point) :])
                )
            else:
                regions += [
                    (piece._replace(where=where), values) for where in where_positive(piece, self.form.facts)
                ]
        return regions

    def _verdict(self, finding: Finding, claim: str) -> Verdict:
        if finding.status == "refuted":
            return Verdict(
                "refuted",
                f"It is not so that {claim}: it fails around the witness.",
                user_point(finding.point, False),
            )
        if finding.status == "undecided":
            return Verdict("undecided", f"It could not be worked out whether {claim}.")
        tolerance = TOLERANCE if finding.status == "checked" else None
        return Verdict(
            finding.status,
            claim[0].upper() + claim[1:] + (", at the points tried." if tolerance else "."),
            tolerance=tolerance,
        )

    def _holds(self, condition: sp.Basic, null_sets: bool) -> Finding:
        facts = self.form.facts
        return weakest(
            is_empty(piece.within(*where), facts)
            for piece, (here,) in self._regions([condition], null_sets)
            for where in alternatives(sp.Not(here), facts.given(*piece.where))
        )

    def almost_everywhere(self, condition: sp.Basic) -> Verdict:
        return self._verdict(self._holds(condition, null_sets=False), "the condition holds almost everywhere")

    def everywhere(self, condition: sp.Basic) -> Verdict:
        return self._verdict(self._holds(condition, null_sets=True), "the condition holds at every outcome")

    def equal(self, a: sp.Expr, b: sp.Expr, inexact: bool = False) -> Verdict:
        """Whether a = b almost everywhere."""
        findings = (
            agree(p, *v, self.form.facts, inexact or self.form.inexact)
            for p, v in self._regions([a, b], False)
        )
        return self._verdict(weakest(findings), "the two agree almost everywhere")
