"""∫ factor · weight over a cell: which rule is tried, and when its answer is accepted."""

import itertools
import math
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.acceptance import ACCEPTED, accepted
from bayesmeasure.quadrature.axes.iterated import inner_integral
from bayesmeasure.quadrature.cells import (
    Cell,
    check_dimension,
    finite_sums_first,
    independent,
    is_sum,
    term_by_term,
    two_levels,
)
from bayesmeasure.quadrature.divergence import sign_of_divergence
from bayesmeasure.quadrature.effort import metered
from bayesmeasure.quadrature.fits import GOOD, Fit, constant_and_rest, fitted
from bayesmeasure.quadrature.formulas.arithmetic import Formula, Frame, Logged, Node
from bayesmeasure.quadrature.formulas.compiler import Compiler, rule
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.integrand import Integrand, rows_of_data
from bayesmeasure.quadrature.formulas.smoothness import is_mixture
from bayesmeasure.quadrature.substitutions import period, recentred, residue_classes, unsigned
from bayesmeasure.quadrature.totals import NOTHING, Total
from bayesmeasure.quadrature.waves import by_tapering
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Numerical,
    Pending,
    RowProduct,
    Singular,
    context,
    renamed,
    substitute,
    times,
)

#: The ways of picking one part from each mixture that are taken one by one: in general, and if they separate.
_MOST_ASSIGNMENTS = (16, 800)


@lru_cache(maxsize=256)
def total(pending: Pending) -> Total:
    """The integral in floating point."""
    if pending.has(sp.Integral):
        # Variables are named by how deep they lie, so the outer ones are named anew.
        pending = renamed(pending, {x: x.fresh() for x in pending.bound}).replace(sp.Integral, _as_pending)
        pending = Pending.of(pending.weight, pending.factor, pending.cell)
    check_dimension(cell := pending.cell)
    weight, rows, tied = _about_weight(pending.weight, cell)
    with metered(rows + rows_of_data(pending.factor)):
        return (_connected if tied else _product)(weight, unsigned(pending.factor, cell), cell)


def _as_pending(f: sp.Expr, *limits: sp.Tuple) -> sp.Expr:
    """SymPy's own integral, as in the formula of a distribution function, as an inner integral."""
    for symbol, *ends in limits:
        if len(ends) != 2:
            raise UndecidedError(f"An integral over {symbol} without limits has no numerical value.")
        x = Continuous()
        forward, backward = (
            Pending.of(substitute(f, {symbol: x}), sp.S.One, [Axis(x, *ends[::way])]) for way in (1, -1)
        )
        f = sp.Piecewise((forward, ends[0] <= ends[1]), (-backward, True))
    return f


@lru_cache(maxsize=32)
def _about_weight(weight: sp.Expr, cell: Cell) -> tuple[sp.Expr, int, bool]:
    """What all integrals against a weight need: its form, its rows of data, and whether it ties all axes."""
    weight = unsigned(weight, cell)
    return weight, rows_of_data(weight), len(cell) == 1 or len(independent(factors(weight), cell)[1]) == 1


def _product(weight: sp.Expr, factor: sp.Expr, cell: Cell, of_group: Any = None) -> Total:
    """The integral, as a product over the groups of variables that nothing ties together."""
    weights, extra = factors(weight), factors(factor)
    fixed, groups = independent(weights + extra, cell)
    if len(groups) == 1 or 0 in fixed:
        return _connected(weight, factor, cell)
    constant, rest = constant_and_rest(sp.Mul(*fixed, evaluate=False))
    totals = [constant, Total.of(Integrand(rest, Compiler(()))({}))]
    for _, axes in groups:
        variables = {axis.variable for axis in axes}
        w, f = (sp.Mul(*(p for p in part if p.free_symbols & variables)) for part in (weights, extra))
        totals.append((of_group or _connected)(w, f, tuple(axes)))
    return reduce(Total.times, totals)


