"""The law of a formula g(X₁, …, Xₙ) in `sympy.stats` variables is the image under g of their joint law.

Only each variable's own distribution is read from SymPy. Its integration and conditioning are not used.
"""

import sys
from functools import cmp_to_key
from typing import Any

import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.measures.interop.sympy_laws import coin_of, law_of
from bayesmeasure.measures.kernels import matrices
from bayesmeasure.measures.measure import Measure

#: Processes from 0 whose increment over a time t is independent of the past, and has the law of X(t).
_STATIONARY_INCREMENTS = ("WienerProcess", "PoissonProcess", "GammaProcess")


def measure_of(obj: Any) -> Measure | None:
    """The law of a formula in `sympy.stats` variables, or None if `obj` is none."""
    stats = sys.modules.get("sympy.stats")
    if stats is None or not isinstance(obj, sp.Basic | sp.MatrixBase):
        return None
    if isinstance(obj, stats.rv.RandomMatrixSymbol):
        distribution = _distribution(obj)
        if type(distribution).__name__ == "WishartDistribution" and not distribution.has(
            stats.rv.RandomSymbol
        ):
            return matrices.Wishart(*distribution.args)
        raise MeasureError("Of the random matrices of sympy.stats, only Wishart's can be converted.")
    if not obj.has(stats.rv.RandomSymbol):
        return None
    if isinstance(obj, sp.MatrixBase) and 1 not in obj.shape:
        raise MeasureError("A point is a number or a tuple, so a matrix of random variables has no law here.")
    is_plain = type(obj) is stats.rv.RandomSymbol and not _distribution(obj).has(stats.rv.RandomSymbol)
    if is_plain and (coin := coin_of(_distribution(obj))) is not None:
        return coin
    return _law(sp.Tuple(*obj) if isinstance(obj, sp.MatrixBase) else obj, stats)


def _law(formula: sp.Basic, stats: Any) -> Measure:
    formula = _in_increments(_with_constants(formula, stats), stats)
    variables = _in_order(formula, stats)
    if variables == [formula]:
        return law_of(_distribution(formula), stats)
    values: dict[Any, Any] = {}
    coordinates: list[sp.Dummy] = []
    joint: Any = None
    for X in variables:
        size = int(X.pspace.component_count) if isinstance(X.pspace, stats.joint_rv.JointPSpace) else None
        entries = [sp.Dummy(str(X.name), real=True) for _ in range(size or 1)]
        distribution = _distribution(X).xreplace(values)
        if distribution.has(*coordinates):
            joint *= _Conditional(distribution, tuple(coordinates), stats)
        else:
            law = law_of(distribution, stats)
            joint = law if joint is None else joint * law
        coordinates += entries
        values |= {X: entries[0]} if size is None else {X[j]: entry for j, entry in enumerate(entries)}
    whole = {
        X: sp.Tuple(*(values[X[j]] for j in range(X.pspace.component_count)))
        for X in variables
        if X not in values
    }
    value = whole[formula] if formula in whole else formula.xreplace(values)
    if value.has(stats.rv.RandomSymbol):
        raise MeasureError("Use a random vector of sympy.stats by its entries, as in X[0] + X[1].")
    if joint is None:  # the formula is a constant, such as an expectation
        return law_of(stats.frv_types.FiniteDistributionHandmade({value: 1}), stats)
    return joint.pushforward(sp.Lambda(tuple(coordinates), value))


class _Conditional:
    """The kernel from the earlier variables to the law of one whose parameters mention them."""

    def __init__(self, distribution: Any, earlier: tuple[sp.Dummy, ...], stats: Any) -> None:
        self.distribution, self.earlier, self.stats = distribution, earlier, stats

    def __call__(self, *values: Any) -> Measure:
        known = dict(zip(self.earlier, map(sp.S, values), strict=True))
        return law_of(self.distribution.xreplace(known), self.stats)


def _distribution(X: Any) -> Any:
    if (distribution := getattr(X.pspace, "distribution", None)) is None:
        raise MeasureError(
            f"{X} has no distribution of its own in sympy.stats. "
            "If it is conditioned, convert the plain variable and use .given."
        )
    return distribution.args[0] if type(distribution).__name__ == "CompoundDistribution" else distribution


def _in_order(expr: sp.Basic, stats: Any) -> list[Any]:
    """The random variables in an expression, each after those that its parameters mention."""
    if isinstance(expr, stats.rv.RandomSymbol):
        return [*_in_order(_distribution(expr), stats), expr]
    return list(dict.fromkeys(X for arg in getattr(expr, "args", ()) for X in _in_order(arg, stats)))


