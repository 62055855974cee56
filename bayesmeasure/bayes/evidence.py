"""The evidence m(x) = ∫ f(x|θ) dμ_Θ(θ), and the null sets C₀ = {m = 0} and C∞ = {m = ∞}.

C₀ comes from supports and C∞ from convergence conditions. No float has a say in either.
"""

from typing import Any

import sympy as sp

from bayesmeasure.analysis import asymptotics
from bayesmeasure.answers import formula, is_finite, total
from bayesmeasure.bayes.likelihoods import Likelihood, OfKernel, Terms
from bayesmeasure.bayes.updates import updated
from bayesmeasure.core import MOST_IN_NULL_SETS, LimitError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.integration import factors_of, integrate
from bayesmeasure.measures.densities import layout
from bayesmeasure.measures.terms import Form, Observation, as_set, of_coordinates, where_positive
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    linear,
    narrowed,
    nonzero,
    shadow,
    smoothed,
    without,
    zero,
)
from bayesmeasure.symbolic import Label, Opaque, Pending

_MANY = 20


def joint_pieces(terms: Terms) -> list[Piece]:
    """f(x|θ)·μ_Θ(dθ), the posterior before it is normalised."""
    return updated(terms)


def _special_values(pieces: list[Piece], x: Observation, facts: Facts) -> list[tuple[sp.Symbol, sp.Expr]]:
    """The values of a symbol in x at which a factor may be 0 or ∞, so that the general formula
    cannot be trusted.
    """
    symbols = (
        []
        if isinstance(x.entries, sp.IndexedBase) or not x.is_symbolic
        else [e for e in x.entries if e.is_symbol]
    )
    found: dict[tuple[sp.Symbol, sp.Expr], None] = {}
    for piece in pieces:
        for factor in factors_of(piece.weight):
            base, exponent = factor.as_base_exp()
            for s in symbols:
                if (
                    s in base.free_symbols
                    and base.free_symbols.isdisjoint(piece.variables)
                    and (line := linear(base, s))
                ) and (
                    not facts.is_positive(exponent)
                    and 0 in facts.given(*piece.where).signs(base)
                    and not line[0].free_symbols
                ):
                    found[s, -line[1] / line[0]] = None
    return list(found)


def evidence_cases(
    likelihood: Likelihood,
    x: Observation,
    facts: Facts,
    patient: bool = True,
    pieces: list[Piece] | None = None,
) -> list[Case]:
    pieces = joint_pieces(likelihood.terms(x)) if pieces is None else pieces
    special = _special_values(pieces, x, facts)
    if not special:
        return [case for piece in pieces for case in integrate(piece, sp.S.One, facts, patient=patient)]
    (s, value), cases = special[0], []
    for constraint, point in (
        (nonzero(s - value), x),
        (zero(s - value), of_coordinates([e.xreplace({s: value}) for e in x.entries])),
    ):
        if (where := narrowed([constraint], facts)) is not None:
            found = evidence_cases(likelihood, point, facts.given(*where), patient)
            cases += [Case(v, where + w) for v, w in found]
    return cases


def off_null_points(likelihood: Likelihood, x: Observation, pieces: list[Piece]) -> Conjunction:
    """What a symbolic x must avoid beyond the pieces' own constraints: single points of C₀ and C∞."""
    return tuple(
        nonzero(s - value)
        for s, value in _special_values(pieces, x, likelihood.facts)
        if evidence(likelihood, of_coordinates([e.xreplace({s: value}) for e in x.entries])) in (0, sp.oo)
    )


def evidence(likelihood: Likelihood, x: Observation) -> sp.Expr:
    return total(evidence_cases(likelihood, x, likelihood.facts), likelihood.facts)


def _as_points(union: list[Conjunction]) -> list[sp.Expr]:
    """The members of a union on the line, if each of its parts is one number; otherwise none."""
    found = []
    for where in union:
        if len(where) != 1 or where[0].relation != "==" or len(where[0].expr.free_symbols) != 1:
            return []
        if (line := linear(where[0].expr, *where[0].expr.free_symbols)) is None:
            return []
        found.append(formula(-line[1] / line[0]))
    return found


