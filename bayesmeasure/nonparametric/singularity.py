"""When two Dirichlet processes are singular, equivalent or equal, from their bases α and β.

One draw P gives away much of its base. P(A) > 0 exactly when α(A) > 0, so it shows the null sets. Its atoms
outside those of α are an endless sample from the continuous part of α, and the rate at which their weights
fall is the mass of that part. All that P leaves open is the weights of α's atoms.
"""

from typing import Any

import sympy as sp

from bayesmeasure.core import Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.terms import Listed, Mixture, Pieces


class Charging:
    """The set of the measures P with P(A) > 0, as a predicate."""

    def __init__(self, A: Any) -> None:
        self.A = A

    def __call__(self, P: Measure) -> Any:
        return P(self.A) > 0

    def __repr__(self) -> str:
        return f"{{P : P({self.A}) > 0}}"


def split(alpha: Measure) -> tuple[Measure, Measure]:
    """The atomic part and the continuous part."""
    form = alpha._form
    parts: tuple[list[Any], list[Any]] = ([], [])
    for sheet in form.sheets:
        parts[set(sheet.kinds) != {"pinned"}].append(sheet.unfolded())
    atomic, continuous = (
        Measure._of(Pieces(p, form.dimension, form.conditions, form.inexact)) for p in parts
    )
    return atomic, continuous


def _without_tables(alpha: Measure) -> list[Any]:
    terms = alpha._form.terms if isinstance(alpha._form, Mixture) else [(sp.S.One, alpha._form)]
    return [(c, part.law or part) for c, part in terms if not isinstance(part, Listed)]


def _is_point(alpha: Measure) -> bool:
    return alpha._form.size is not None and len(alpha._form.table.positive()) == 1  # type: ignore[union-attr]


def _continuous_parts_agree(alpha: Measure, beta: Measure) -> Verdict:
    return split(alpha)[1].equals(split(beta)[1])


def _relation(alpha: Measure, beta: Measure) -> tuple[Verdict, Any]:
    """Whether the processes are singular, and if so a set of measures that is null for just the second.

    Where that is refuted, they are equivalent.
    """
    comparison.same_space(alpha._form, beta._form)
    if (alpha._form.parameters or beta._form.parameters) and alpha.equals(beta).status != "proved":
        atoms = [mu.atoms for mu in (alpha, beta)]
        if any(getattr(A, "free_symbols", None) for A in atoms) or atoms[0] == atoms[1]:
            return _with_symbols(alpha, beta), None
    inclusions = [alpha << beta, beta << alpha]
    for i, verdict in enumerate(inclusions):
        if verdict.status == "refuted" and not getattr(verdict.witness, "free_symbols", None):
            reason = (
                f"P({verdict.witness}) is almost surely positive under one process and 0 under the other."
            )
            return Verdict("proved", reason), None if i else Charging(verdict.witness)
    same = _continuous_parts_agree(alpha, beta)
    if same.status == "refuted" and not (alpha._form.parameters or beta._form.parameters):
        return Verdict("proved", "The bases differ in their continuous parts, which a draw gives away."), None
    few = _without_tables(alpha) == _without_tables(beta) or all(
        split(mu)[0]._form.size is not None for mu in (alpha, beta)
    )
    alike = all(verdict.status in ("proved", "checked") for verdict in (*inclusions, same))
    if alike and (few or alpha.equals(beta).status == "proved"):
        reason = "The bases differ only in the weights of finitely many atoms, so the two are equivalent."
        return Verdict("refuted", reason), None
    return Verdict("undecided", "It could not be worked out how the bases differ."), None


def _with_symbols(alpha: Measure, beta: Measure) -> Verdict:
    """Symbols may take values at which the bases agree, so only what holds for all values is proved."""
    masses = [[part.mass for part in split(mu)] for mu in (alpha, beta)]
    facts = comparison.same_space(alpha._form, beta._form)
    if 0 not in facts.signs(sp.S(masses[0][1] - masses[1][1])):
        return Verdict("proved", "The bases differ in their continuous parts, which a draw gives away.")
    if any(a == 0 and facts.is_positive(sp.S(b)) for (a, _), (b, _) in (masses, masses[::-1])):
        return Verdict("proved", "One base has atoms, which every draw has too, and the other has none.")
    steps = (alpha << beta, beta << alpha, _continuous_parts_agree(alpha, beta))
    if all(step.status == "proved" for step in steps) and _without_tables(alpha) == _without_tables(beta):
        return Verdict("refuted", "The bases differ only in the weights of finitely many atoms.")
    return Verdict("undecided", "Whether the two are singular may depend on their symbols.")


def singular(alpha: Measure, beta: Measure) -> Verdict:
    """DP(α) ⊥ DP(β)."""
    return _relation(alpha, beta)[0]


def absolutely_continuous(alpha: Measure, beta: Measure) -> Verdict:
    """DP(α) ≪ DP(β)."""
    verdict, witness = _relation(alpha, beta)
    if verdict.status == "undecided":
        return verdict
    return Verdict("proved" if verdict.status == "refuted" else "refuted", verdict.reason, witness)


def equal(alpha: Measure, beta: Measure) -> Verdict:
    """DP(α) = DP(β). On a single point the mass does not matter, since P is then not random."""
    return alpha.normalize().equals(beta.normalize()) if _is_point(alpha) else alpha.equals(beta)
