"""A process for all n is one formula in a symbol n, so that what is shown of the formula holds at every n."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.callables import Untraceable
from bayesmeasure.core import LimitError, NotIntegrableError, UndecidedError, Verdict, all_of
from bayesmeasure.domains import Function
from bayesmeasure.processes.filtrations import Filtration
from bayesmeasure.processes.paths import settled
from bayesmeasure.regions import as_condition, facts_of
from bayesmeasure.spaces import RandomVariable, as_variable, common_outcomes, names, with_event

#: The time in a claim about every n.
N = sp.Dummy("n", dummy_index=-8998, integer=True, nonnegative=True)
#: A function that has no formula in n is tried at so many times, and one that has at so many first.
_MOST_TRIED, _FIRST = 7, 2


class Process:
    """n ↦ Mₙ, from a function of n or from an infinite vector.

    Attributes
    ----------
    formula : RandomVariable or None
        Mₙ at the symbol `N`, unless the function is opaque.
    """

    def __init__(self, M: Any, F: Filtration) -> None:
        if (isinstance(M, RandomVariable) and M._vector is None) or not callable(M):
            raise TypeError(
                "With an infinite filtration, the process is a function such as lambda n: X[n] ** 2 - n."
            )
        self.F, self.function = F, None if isinstance(M, RandomVariable) else Function(M, "The process")
        self.formula = M[N] if self.function is None else self._read(self.function)

    def _variable(self, item: Any) -> RandomVariable:
        X = as_variable(item, common_outcomes(self.F[0], item))
        if len(X._values) != 1 or X._vector is not None:
            raise TypeError("The terms of the process must be numbers, not vectors.")
        return X

    def _read(self, function: Function) -> RandomVariable | None:
        try:
            paths = function.paths((N,), facts_of())
        except Untraceable:
            return None
        if any(path.result is None for path in paths):
            return None
        terms = [self._variable(path.result) for path in paths]
        omega = common_outcomes(*terms)
        cases = [(X._values[0], as_condition([path.where])) for X, path in zip(terms, paths, strict=True)]
        inexact = function.inexact or any(X._inexact for X in terms)
        return RandomVariable(omega, (omega.cases(cases[:-1], cases[-1][0]),), names.word("M"), inexact)

    def __call__(self, n: Any) -> RandomVariable:
        """The term at a number, a formula or a random time."""
        if self.formula is None:
            if isinstance(n, RandomVariable):
                raise UndecidedError(
                    "The process has no formula in n, so it cannot be read at a random time."
                )
            return self._variable(self.function(n))  # type: ignore[misc]
        time = n._values[0] if isinstance(n, RandomVariable) else sp.S(n)
        value = settled(self.formula._values[0].xreplace({N: time}))
        return RandomVariable(
            common_outcomes(self.formula, n), (value,), names.word("M"), self.formula._inexact
        )


def attempted(check: Callable[[], Verdict]) -> Verdict:
    try:
        return check()
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))


def _steps(process: Process, n: Any, relation: str, sign: str) -> dict[str, Verdict]:
    """The three conditions at one time, or at the symbol for all."""
    now, then, G = process(n), process(n + 1), process.F[n]
    omega, (a,), (b,) = common_outcomes(now, then, G), now._values, then._values

    def integrable(value: sp.Expr) -> Verdict:
        if value.has(sp.zoo, sp.nan) and not value.has(sp.Piecewise):
            return Verdict("refuted", "A term of the process is undefined.")
        return (
            common_outcomes(now, then).integrable(value)
            if omega.used(value)  # type: ignore[attr-defined]
            else Verdict("proved", "It is a constant.")
        )

    def drift() -> Verdict:
        try:
            return with_event(omega.compare_integrals(b, relation, a, G._algebra), omega)
        except NotIntegrableError as error:
            return Verdict("refuted", f"The conditional mean does not exist. {error}")

    steps = {
        "adapted": attempted(lambda: now.is_measurable(G)),
        "integrable": attempted(lambda: integrable(a if n == N else b)),
    }
    if n == 0 and steps["integrable"].status != "refuted":
        steps["integrable"] = min(
            (steps["integrable"], attempted(lambda: integrable(a))), key=lambda v: v.status != "refuted"
        )
    if all(step.status != "refuted" for step in steps.values()):
        steps[f"E[M[n + 1] | F[n]] {sign} M[n]"] = attempted(drift)
    return steps


def _keeps_its_mean_finite(process: Process, relation: str) -> Verdict | None:
    """Mₙ ≥ 0 with a drift ≤ 0 has E Mₙ ≤ E M₀, and likewise with the signs reversed."""
    M, first = process(N), process(0)
    for side, needed in ((M >= 0, "<="), (M <= 0, ">=")):
        if (
            relation in ("==", needed)
            and attempted(lambda event=side: event._outcomes.almost_surely(event._condition)).status  # type: ignore[misc]
            == "proved"
        ):
            omega = common_outcomes(first)
            if (
                not omega.used(first._values[0])  # type: ignore[attr-defined]
                or attempted(partial(omega.integrable, first._values[0])).status == "proved"
            ):
                return Verdict(
                    "proved", "It keeps one sign, so its mean size stays within that at the start."
                )
    return None


def for_every_n(process: Process, relation: str, kind: str, sign: str) -> Verdict:
    """Whether the process is adapted and integrable at every n, with a drift in this relation to 0."""
    reason, steps = f"The process is a {kind}.", {}
    if process.formula is not None and not process(0)._values[0].has(sp.zoo, sp.nan):
        steps = _steps(process, N, relation, sign)
        *_, drift = steps.values()
        if steps["integrable"].status == "undecided" and drift.status in ("proved", "checked"):
            steps["integrable"] = _keeps_its_mean_finite(process, relation) or steps["integrable"]
        verdict = all_of(steps, reason)
        if verdict.status in ("proved", "refuted") and steps["integrable"].status != "undecided":
            return verdict
    for n in range(_FIRST + 1 if steps else _MOST_TRIED):
        if (early := all_of(_steps(process, n, relation, sign), reason)).status == "refuted":
            return replace(early, reason=f"{early.reason} That is so at n = {n}.")
        if early.status == "undecided" and not steps:
            return early
    if steps:
        return verdict
    return replace(
        early,
        status="checked",
        reason=f"The process has no formula in n. Up to n = {_MOST_TRIED} it is a {kind}.",
    )