def _with_constants(expr: sp.Basic, stats: Any) -> sp.Basic:
    """The formula with its expectations and probabilities worked out, and its finite sums written out.

    The variable inside E[X] is bound. It is not the X that stands beside it.
    """
    kinds = (stats.Probability, stats.Expectation, stats.Variance, stats.Covariance)

    def value(node: sp.Basic) -> sp.Basic:
        if isinstance(node, (*kinds, stats.Moment, stats.CentralMoment)):
            return sp.S(_constant(node, stats))
        if not node.args or not node.has(stats.rv.RandomSymbol):
            return node
        if isinstance(node, sp.Sum | sp.Product) and (node.limits[-1][2] - node.limits[-1][1]).is_Integer:
            *inner, (index, first, last) = node.limits
            term = node.func(node.function, *inner) if inner else node.function
            terms = [value(term.subs(index, first + k)) for k in range(last - first + 1)]
            return (sp.Add if isinstance(node, sp.Sum) else sp.Mul)(*terms)
        args = tuple(map(value, node.args))
        return node if args == node.args else node.func(*args)

    return value(expr)


def _constant(node: Any, stats: Any) -> Any:
    name = type(node).__name__
    count = {"Covariance": 2, "CentralMoment": 2, "Moment": 3}.get(name, 1)
    arguments, conditions = node.args[:count], node.args[count:]
    if any(not isinstance(c, sp.logic.boolalg.Boolean) or c.is_symbol for c in conditions):
        raise MeasureError(f"{node} is conditioned on a random variable. Build it with bm.joint and bm.E.")
    if name == "Probability":
        arguments = (_indicator(arguments[0]),)
    quantities = arguments[: 1 + (name == "Covariance")]
    if conditions:
        law = _law(sp.Tuple(_indicator(conditions[0]), *quantities), stats)
        law = law.given(lambda held, *_: held > 0).marginal(*range(1, len(quantities) + 1))
    else:
        law = _law(sp.Tuple(*quantities) if len(quantities) > 1 else quantities[0], stats)
    if name in ("Moment", "CentralMoment"):
        x = sp.Dummy("x", real=True)
        centre = arguments[2] if name == "Moment" else law.mean()
        return law.integrate(sp.Lambda(x, (x - centre) ** arguments[1]))
    return (
        law.covariance()[0, 1]
        if name == "Covariance"
        else law.variance()
        if name == "Variance"
        else law.mean()
    )


def _indicator(condition: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, condition), (0, True))


def _in_increments(formula: sp.Basic, stats: Any) -> sp.Basic:
    """The formula with the values of each process written in independent variables."""
    readings: dict[Any, list[Any]] = {}
    for X in sp.ordered(formula.atoms(stats.rv.RandomIndexedSymbol)):
        readings.setdefault(X.pspace.process, []).append(X)
    values = {}
    for process, Xs in readings.items():
        name = type(process).__name__
        if name not in (*_STATIONARY_INCREMENTS, "BernoulliProcess"):
            raise MeasureError(f"SymPy's {name} has no initial law, so {Xs[0]} has no law. Use a Kernel.")
        if any(X.key.free_symbols - formula.free_symbols or X.key.has(stats.rv.RandomSymbol) for X in Xs):
            raise MeasureError(f"{process.symbol} can be converted only at finitely many fixed times.")
        time, total = sp.S.Zero, sp.S.Zero
        for X in sorted(Xs, key=cmp_to_key(_earlier)):
            if name == "BernoulliProcess":
                values[X] = _variable(X, process.distribution(X.key), stats)
                continue
            if X.key != time:
                total += _variable(X, process.distribution(X.key - time), stats)
            values[X], time = total, X.key
    return formula.xreplace(values)


def _earlier(X: Any, Y: Any) -> int:
    if (sign := sp.sign(X.key - Y.key)) not in (-1, 1):
        raise MeasureError(f"The joint law of {X} and {Y} depends on which comes first, which is not known.")
    return int(sign)


def _variable(X: Any, distribution: Any, stats: Any) -> Any:
    """A new variable with this distribution, independent of all others."""
    if isinstance(distribution, stats.crv.ContinuousDistribution):
        space = stats.crv.SingleContinuousPSpace
    elif isinstance(distribution, stats.drv.DiscreteDistribution):
        space = stats.drv.SingleDiscretePSpace
    else:
        space = stats.frv.SingleFinitePSpace
    return space(sp.Dummy(X.pspace.process.symbol.name), distribution).value