class NullSets:
    """C₀ and C∞."""

    def __init__(self, likelihood: Likelihood, prior: Form) -> None:
        self.likelihood, self.prior, self.facts = likelihood, prior, likelihood.facts
        size = likelihood.dimension
        if not isinstance(size, int) or size > MOST_IN_NULL_SETS:
            raise LimitError(
                f"C0 and Cinf are worked out for up to {MOST_IN_NULL_SETS} coordinates. For given "
                "data, ask for evidence(x)."
            )
        self.symbols = tuple(sp.Dummy("x" if size == 1 else f"x_{i + 1}", real=True) for i in range(size))
        self.x = of_coordinates(self.symbols)
        self.pieces = joint_pieces(likelihood.terms(self.x))
        if any(e.has(Opaque) for piece in self.pieces for e in piece.expressions):
            raise UndecidedError(
                "C0 and Cinf cannot be worked out for an opaque function. Write it with SymPy functions."
            )

    def _labels(self) -> list[Any] | None:
        """The kernel's outcomes, if they are labels."""
        if not isinstance(self.likelihood, OfKernel):
            forms = [self.likelihood.dominating]
        else:
            forms = [form for _, form in self.likelihood.bound.branches]
            if self.prior.size is not None:  # also those that only a null parameter can give
                forms += [
                    m._form
                    for key in self.likelihood.kernel._points or ()
                    if (m := self.likelihood.kernel(key)).dimension == self.likelihood.dimension
                ]
        if any(form.size is None for form in forms):
            return None
        keys = list(dict.fromkeys(key for form in forms if form.law is None for key in form.table.keys()))  # type: ignore[union-attr]  # noqa: SIM118
        return (
            keys
            if any(isinstance(entry, Label) for key in keys for entry in points.coordinates(key))
            else None
        )

    def zero(self) -> Any:
        if (labels := self._labels()) is not None:
            return frozenset(key for key in labels if self._at(key) == 0)
        positive: list[Conjunction] = []
        try:
            for piece in self.pieces:
                for part in smoothed(piece, self.facts, point=False):
                    for where in where_positive(part, self.facts):
                        positive += shadow(part._replace(where=where), self.facts)
        except Unsolved:
            raise UndecidedError("The support of the likelihood could not be worked out.") from None
        numeric = self._among_numbers(positive)
        if len(self.symbols) == 1 and len(numeric) > _MANY and (atoms := _as_points(numeric)):
            return sp.Complement(sp.S.Reals, sp.FiniteSet(*atoms), evaluate=False)
        return as_set(without([()], numeric, self.facts), self.symbols, self.facts)

    def _among_numbers(self, union: list[Conjunction]) -> list[Conjunction]:
        """The part of a union that lies in ℝⁿ, where no coordinate is a label."""
        numeric = [w for w in union if not any(c.expr.has(Label) and c.relation == "==" for c in w)]
        if len(numeric) < len(union) and len(self.symbols) > 1:
            raise UndecidedError("Data that pair labels with numbers have no such set. Ask for evidence(x).")
        return list(dict.fromkeys(tuple(c for c in where if not c.expr.has(Label)) for where in numeric))

    def _at(self, key: Any) -> sp.Expr:
        return evidence(self.likelihood, of_coordinates(points.coordinates(key)))

    def infinite(self) -> Any:
        if (labels := self._labels()) is not None:
            return frozenset(key for key in labels if is_finite(self._at(key)) is False)
        likelihood = self.likelihood
        masses = (
            isinstance(likelihood, OfKernel)
            and likelihood.nu is None
            and all(layout(b.form) == ("pinned",) for b in likelihood.bound.branches)
        )
        if masses and is_finite(self.prior.mass):
            return sp.S.EmptySet  # a probability is at most 1, and the prior is finite
        union = []
        for value, where in evidence_cases(likelihood, self.x, self.facts, patient=False):
            if (finite := is_finite(value)) is None and not self._converges(value, where):
                raise UndecidedError(
                    "It could not be worked out for which x the evidence converges. For given data, "
                    "ask for evidence(x)."
                )
            if finite is False:
                union.append(where)
        return as_set(self._among_numbers(union), self.symbols, self.facts)

    def _converges(self, value: sp.Expr, where: Conjunction) -> bool:
        """Whether the integrals left in a case are shown finite on it."""
        facts = self.facts.given(*where)
        return all(
            len(p.cell) == 1 and asymptotics.diverges(p.weight * p.factor, p.cell[0], facts) == []
            for p in value.atoms(Pending)
            if p.free_symbols
        )
