"""Three theorems on estimators: those of Cramér and Rao, of Rao and Blackwell, and of Basu."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import TOLERANCE, total
from bayesmeasure.checking import Undefined, compare, hypotheses_of, statement, undefined_if_invalid
from bayesmeasure.core import LimitError, UndecidedError, Verdict
from bayesmeasure.domains import Coordinates, Function, indicator, is_condition, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Branch
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.operations import integral
from bayesmeasure.measures.summaries import from_means
from bayesmeasure.measures.terms import Form, Observation, of_coordinates
from bayesmeasure.regions import Case, Piece, example, facts_of, value_at
from bayesmeasure.regions.branches import branches as cases_in
from bayesmeasure.spaces import E, ProbabilitySpace, Var, independent
from bayesmeasure.statistics import (
    Experiment,
    ExperimentLike,
    Information,
    Rule,
    derivative,
    instances,
    is_ancillary,
    is_complete,
    may_diverge,
    met,
    on_few,
    whole_or_apart,
)
from bayesmeasure.statistics.sufficiency import sufficiency
from bayesmeasure.symbolic import Numerical, exact, has_float, substitute

#: Where the sides have no closed form, they are compared at so many values of θ.
_THETAS = 5


class _Power:
    """x ↦ T(x)ᵏ."""

    def __init__(self, T: Function, k: int) -> None:
        self.T, self.k, self.calls = T, k, (T.function,)

    def __call__(self, x: Any) -> Any:
        value = self.T.function(*whole_or_apart(self.T, x))
        if points.is_sequence(value):
            raise TypeError("The estimator must give one number.")
        return (indicator(value) if is_condition(value) else value) ** self.k


def _moment(T: Function, form: Form, k: int) -> sp.Expr:
    value = integral(form, f := Function(_Power(T, k), T.role))
    T.inexact |= f.inexact
    return value


def _variance(T: Function, experiment: Experiment, theta: Observation) -> tuple[sp.Expr, bool]:
    form = experiment.law(theta.coordinates)
    mean = _moment(T, form, 1)
    return from_means(_moment(T, form, 2), mean, mean, form.facts, variance=True), form.inexact or T.inexact


def _symbolic(experiment: Experiment, branch: Branch) -> tuple[Coordinates, Any]:
    """θ on a branch in plain symbols, and what is known of them."""
    source = branch.source
    fresh = {v: sp.Dummy(v.name, **v.assumptions0) for v in source.variables}
    known = [c.at(fresh) for c in experiment.inside(source).constraints]
    return tuple(substitute(e, fresh) for e in source.point), facts_of(known)


def _everywhere(small: Rule, large: Rule, experiment: Experiment, branches: list[Branch]) -> Verdict:
    """small(θ) ≤ large(θ) for all θ: by formulas if both have them, and otherwise at some points."""
    with suppress(UndecidedError, LimitError):
        verdicts = []
        for branch in branches:
            theta, facts = _symbolic(experiment, branch)
            a, b = (exact(side(*points.flatten(points.key(theta)))) for side in (small, large))
            if (a - b).has(sp.Integral, sp.Sum, Numerical):
                raise UndecidedError("A side has no closed form.")
            is_equal = a == b or is_zero(a - b, facts)
            verdict = Verdict("proved", "The two sides are equal.") if is_equal else compare(a, "≤", b, facts)
            if verdict.status == "refuted":
                values = verdict.witness if isinstance(verdict.witness, dict) else {}
                return replace(
                    verdict, witness=user_point(tuple(substitute(e, values) for e in theta), False)
                )
            verdicts.append(verdict)
        if all(verdict.status != "undecided" for verdict in verdicts):
            return max(verdicts, key=lambda verdict: verdict.status == "checked")
    values = instances.some_values(experiment.model, 1)
    for theta in experiment.some(_THETAS, [branch.source for branch in branches]):
        sides = (side(points.key(theta)) for side in (small, large))
        a, b = (v.subs(values) if isinstance(v, sp.Basic) else v for v in sides)
        verdict = compare(a, "≤", b)
        if verdict.status in ("refuted", "undecided"):
            return replace(verdict, witness=user_point(theta, False))
    return Verdict("checked", "It holds at the values of θ tried.", tolerance=TOLERANCE)


def _is_finite(side: Rule, experiment: Experiment, name: str) -> Verdict:
    """Whether a function of θ is finite everywhere."""
    is_proved = True
    for branch in experiment.branches:
        theta, facts = _symbolic(experiment, branch)
        value = side._value(of_coordinates(theta))[0]
        for case, where in cases_in(
            sp.Tuple(*value) if isinstance(value, sp.MatrixBase) else value, value.free_symbols, facts
        ):
            if may_diverge(case):
                place = example(Piece(where=where, point=theta), facts) or {}
                witness = user_point(tuple(value_at(e, place) for e in theta), False)
                return Verdict("refuted", f"{name} is not finite at θ = {witness}.", witness)
        is_proved &= not value.has(Numerical)
    for theta in () if is_proved or instances.symbols_of(experiment.model) else experiment.some(2):
        if may_diverge(sp.S(side(points.key(theta)))):
            return Verdict(
                "refuted",
                f"{name} is not finite at θ = {user_point(theta, False)}.",
                user_point(theta, False),
            )
    return (
        Verdict("proved", f"{name} is finite.")
        if is_proved
        else Verdict("checked", f"{name} is finite where it was tried.")
    )


def _bound(T: Function, information: Information, theta: Observation) -> tuple[sp.Expr, bool]:
    """∇m(θ)ᵀ I(θ)⁻¹ ∇m(θ), for m = E_θ T."""
    experiment, (matrix, inexact) = information.experiment, information(theta)
    matrix, cases = sp.Matrix(matrix if experiment.size > 1 else [matrix]), []
    for source, form in experiment.interior:
        values = dict(zip(source.point, theta.coordinates, strict=True))
        if (where := met(source.where, values, experiment.facts)) is None:
            continue
        if may_diverge(mean := _moment(T, form, 1)):
            raise Undefined("The estimator has no finite mean.")
        slope = sp.Matrix([substitute(derivative(mean, t), values) for t in source.point])
        if list(matrix) == [sp.oo]:
            return sp.S.Zero, inexact
        if is_zero(determinant := matrix.det(method="berkowitz"), experiment.facts):
            raise Undefined("The Fisher information is singular.")
        cases.append(Case((slope.T * matrix.adjugate() * slope)[0] / determinant, where))
    if not cases:
        raise UndecidedError("The bound is not worked out where two cases of the kernel meet.")
    facts = experiment.facts.given(*cases[0].where) if len(cases) == 1 else experiment.facts
    return total(cases, facts), inexact or T.inexact


def _of_theta(value: Callable[[Observation], Any], experiment: Experiment) -> Rule:
    return Rule(value, experiment.size, experiment.names)


def cramer_rao(T: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """Var_θ T ≥ (d E_θ T/dθ)²/I(θ) for all θ inside the domain, if the support does not move with θ.

    For several parameters the right side is ∇mᵀ I⁻¹ ∇m, with m = E_θ T.

    Parameters
    ----------
    T : callable
        The estimator, a function of the data.
    K : Kernel, callable or Model

    Returns
    -------
    Verdict
        Its ``lhs`` and ``rhs`` are functions of θ.

    Examples
    --------
    >>> verdict = bm.theorems.cramer_rao(lambda x: 4 / sum(x), lambda rate: bm.Exponential(rate) ** 5)
    >>> verdict.status, verdict.lhs(2), verdict.rhs(2)
    ('proved', 4/3, 4/5)
    """
    T, experiment = Function(T, "The estimator"), Experiment.of(K).inner()
    inside, variance = experiment.interior, _of_theta(partial(_variance, T, experiment), experiment)

    @cache
    def information() -> Information:
        with undefined_if_invalid():
            return Information(experiment)

    def has_score() -> Verdict:
        information()
        return Verdict("proved", "The support does not move with θ.")

    hypotheses: dict[str, Callable[[], Verdict]] = {
        "the score exists": has_score,
        "the information is finite": lambda: _is_finite(
            _of_theta(information(), experiment), experiment, "I(θ)"
        ),
        "the variance is finite": lambda: _is_finite(variance, experiment, "Var T"),
    }
    return statement(
        "Var T ≥ (dE T/dθ)²/I(θ)",
        hypotheses_of(hypotheses),
        lambda: variance,
        lambda: _of_theta(partial(_bound, T, information()), experiment),
        lambda left, right: _everywhere(right, left, experiment, inside),
    )


def _variables(form: Form, *functions: Function) -> list[Any]:
    space = ProbabilitySpace(Measure._of(form))
    return [space.variable(f.function) for f in functions]


def _improved(
    estimator: Function, T: Function, experiment: Experiment, theta: Observation
) -> tuple[Any, bool]:
    delta, given = _variables(experiment.law(theta.coordinates), estimator, T)
    value = Var(E(delta, given=given))
    return (value, False) if isinstance(value, float) else (exact(value), has_float(value))


def rao_blackwell(estimator: Callable[..., Any], T: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """Var_θ E[δ | T] ≤ Var_θ δ for all θ. It takes a sufficient T for E[δ | T] to be an estimator, free of θ.

    Parameters
    ----------
    estimator, T : callable
        Functions of the data.
    K : Kernel, callable or Model

    Returns
    -------
    Verdict
        Its ``lhs`` and ``rhs`` are functions of θ.

    Examples
    --------
    >>> verdict = bm.theorems.rao_blackwell(lambda x: x[0], sum, lambda p: bm.Bernoulli(p) ** 4)
    >>> verdict.status, verdict.lhs(sp.Rational(1, 2)), verdict.rhs(sp.Rational(1, 2))
    ('proved', 1/16, 1/4)
    """
    estimator, T, experiment = (
        Function(estimator, "The estimator"),
        Function(T, "The statistic"),
        Experiment.of(K),
    )
    variance = _of_theta(partial(_variance, estimator, experiment), experiment)
    hypotheses = {
        "T is sufficient": lambda: sufficiency(T, experiment),
        "the variance is finite": lambda: _is_finite(variance, experiment, "Var δ"),
    }
    return statement(
        "Var E[δ|T] ≤ Var δ",
        hypotheses_of(hypotheses),
        lambda: _of_theta(partial(_improved, estimator, T, experiment), experiment),
        lambda: variance,
        lambda left, right: _everywhere(left, right, experiment, experiment.branches),
    )


def _are_independent(T: Function, A: Function, experiment: Experiment) -> Verdict:
    with suppress(UndecidedError, LimitError):
        forms = (experiment.apart(*branch) for branch in experiment.branches)
        if all(independent(*_variables(form, T, A)).status == "proved" for form in forms):
            return Verdict("proved", "They are independent for every θ.")
    for size in instances.sizes(experiment.model, instances.FEW[:2]):
        values = size | instances.some_values(experiment.sized(size).model, 1)
        plain, statistics = experiment.sized(values), [on_few(f, values) if values else f for f in (T, A)]
        given = "".join(f" and {symbol} = {value}" for symbol, value in values.items())
        for theta in plain.some(2):
            if (verdict := independent(*_variables(plain.law(theta), *statistics))).status in (
                "refuted",
                "undecided",
            ):
                return replace(
                    verdict, reason=f"That is at θ = {user_point(theta, False)}{given}. {verdict.reason}"
                )
    return Verdict("checked", "They are independent at the values of θ tried.", tolerance=TOLERANCE)


def basu(T: Callable[..., Any], A: Callable[..., Any], K: ExperimentLike) -> Verdict:
    """A complete sufficient statistic T is independent of an ancillary statistic A, for every θ.

    Parameters
    ----------
    T, A : callable
        Functions of the data.
    K : Kernel, callable or Model

    Examples
    --------
    >>> K = bm.Kernel(lambda mean: bm.Normal(mean, 1) ** 2)
    >>> verdict = bm.theorems.basu(lambda a, b: a + b, lambda a, b: a - b, K)
    >>> verdict.hypotheses.status, verdict.status
    ('proved', 'proved')
    """
    first, second, experiment = (
        Function(T, "The statistic"),
        Function(A, "The ancillary statistic"),
        Experiment.of(K),
    )
    hypotheses = {
        "T is sufficient": lambda: sufficiency(first, experiment),
        "T is complete": lambda: is_complete(T, K),
        "A is ancillary": lambda: is_ancillary(A, K),
    }
    return statement(
        "The independence of T and A",
        hypotheses_of(hypotheses),
        lambda: None,
        lambda: None,
        lambda *_: _are_independent(first, second, experiment),
    )
