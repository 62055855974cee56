"""∫ factor · weight over a cell: which rule is tried, and when its answer is accepted."""

import itertools
import math
from collections.abc import Callable
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from bayesmeasure.calculus import asymptotics
from bayesmeasure.calculus.evaluate import context
from bayesmeasure.calculus.facts import facts_of
from bayesmeasure.calculus.nodes import Axis, Discrete, Numerical, Pending, RowProduct
from bayesmeasure.calculus.numbers import substitute, times
from bayesmeasure.calculus.numeric.axes.iterated import independent, inner_integral, two_levels
from bayesmeasure.calculus.numeric.axes.line import COSTLY
from bayesmeasure.calculus.numeric.axes.tails import tails
from bayesmeasure.calculus.numeric.effort import metered
from bayesmeasure.calculus.numeric.fits import GOOD, Fit, constant_and_rest, fitted, rounding
from bayesmeasure.calculus.numeric.formulas.arithmetic import Formula, Frame, Logged, Node
from bayesmeasure.calculus.numeric.formulas.compiler import Compiler, rule
from bayesmeasure.calculus.numeric.formulas.integrand import Integrand, rows_of_data
from bayesmeasure.calculus.numeric.formulas.landmarks import is_mixture, is_smooth
from bayesmeasure.calculus.numeric.frames import Cell, period, recentred, residue_classes, unsigned
from bayesmeasure.calculus.numeric.totals import Total
from bayesmeasure.calculus.numeric.waves import waves
from bayesmeasure.errors import LimitError, UndecidedError

MOST_DIMENSIONS = 10
#: A deterministic rule that errs by more than this share of ∫|f|, beyond rounding, is refused.
ACCEPTED = 1e-6


def check_dimension(cell: Cell) -> None:
    if len(cell) > MOST_DIMENSIONS:
        raise LimitError(
            f"The integral has {len(cell)} dimensions without a closed form, and the limit is "
            f"{MOST_DIMENSIONS}. Use a Markov chain sampler such as PyMC or NumPyro."
        )


@lru_cache(maxsize=256)
def total(pending: Pending) -> Total:
    """The integral in floating point."""
    check_dimension(pending.cell)
    with metered(rows_of_data(pending)):
        cell = pending.cell
        return _product(unsigned(pending.weight, cell), unsigned(pending.factor, cell), cell)


