"""An adapted, integrable process is a martingale if ∫_C Xₙ₊₁ dℙ = ∫_C Xₙ dℙ for each C in Fₙ.

With ≥ in place of = it is a submartingale, and with ≤ a supermartingale.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from bayesmeasure.core import MeasureError, NotMeasurableError, Verdict, all_of
from bayesmeasure.processes.filtrations import Endless, Filtration, as_filtration, is_endless, process_of
from bayesmeasure.processes.sequences import Process, for_every_n
from bayesmeasure.spaces import E, RandomVariable, as_variable, measurable_together, names, with_event

_KINDS = {"==": ("martingale", "="), ">=": ("submartingale", "≥"), "<=": ("supermartingale", "≤")}


def _process_and_filtration(Xs: Any, F: Any) -> tuple[list[RandomVariable], Filtration]:
    if callable(Xs) and not isinstance(Xs, RandomVariable):
        if F is None:
            raise TypeError(
                "A process that is a function of n needs a filtration, such as Filtration.natural(X)."
            )
        Xs = [Xs(n) for n in range(len(as_filtration(F)))]
    if F is None:
        process = process_of(Xs)
        F = Filtration.natural(process)
    else:
        F = as_filtration(F)
        process = process_of(Xs, F[0])
    if len(process) != len(F):
        raise MeasureError(f"The process has {len(process)} terms, but the filtration has {len(F)}.")
    if any(len(X._values) != 1 for X in process):
        raise TypeError("The terms of the process must be numbers, not vectors.")
    measurable_together(F[-1])
    return process, F


def _adapted(process: list[RandomVariable], F: Filtration) -> Verdict:
    steps = {f"X[{n}] is F[{n}]-measurable": X.is_measurable(F[n]) for n, X in enumerate(process)}
    return all_of(steps, "Each X[n] is F[n]-measurable.")


def _check(relation: str, Xs: Any, F: Any) -> Verdict:
    if F is None and is_endless(Xs):
        F = Filtration.natural(Xs)
    if isinstance(F, Endless) and isinstance(Xs, list | tuple):
        F = F[: len(Xs)]
    if isinstance(F, Endless):
        return for_every_n(Process(Xs, F), relation, *_KINDS[relation])
    process, F = _process_and_filtration(Xs, F)
    omega, (kind, sign) = process[0]._outcomes, _KINDS[relation]
    integrable = {f"X[{n}]": omega.integrable(X._values[0]) for n, X in enumerate(process)}
    steps = {"adapted": _adapted(process, F), "integrable": all_of(integrable, "Each E|X[n]| is finite.")}
    if steps["integrable"].status != "refuted":
        for n, (now, then) in enumerate(pairwise(X._values[0] for X in process)):
            verdict = omega.compare_integrals(then, relation, now, F[n]._algebra)
            steps[f"E[X[{n + 1}] | F[{n}]] {sign} X[{n}]"] = with_event(verdict, omega)
    return all_of(steps, f"The process is a {kind}.")


def is_martingale(
    Xs: Iterable[RandomVariable] | Callable[[Any], RandomVariable], F: Filtration | None = None
) -> Verdict:
    """Whether the process is adapted and integrable, with E[Xₙ₊₁ | Fₙ] = Xₙ almost surely.

    Parameters
    ----------
    Xs : list of RandomVariable, or a function n ↦ RandomVariable
        One for each σ-algebra of the filtration. If that is infinite, the verdict is about every n ≥ 0.
    F : Filtration, optional
        Without it, the natural filtration of the process.

    Returns
    -------
    Verdict
        Where the process drifts, the witness is an event of Fₙ on which it does. With floats, the
        drift is measured against the size of the steps, so that the origin and unit do not matter.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> bm.is_martingale([0, X, X + Y]).status, bm.is_martingale([0, X**2, (X + Y) ** 2]).status
    ('proved', 'refuted')
    >>> W = bm.joint(W=bm.MarkovChain(0, lambda x: bm.Normal(x, 1))).W
    >>> bm.is_martingale(lambda n: W[n] ** 2 - n, bm.Filtration.natural(W)).status
    'proved'
    """
    return _check("==", Xs, F)


def is_submartingale(
    Xs: Iterable[RandomVariable] | Callable[[Any], RandomVariable], F: Filtration | None = None
) -> Verdict:
    """As `is_martingale`, with E[Xₙ₊₁ | Fₙ] ≥ Xₙ.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> bm.is_submartingale([0, abs(X), abs(X + Y)]).status
    'proved'
    """
    return _check(">=", Xs, F)


def is_supermartingale(
    Xs: Iterable[RandomVariable] | Callable[[Any], RandomVariable], F: Filtration | None = None
) -> Verdict:
    """As `is_martingale`, with E[Xₙ₊₁ | Fₙ] ≤ Xₙ.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-2, 1]) ** 2).coordinates
    >>> bm.is_supermartingale([0, X, X + Y]).status
    'proved'
    """
    return _check("<=", Xs, F)


def doob_decomposition(
    Xs: Iterable[RandomVariable] | Callable[[Any], RandomVariable], F: Filtration | None = None
) -> tuple[list[RandomVariable], list[RandomVariable]]:
    """Xₙ = Mₙ + Aₙ, for a martingale M and the predictable Aₙ = Σ_{k<n} E[Xₖ₊₁ − Xₖ | Fₖ].

    Returns
    -------
    martingale, predictable : list of RandomVariable

    Raises
    ------
    NotMeasurableError
        If the process is not adapted.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> F = bm.Filtration.natural([0, X, X + Y])
    >>> martingale, predictable = bm.doob_decomposition([0, X**2, (X + Y) ** 2], F)
    >>> [A((1, 1)) for A in predictable]
    [0, 1, 2]
    """
    process, F = _process_and_filtration(Xs, F)
    if not (verdict := _adapted(process, F)):
        raise NotMeasurableError(f"The process is not adapted to the filtration. {verdict.reason}")
    predictable = [as_variable(0, process[0]._outcomes)]
    for n, (now, then) in enumerate(pairwise(process)):
        predictable.append(predictable[-1] + E(then - now, given=F[n]))
    martingale = [X - A for X, A in zip(process, predictable, strict=True)]
    return _called("M", martingale), _called("A", predictable)


def _called(letter: str, process: list[RandomVariable]) -> list[RandomVariable]:
    return [X._renamed(names.indexed(names.word(letter), names.of_value(n))) for n, X in enumerate(process)]
