"""E[X | σ(Y)] = g(Y), where g(y) is the mean of the disintegration of ℙ along Y at y.

Before it comes to that, the rules of conditional expectation make the problem smaller: what is
known comes out, what is independent is averaged, and a finite partition is taken atom by atom.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import is_finite, present, sign
from bayesmeasure.core import (
    LimitError,
    MeasureError,
    NotIntegrableError,
    NullSetError,
    UndecidedError,
    Verdict,
)
from bayesmeasure.domains import FEW_CALLS, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.operations import in_range, stand_ins
from bayesmeasure.measures.summaries import covariance_under, from_means
from bayesmeasure.regions import INFINITE, as_condition, facts_of
from bayesmeasure.regions.branches import branches
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.cases import polynomial_through
from bayesmeasure.spaces.charted.formulas import Formulas, by_cases, equal_to, is_small, related
from bayesmeasure.spaces.charted.regression import regression
from bayesmeasure.spaces.outcomes import null_event_error, weakest
from bayesmeasure.symbolic import Opaque, has_float, substitute
from bayesmeasure.tables import column_of

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


def probability(omega: Charted, condition: sp.Basic) -> sp.Expr:
    return in_range(omega.chart.probability(condition), "A probability", 1)


def _positive_probability(omega: Charted, event: sp.Basic) -> sp.Expr | None:
    chance = omega.probability(event)
    return None if chance == 0 or (not chance.free_symbols and sign(chance) == 0) else chance


def _expectation(omega: Charted, value: sp.Expr) -> sp.Expr:
    base, exponent = value.as_base_exp()
    if exponent == 2 and len(_independent_terms(omega, base)) > 3 and (mean := omega.mean(base)).is_finite:
        return omega.covariance(base, base) + mean**2
    return omega.chart.integrate(value)


def mean(omega: Charted, value: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
    if given is None or given is sp.true:
        if value not in omega.means:
            omega.means[value] = _expectation(omega, value)
        return omega.means[value]
    if (chance := _positive_probability(omega, given)) is None:
        raise null_event_error()
    if omega.are_independent([value], [given]):
        return omega.chart.integrate(value)
    total = omega.chart.integrate(omega.cases([(value, given)], sp.S.Zero))
    share = (1 / chance).xreplace({sp.zoo: sp.nan})  # NaN for the parameters that make the event null
    return total if total.is_infinite else tidy(total * share, omega.measure._form.facts)


def integrable(omega: Charted, value: sp.Expr) -> Verdict:
    if omega.measure._form.size is not None:
        return Verdict("proved", "It takes finitely many values.")
    # A sum is integrable if its terms are, and so is a product of independent ones; either is less work.
    for bounds in (_dominating(omega, value), [value]):
        try:
            found = [_has_finite_mean(omega, bound) for bound in bounds]
        except (UndecidedError, LimitError) as error:
            found = [Verdict("undecided", str(error))]
        if all(verdict.status in ("proved", "checked") for verdict in found):
            return weakest(found, Verdict("proved", "Its mean is finite."))
    return found[0]


def _dominating(omega: Charted, value: sp.Expr) -> list[sp.Expr]:
    """Formulas whose integrability implies that of the value."""
    if not omega.used(value):
        return []
    if value.is_Add or isinstance(value, sp.Max | sp.Min | sp.Abs):
        parts = value.args
    elif isinstance(value, sp.Piecewise):
        # A root or logarithm need not be real outside its own branch.
        parts = tuple(branch.expr for branch in value.args)
        roots = [node for node in value.atoms(sp.Pow) if not node.exp.is_integer]
        if any(omega.used(node.args[0]) for node in (*roots, *value.atoms(sp.log))):
            parts = ()
    elif value.is_Pow and value.exp.is_Integer and value.exp > 0 and value.base.is_Add:
        parts = tuple(term**value.exp for term in value.base.args)
    elif (value := sp.expand(value) if isinstance(value, sp.exp) else value).is_Mul:
        apart = sum(len(omega.linked(factor)) for factor in value.args) == len(omega.linked(value))
        parts = value.args if apart else ()
    else:
        parts = ()
    bounds = [bound for part in parts for bound in _dominating(omega, part)] if parts else [value]
    return list(dict.fromkeys(bounds))


def _has_finite_mean(omega: Charted, value: sp.Expr) -> Verdict:
    try:
        mean = omega.mean(value)
    except NotIntegrableError:
        return Verdict("refuted", "Its positive and negative parts both have infinite mean.")
    if mean.has(sp.Piecewise) and mean.has(sp.oo, -sp.oo, sp.nan):
        return Verdict("undecided", "Whether its mean is finite depends on the parameters.")
    if (finite := is_finite(mean)) is None:
        return Verdict("undecided", "Its mean has no closed form, and depends on the parameters.")
    if not finite:
        return Verdict("refuted", "Its mean is infinite.")
    return Verdict("proved", "Its mean is finite.")


def covariance(omega: Charted, a: sp.Expr, b: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
    facts = omega.measure._form.facts
    if given is None and not sp.Tuple(omega.mean(a), omega.mean(b)).has(*INFINITE):
        # Covariance is bilinear, and 0 for independent terms, so a long sum is never squared.
        left, right = _independent_terms(omega, a), _independent_terms(omega, b)
        if len(left) + len(right) > 2 and False not in (is_finite(omega.mean(x)) for x in (a, b)):
            pairs = [(x, y) for f, x in left.items() for g, y in right.items() if f & g]
            return tidy(sp.Add(*(omega.covariance(x, y) for x, y in pairs)), facts)
    return covariance_under(partial(omega.mean, given=given), a, b, facts)


def _independent_terms(omega: Charted, value: sp.Expr) -> dict[frozenset[int], sp.Expr]:
    """A sum as terms on disjoint sets of factors, without its constant."""
    groups = omega.independent_groups(sp.Add.make_args(value))
    return {factors: sp.Add(*terms) for factors, terms in groups.items()}


def mean_at(omega: Charted, value: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
    chart, (value,) = _fibre(omega, (value,), given, point)
    return chart.integrate(value)


def covariance_at(omega: Charted, a: sp.Expr, b: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
    chart, (a, b) = _fibre(omega, (a, b), given, point)
    return covariance_under(chart.integrate, a, b, chart.form.facts)


def _fibre(omega: Charted, values: Formulas, given: Formulas, point: Any) -> tuple[Chart, Formulas]:
    """The conditional law at a point, with the values as formulas on it."""
    _require_defined(omega, given)
    chart, exprs = omega.chart.with_sums(values + given)
    values, given = exprs[: len(values)], exprs[len(values) :]
    # On a finite space the law of the values is small. Elsewhere that of the coordinates is simpler.
    used, kept = omega.used(*values), tuple(dict.fromkeys(values))
    if used and omega.measure._form.size is None:
        kept = tuple(x for x in omega.coordinates if x in used)
    fibre = Chart(chart.conditional_law(kept, given, has_float(point))(point))
    return fibre, tuple(substitute(value, dict(zip(kept, fibre.symbols, strict=True))) for value in values)


def conditional_mean(omega: Charted, value: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
    if not value.has(Opaque) and omega.integrable(value).status == "refuted":
        present(omega.mean(value))  # a mean of ±∞ will do, but ∞ − ∞ is refused
    return _version(omega, _conditional_mean(omega, value, algebra), algebra, on_null)


def _conditional_mean(omega: Charted, value: sp.Expr, algebra: Generated) -> sp.Expr:
    generators = algebra.formulas
    if generators and omega.is_partition(algebra):
        return _atom_by_atom(omega, partial(omega.mean, value), omega.relevant(generators, value))
    if omega.is_known(value, generators):
        return value
    basis = tuple(omega.rewriter(generators).basis)
    if (frozen := by_freezing(omega, value, generators, basis)) is not None:
        return frozen
    given = omega.relevant(basis, value)
    if (average := omega.chart.symmetrised(value, given)) != value and omega.is_known(average, generators):
        return average
    _require_defined(omega, given)
    return omega.composed(*regression(omega.chart, value, given, sp.S.Zero), given)


def _atom_by_atom(omega: Charted, moment: Callable[[sp.Basic], sp.Expr], generators: Formulas) -> sp.Expr:
    """The step function whose value on each atom of positive probability is a moment given that atom."""
    if len(generators) == 1 and 4 <= len(keys := omega.finite_range(generators) or ()) <= FEW_CALLS:
        (y,), ys = stand_ins(1), column_of(keys)
        atoms = [equal_to(generators, points.coordinates(key)) for key in keys]
        means = [tidy(moment(A), omega.measure._form.facts) for A in atoms]
        if (
            all(m.is_Rational for m in means)
            and (g := polynomial_through(ys, column_of(means), y)) is not None
        ):
            return omega.composed(g, [y], generators)
        return omega.cases(list(zip(means[:-1], atoms, strict=False)), means[-1])
    atoms = [A for A in omega.atoms(Generated(generators)) if _positive_probability(omega, A) is not None]
    return omega.cases([(moment(A), A) for A in atoms[:-1]], moment(atoms[-1]))


def _version(omega: Charted, mean: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
    """A function of the generators, changed to `on_null` on the null atoms."""
    null: list[sp.Basic] = []
    if omega.is_partition(algebra):
        for group in omega.independent_groups(algebra.formulas).values():
            null += [A for A in omega.atoms(Generated(group)) if _positive_probability(omega, A) is None]
    elif on_null != 0:  # the default may as well be whatever is simplest
        for group in omega.independent_groups(omega.rewriter(algebra.formulas).basis).values():
            # E[1 | Y] is 1 on the support of Y, and is given another value off it.
            sign_of_support = omega.composed(*regression(omega.chart, sp.S.One, group, -sp.S.One), group)
            null.append(related(sign_of_support, "<", sp.S.Zero))
    version = omega.cases([(on_null, sp.Or(*null))], mean)
    omega.known_to.setdefault(version, set()).add(algebra.formulas)
    return version


def by_freezing(omega: Charted, value: sp.Expr, generators: Formulas, basis: Formulas) -> sp.Expr | None:
    """E[φ(K, Z) | G] = g(K) with g(k) = E[φ(k, Z)], if K is known and Z is independent of G."""
    known = frozenset(Y for Y in basis if Y.is_Symbol)
    if not omega.are_independent(omega.used(value) - known, basis):
        return None
    if isinstance(value, sp.Piecewise) and omega.used(*(case.cond for case in value.args)) <= known:
        return by_cases([(by_freezing(omega, v, generators, basis), where) for v, where in value.args])
    if omega.used(value) <= known:
        return value
    frozen: dict[sp.Expr, sp.Symbol] = {}

    def freeze(node: sp.Basic) -> sp.Basic:
        used = omega.used(node)
        if used.isdisjoint(known):
            return node
        if used <= known and isinstance(node, sp.Expr):
            return frozen.setdefault(node, sp.Dummy("k", real=True))
        if node.is_Add or node.is_Mul:
            whole = node.func(*(arg for arg in node.args if omega.used(arg) <= known))
            return node.func(
                freeze(whole), *(freeze(arg) for arg in node.args if not omega.used(arg) <= known)
            )
        return node.func(*map(freeze, node.args))

    g = omega.chart.integrate(freeze(value))
    return omega.composed(g, tuple(frozen.values()), tuple(frozen))


def conditional_covariance(
    omega: Charted, a: sp.Expr, b: sp.Expr, algebra: Generated, on_null: sp.Expr
) -> sp.Expr:
    if algebra.formulas and omega.is_partition(algebra):
        found = _atom_by_atom(omega, partial(omega.covariance, a, b), omega.relevant(algebra.formulas, a, b))
    else:
        product, first, second = (omega.conditional_mean(x, algebra, sp.S.Zero) for x in (a * b, a, b))
        found = from_means(product, first, second, facts_of(), variance=a == b)
        if found.has(sp.Piecewise) and is_small(found):
            found = sp.piecewise_fold(found)
    return _version(omega, found, algebra, on_null)


def _require_defined(omega: Charted, values: Formulas, given: sp.Basic = sp.true) -> None:
    """Refuse values of which some case is undefined, unless that case is null."""
    for value in values:
        if value.has(sp.zoo, sp.nan):
            cases = branches(value, omega.used(value), facts_of())
            undefined = as_condition(where for found, where in cases if found.has(sp.zoo, sp.nan))
            if _positive_probability(omega, undefined & given) is not None:
                raise MeasureError("The random variable is undefined, as 1/0 is, with positive probability.")


def law(omega: Charted, values: Formulas, given: sp.Basic | None, inexact: bool) -> Measure:
    _require_defined(omega, values, sp.true if given is None else given)
    if given is None:
        law = omega.chart.law(values)
    elif _positive_probability(omega, given) is None:
        raise null_event_error()
    else:
        law = omega.chart.law_on(values, given)
    return Measure._of(law._form.marked(inexact=inexact))


def law_given_values(omega: Charted, values: Formulas, given: Formulas, inexact: bool) -> Kernel:
    _require_defined(omega, values + given)
    return omega.chart.conditional_law(values, given, inexact)


def law_given_algebra(omega: Charted, values: Formulas, algebra: Generated, inexact: bool) -> Kernel:
    kernel = Kernel(LawAtOutcome(omega, values, algebra, inexact))
    kernel._function.shown = tuple(name.text for name in omega.coordinate_names())
    return kernel


class LawAtOutcome:
    """ω ↦ K(Y(ω)), for the conditional law K of some values given the generators Y of a σ-algebra."""

    def __init__(self, omega: Charted, values: Formulas, algebra: Generated, inexact: bool) -> None:
        self.omega, self.values, self.given, self.inexact = omega, values, algebra.formulas, inexact
        self.kernel = omega.law_given_values(values, self.given, inexact) if self.given else None

    def __call__(self, *outcome: Any) -> Measure:
        point: Sequence[sp.Expr] = self.omega.at(self.given, outcome)
        if self.kernel is not None:
            try:
                return self.kernel(point)
            except NullSetError:  # on a null set any law will do, and the unconditional one is taken
                pass
        return self.omega.law(self.values, None, self.inexact)