def _product(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    """The integral, as a product over the groups of variables that nothing ties together."""
    if weight == 0 or factor == 0:
        return Total(context().zero, 1.0, 0.0)
    if len(cell) == 1:
        return _connected(weight, factor, cell)
    (scale, weights), (other, extra) = constant_and_rest(weight), constant_and_rest(factor)
    fixed, groups = independent(weights + extra, cell)
    if len(groups) == 1:
        return _connected(weight, factor, cell)
    totals = [scale, other, Total.of(Integrand(fixed, Compiler(()))({}))]
    for _, axes in groups:
        variables = [axis.variable for axis in axes]
        w, f = (sp.Mul(*(p for p in part if p.free_symbols & set(variables))) for part in (weights, extra))
        totals.append(_connected(w, f, tuple(axes)))
    return reduce(Total.times, totals)


def short_sums_first(cell: Cell) -> Cell:
    """Given a short sum's variable, such as a change point, the others often come apart."""
    short = [
        a
        for a in cell
        if isinstance(a.variable, Discrete) and (a.high - a.low).is_Integer and a.low.is_number
    ]
    return (*short, *(axis for axis in cell if axis not in short))


def _connected(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    cell = short_sums_first(cell)
    if (len(cell) > 1 or weight.has(RowProduct)) and (result := _by_components(weight, factor, cell)):
        return result
    if len(cell) > 1:
        return _in_several(weight, factor, cell)
    x, low, high = cell[0]
    if isinstance(x, Discrete) and high - low > 1000 and (m := period(weight * factor, x)) > 1:
        classes = residue_classes([weight, factor], cell[0], m)
        return Total.summed([_in_one(w, f, (axis,)) for (w, f), axis in classes])
    return _in_one(weight, factor, cell)


def _by_components(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total | None:
    """∫ (f + g) h = ∫ f h + ∫ g h, so that each part of a mixture gets a rule of its own."""
    variables = [axis.variable for axis in cell]
    choices = [
        [part.args if is_mixture(part, variables) else (part,) for part in sp.Mul.make_args(expr)]
        for expr in (weight, factor)
    ]
    if not 1 < math.prod(len(terms) for parts in choices for terms in parts) <= 16:
        return None
    weights, extra = ([sp.Mul(*terms) for terms in itertools.product(*parts)] for parts in choices)
    try:
        result = Total.summed([_product(w, f, cell) for w in weights for f in extra])
    except UndecidedError:  # a part that is 0 wherever it is tried may not matter to the whole
        return None
    return result if abs(result.ratio) > 1e-3 else None  # parts that cancel are better taken together


def _in_one(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    if weight == 0 or factor == 0:
        return Total(context().zero, 1.0, 0.0)
    fit = fitted(weight, cell)
    if suits_grids(fit, factor) and (result := _about_modes(fit.centred, factor)):
        return result
    return _tapered(weight * factor, cell) or _nested(fit, factor)


def _in_several(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    fit, whole = fitted(weight, cell), fitted(times(weight, factor), cell)
    # The rules of the weight are tried first, since other questions share them.
    attempts = [(fit, factor), *([] if factor == 1 else [(whole, sp.S.One)])]
    if len(cell) > 3 and (levels := two_levels(weight, factor, cell)) is not None:
        attempts.append((fitted(levels[0], levels[2]), levels[1]))
    for base, rest in attempts:
        if suits_grids(base, rest) and (result := _about_modes(base.centred, rest)):
            return result
    for base, rest in attempts[: 2 if factor != 1 else 1] if too_deep(whole) else ():
        if result := _about_modes(base.centred, rest, randomly=True):
            return result
    if whole.depth > 3 or (too_deep(whole) and len(cell) > 3 and isinstance(cell[0].variable, Discrete)):
        return _term_by_term(weight, factor, cell)
    return _nested(fit, factor)


def _nested(fit: Fit, factor: sp.Expr) -> Total:
    """By a rule along each axis. That of the weight serves for moments of the first variable."""
    if factor == 1:
        return accepted(fit.steadiest)
    weight, cell = fit.original
    moment = (
        factor.free_symbols <= {cell[0].variable} and factor.is_polynomial() and not factor.has(Numerical)
    )
    return (moment and _reweighted(fit.steadiest, factor)) or accepted(
        fitted(weight * factor, cell).steadiest
    )


def _tapered(integrand: sp.Expr, cell: Cell) -> Total | None:
    """For waves on a heavy tail, which are too many to follow: two tapers must agree."""
    if (parts := waves(integrand, cell[0])) is None:
        return None
    fit = fitted(parts.envelope, cell)
    if fit.origin or (found := fit.line.survey) is None:
        return None
    g, outward = found.values.log + found.s, found.rays.outward
    far = outward[:, None] & (found.s > np.log(2000 / parts.slowest))
    if not np.all(tails(found, False).values.log[outward] < np.inf) or not np.any(
        g[far] > g[outward, 0].max() - 30
    ):
        return None
    anchors = fit.line.anchors[np.isfinite(fit.line.anchors)]
    tapered = (parts.tapered(cell[0].variable, anchors.min(), anchors.max(), periods) for periods in (14, 20))
    first, second = (accepted(fitted(version, cell).steadiest) for version in tapered)
    if second.infinite:
        return second
    gap = float(abs(first.size * first.ratio / second.size - second.ratio))
    return second._replace(error=second.error + gap) if gap < 1e-9 else None


def suits_grids(fit: Fit, factor: sp.Expr = sp.S.One) -> bool:
    """Whether rules about the modes are both safe and faster than nested ones."""
    d, costly = len(fit.cell), fit.integrand.cost > COSTLY
    if d > 3 or (d == 1 and not costly) or fit.cubature is None:
        return False
    if 0 < sum(is_mixture(part, fit.variables) for part in fit.factors) <= 4:
        return False
    product = sp.Tuple(fit.weight, factor, *(end for axis in fit.cell for end in axis[1:]))
    # Nested rules find a narrow part of a mixture from its landmarks, so they go first where they can.
    mixed = any(is_mixture(node, fit.variables) for node in product.atoms(sp.Add))
    return is_smooth(product, fit.variables, hopeful=d > 1) and (d == 3 or costly or not mixed)


def too_deep(fit: Fit) -> bool:
    """Whether nested rules would take too long."""
    return fit.depth > 3 or (len(fit.cell) > 2 and fit.iterated.plan.cost > 1e7)


def _sharing(fit: Fit, factor: sp.Expr, integral: Callable[[Integrand | None], Total | None]) -> Total | None:
    """∫ factor · weight by a rule of the weight. A far origin c is kept out: ∫ (c + x) = c ∫ 1 + ∫ x."""
    shifted = recentred(factor, fit.origin)
    apart = (
        fit.origin and shifted.is_Add and all(fit.compile.monomials(shifted, x)[1] == [] for x in fit.origin)
    )
    totals = []
    for part in shifted.as_independent(*fit.variables, as_Add=True) if apart else [shifted]:
        constant, rest = constant_and_rest(part)
        if (result := integral(Integrand(rest, fit.compile) if rest else None)) is None:
            return None
        totals.append(constant.times(result))
    return fit.constant.times(Total.summed(totals))


def _about_modes(fit: Fit, factor: sp.Expr, randomly: bool = False) -> Total | None:
    rules = fit.quasi_random if randomly else fit.cubature
    return None if rules is None else _sharing(fit, factor, rules.integrate)


def _term_by_term(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    """A short sum of integrals, each in too many dimensions to nest."""
    (k, low, high), rest = cell[0], cell[1:]
    if not (isinstance(k, Discrete) and high - low <= 500):
        raise UndecidedError(
            f"The integral in {len(cell)} dimensions failed the checks on its accuracy: it may diverge, or "
            "its mass may not lie around a few modes. Use a Markov chain sampler such as PyMC or NumPyro."
        )
    totals = []
    for j in range(int(low), int(high) + 1):
        at = {k: sp.Integer(j)}
        axes = tuple(Axis(x, substitute(a, at), substitute(b, at)) for x, a, b in rest)
        totals.append(_product(substitute(weight, at), substitute(factor, at), axes))
    return Total.summed(totals)


def _reweighted(fit: Fit, factor: sp.Expr) -> Total | None:
    """∫ factor · weight on the nodes of the weight, if they serve."""
    if fit.total.infinite or not fit.total.size or not fit.total.error < ACCEPTED:
        return None

    def integral(integrand: Integrand | None) -> Total | None:
        if integrand is None:
            return fit.total
        result = Total.of(fit.line.times(lambda row, x: integrand({fit.variables[0]: x})).total())
        enough = max(GOOD, 30 * fit.line.plan.tolerance, 4 * fit.total.error)
        return result if result.error < enough and not result.infinite else None

    return _sharing(fit, factor, integral)


def accepted(fit: Fit) -> Total:
    """The fit's total with its constant, if it is accurate or shown to be infinite."""
    result, line = fit.total, fit.line
    accurate = result.error < min(ACCEPTED + 30 * rounding(line), 1e-2)
    if len(fit.cell) == 1 and line.survey is not None and (result.infinite or not accurate):
        cases = asymptotics.diverges(fit.weight, fit.cell[0], facts_of())
        if cases == [()] and not result.infinite:
            return fit.constant.times(Total(context().inf, _sign_of_divergence(fit), 0.0))
        accurate = accurate and cases != []
    if not accurate:
        raise UndecidedError(
            f"The integral could not be brought below a relative error of {min(result.error, 1):.0e}: "
            "it may diverge, oscillate without end, or be undefined on part of its range."
        )
    if not result.size and (line.survey is not None) and not _vanishes(fit):
        raise UndecidedError(
            "The integrand is 0 at every point tried, but it may be positive on a narrow set or have "
            "underflowed. Write it with SymPy functions, or restrict the measure to where it lives."
        )
    return fit.constant.times(result)


def _vanishes(fit: Fit) -> bool:
    """Whether a formula that is 0 between all its landmarks is 0: so it is if they are all that it has."""
    conditions = sp.Tuple(*(c for node in fit.weight.atoms(sp.Piecewise) for _, c in node.args))
    plain = all((r.lhs - r.rhs).is_polynomial() for r in conditions.atoms(sp.Rel))
    return len(fit.cell) == 1 and plain and not fit.weight.has(Numerical, sp.floor, sp.ceiling)


def _sign_of_divergence(fit: Fit) -> float:
    assert fit.line.survey is not None
    found = fit.line.survey
    g = np.where(np.isfinite(found.values.log), found.values.log + found.s, -np.inf)
    far = found.ladder >= 10
    signs = set(found.values.ratio[:, far][g[:, far] > g[:, far].max() - 12])
    if len(signs) != 1 and not fit.weight.has(sp.sin, sp.cos):
        raise UndecidedError("The integral of the absolute value diverges, and its sign is not settled.")
    return float(signs.pop()) if len(signs) == 1 else np.nan


@rule(Pending)
def _pending(compile: Compiler, expr: Pending) -> Node:
    if expr.free_symbols:
        return inner_integral(compile, expr)

    def log(frame: Frame) -> Logged:
        mp, (centre, radius) = context(), total(expr).ball()
        frame.errors[node] = float(radius / abs(centre)) if centre else 0.0
        return float(mp.sign(centre)), np.float64(mp.log(abs(centre)))

    node = Formula(log=log)
    return node