def _connected(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    if weight is sp.S.Zero or factor is sp.S.Zero:
        return NOTHING
    cell = finite_sums_first(cell)
    if (len(cell) > 1 or weight.has(RowProduct)) and (result := _by_components(weight, factor, cell)):
        return result
    if len(cell) > 1:
        return _in_several(weight, factor, cell)
    if (m := period(weight * factor, cell[0])) > 1:
        classes = residue_classes([weight, factor], cell[0], m)
        return Total.summed([_in_one(w, f, (axis,)) for (w, f), axis in classes])
    return _in_one(weight, factor, cell)


def _by_components(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total | None:
    """∫ (f + g) h = ∫ f h + ∫ g h, so that each part of a mixture gets a rule of its own."""
    variables = [axis.variable for axis in cell]
    choices = [
        [terms for part in sp.Mul.make_args(expr) for terms in _choices(part, variables)]
        for expr in (weight, factor)
    ]
    every = [term for parts in choices for terms in parts for term in terms]
    # Where no term ties two variables, all assignments are products of a few integrals on the line.
    separate = len(cell) > 2 and len(
        independent([f for term in every for f in factors(term)], cell)[1]
    ) == len(cell)
    if not 1 < math.prod(len(terms) for parts in choices for terms in parts) <= _MOST_ASSIGNMENTS[separate]:
        return None
    weights, extra = ([sp.Mul(*terms) for terms in itertools.product(*parts)] for parts in choices)
    try:
        once = cache(_connected)
        result = Total.summed([_product(w, f, cell, once) for w in weights for f in extra])
    except UndecidedError:  # a part that is 0 wherever it is tried may not matter to the whole
        return None
    return result if abs(result.ratio) > 1e-3 else None  # parts that cancel are better taken together


def _choices(factor: sp.Expr, variables: list[sp.Symbol]) -> list[tuple[sp.Expr, ...]]:
    """The parts of a mixture, once for each datum that has it as its factor. Any other has one part."""
    base, repeats = factor.args if factor.is_Pow and factor.exp in range(2, 7) else (factor, 1)
    return [base.args] * int(repeats) if is_mixture(base, variables) else [(factor,)]


def _in_one(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    if weight == 0 or factor == 0:
        return NOTHING
    fit = fitted(weight, cell)
    if result := _on_grids(fit, factor):
        return _infinite(fit, factor) or result
    return by_tapering(times(weight, factor), cell) or _nested(fit, factor)


def _infinite(fit: Fit, factor: sp.Expr) -> Total | None:
    """The integral, if it is seen to diverge far from the modes, where rules about them do not look."""
    if not fit.continuous or (fit.landscape.concave and factor.is_polynomial()):
        return None
    f = (
        fit.integrand
        if factor == 1
        else Integrand([*fit.factors, recentred(factor, fit.origin)], fit.compile)
    )
    sign = sign_of_divergence(f, fit.cell)
    return fit.constant.times(Total(context().inf, sign, 0.0)) if sign else None


def _in_several(weight: sp.Expr, factor: sp.Expr, cell: Cell) -> Total:
    # The rules of the weight are tried first, since other questions share them.
    fit = fitted(weight, cell)
    if result := _infinite(fit, factor) or _on_grids(fit, factor):
        return result
    if factor == 1 and fit.continuous and fit.landscape.endless:
        return fit.constant.times(Total(context().inf, 1.0, 0.0))
    whole = fit.times(factor)
    if factor != 1 and (result := _on_grids(whole, sp.S.One)):
        return result
    if len(cell) > 3 and (levels := two_levels(weight, factor, cell)) is not None:
        top, inner, axes = levels
        if result := _on_grids(fitted(top, axes), inner):
            return result
    if (
        whole.depth > 2
        and sum(isinstance(x, Singular) and bool((a - b).free_symbols) for x, a, b in cell) > 1
    ):
        raise UndecidedError("An integral that compares three Cantor variables is too rough for quadrature.")
    if not whole.too_deep:
        return _nested(fit, factor)
    if result := _on_sobol_points(fit, factor) or (factor != 1 and _on_sobol_points(whole, sp.S.One)):
        return result
    if len(cell) > 3 and is_sum(cell[0], 500):
        return Total.summed(
            [
                _product(substitute(weight, at), substitute(factor, at), rest)
                for at, rest in term_by_term(cell)
            ]
        )
    if whole.depth > 3:
        raise UndecidedError(
            f"The integral in {len(cell)} dimensions failed the checks on its accuracy: it may diverge, or "
            "its mass may not lie around a few modes. Use a Markov chain sampler such as PyMC or NumPyro."
        )
    return _nested(fit, factor)


def _on_grids(fit: Fit, factor: sp.Expr) -> Total | None:
    return _sharing(fit.centred, factor, fit.centred.cubature.integrate) if fit.suits_grids(factor) else None


def _on_sobol_points(fit: Fit, factor: sp.Expr) -> Total | None:
    return _sharing(fit.centred, factor, fit.centred.quasi_random.integrate) if fit.continuous else None


def _nested(fit: Fit, factor: sp.Expr) -> Total:
    """By a rule along each axis. That of the weight serves for moments of the first variable."""
    if factor == 1:
        return accepted(fit.steadiest)
    cell = fit.cell
    moment = bool(
        factor.free_symbols <= {cell[0].variable} and factor.is_polynomial() and not factor.has(Numerical)
    )
    moment &= not isinstance(cell[0].variable, Singular)  # its nodes cannot tell whether they suffice
    return (moment and _reweighted(fit.steadiest, factor)) or accepted(fit.times(factor).steadiest)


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


def _reweighted(fit: Fit, factor: sp.Expr) -> Total | None:
    """∫ factor · weight on the nodes of the weight, if they serve."""
    if fit.cancels or fit.total.infinite or not fit.total.size or not fit.total.error < ACCEPTED:
        return None

    def integral(integrand: Integrand | None) -> Total | None:
        if integrand is None:
            return fit.total
        result = Total.of(fit.line.times(lambda row, x: integrand({fit.variables[0]: x})).total())
        enough = max(GOOD, 30 * fit.line.plan.tolerance, 4 * fit.total.error)
        return result if result.error < enough and not result.infinite else None

    return _sharing(fit, factor, integral)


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
