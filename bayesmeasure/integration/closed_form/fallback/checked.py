"""SymPy's own `integrate` and `summation`: under a deadline, and believed only after a numerical check."""

import random

import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis import asymptotics
from bayesmeasure.core import MeasureError, remembered
from bayesmeasure.integration.closed_form.fallback import deadline
from bayesmeasure.regions import Case, Conjunction, Facts, between, narrowed, nonzero, polynomial, shape_of
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Held, Pending, evaluate, substitute

_SECONDS = 2
_POINTS = 8
_ELEMENTARY = (
    sp.exp,
    sp.log,
    sp.sin,
    sp.cos,
    sp.atan,
    sp.sinh,
    sp.cosh,
    sp.tanh,
    sp.asin,
    sp.asinh,
    sp.erf,
    sp.erfc,
)
_STANDARD = (
    *_ELEMENTARY,
    sp.gamma,
    sp.factorial,
    sp.binomial,
    sp.Si,
    sp.Ci,
    sp.Ei,
    sp.besseli,
    sp.besselk,
    sp.Abs,
)
_TRIAL_VALUES = [sp.Rational(v) for v in ("0", "1", "2", "3", "7", "1/2", "1/7", "5/6", "13/5", "11/2")]


def last_resort(integrand: sp.Expr, axis: Axis, facts: Facts) -> list[Case] | None:
    """The integral or sum along `axis`, if it converges for all values of the symbols and SymPy finds it.

    Where a denominator of SymPy's formula vanishes, the case holds the `Pending` integral.
    """
    constant, varying = integrand.as_independent(axis.variable, as_Add=False)
    cases = _last_resort(varying, Axis(axis.variable, sp.S(axis.low), sp.S(axis.high)), facts)
    return None if cases is None else [Case(constant * value, where) for value, where in cases]


@remembered(256)
def _last_resort(integrand: sp.Expr, axis: Axis, facts: Facts) -> tuple[Case, ...] | None:
    if not _is_promising(integrand, axis, facts) or asymptotics.diverges(integrand, axis, facts) != []:
        return None
    x = axis.variable
    symbols = sorted(sp.Tuple(integrand, *axis).free_symbols - {x}, key=sp.default_sort_key)
    # SymPy knows of a symbol only what it declares.
    plain = {s: sp.Symbol(f"s{i}", **_declared(s, facts)) for i, s in enumerate([x, *symbols])}
    operation = sp.summation if isinstance(x, Discrete) else sp.integrate
    found = deadline.run(
        operation, integrand.xreplace(plain), sp.Tuple(*axis).xreplace(plain), seconds=_SECONDS
    )
    if found is None:
        return None
    found = found.replace(sp.Piecewise, lambda *branches: branches[0][0])
    formula = found.xreplace({new: old for old, new in plain.items()})
    if not _is_standard(formula):
        return None
    singular = [node.base for node in formula.atoms(sp.Pow) if not facts.is_nonnegative(node.exp)]
    singular += [node.args[-1] for node in formula.atoms(sp.log, sp.Ci, sp.Ei, sp.besselk)]
    defined = narrowed(map(nonzero, sorted(singular, key=sp.default_sort_key)), facts)
    integral = Pending.of(sp.S.One, integrand, [axis])
    if defined is None or not _agrees(formula, integral, facts.given(*defined)):
        return None
    undefined = [Case(integral, (*defined[:i], c.negated())) for i, c in enumerate(defined)]
    return (Case(formula, defined), *undefined)


def _declared(symbol: sp.Symbol, facts: Facts) -> dict[str, bool]:
    known = {"integer": facts.is_integer(symbol), "positive": facts.is_positive(symbol)}
    return {"real": True} | {name: True for name, truth in known.items() if truth}


def _is_promising(integrand: sp.Expr, axis: Axis, facts: Facts) -> bool:
    """Whether SymPy has a fair chance: a few elementary factors, each of a low-degree polynomial.

    Gaussian × logistic, exp of exp and symbolic powers of sums cost it the whole deadline for nothing.
    """
    x, whole = axis.variable, sp.Tuple(integrand, *axis)
    if (
        not isinstance(x, Continuous | Discrete)
        or sp.count_ops(integrand) > 20
        or len(whole.free_symbols) > 4
    ):
        return False
    if whole.has(Held, sp.Indexed, sp.Sum, sp.Product) or not _is_standard(integrand):
        return False
    shape = shape_of(
        integrand, x, facts.given(*between(axis.low, x, axis.high, strict=isinstance(x, Continuous)))
    )
    if len(shape.powers) > 2 or not all(
        p.is_Rational and p.q <= 2 and abs(p) <= 3 for p in shape.powers.values()
    ):
        return False
    if not (shape.exponent.keys() <= {x} or (shape.exponent.keys() == {x**2} and isinstance(x, Continuous))):
        return False
    functions = [base for base in shape.powers if base.is_Function]
    allowed = _ELEMENTARY if isinstance(x, Continuous) else (sp.gamma,)
    if not all(
        isinstance(base, allowed) and (shape.powers[base] > 0 or base.func is sp.gamma) for base in functions
    ):
        return False
    for base in shape.powers:
        terms = polynomial(base.args[0] if base.is_Function else base, x)
        if (
            terms is None
            or max(terms) > 2
            or (terms.keys() >= {0, 1} and x**2 in shape.exponent)
            or len(terms) > 2
        ):
            return False
    return bool(functions or shape.exponent)


def _is_standard(formula: sp.Expr) -> bool:
    """Whether a formula is real, finite, and made of functions that a textbook would use."""
    return not formula.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo) and all(
        node.is_Atom or node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, _STANDARD)
        for node in sp.preorder_traversal(formula)
    )


def _admissible(symbols: list[sp.Symbol], constraints: Conjunction) -> list[dict[sp.Symbol, sp.Expr]]:
    """Some points where the constraints hold, spread over both signs and with 0 and ±1 among the values."""
    rng, points, nothing = random.Random(0), [], Facts()
    everything = sorted(
        {*symbols, *(s for c in constraints for s in c.expr.free_symbols)}, key=sp.default_sort_key
    )
    choices = {
        s: [
            v
            for v in (*_TRIAL_VALUES, *(-v for v in _TRIAL_VALUES[1:]))
            if sp.check_assumptions(v, against=s)
        ]
        for s in everything
    }
    for _ in range(400):
        point = {s: rng.choice(values) for s, values in choices.items()}
        own = {s: point[s] for s in symbols}
        if own not in points and all(nothing.holds(c.at(point)) for c in constraints):
            points.append(own)
            if len(points) == _POINTS * len(symbols):
                break
    return points


def _agrees(formula: sp.Expr, integral: Pending, facts: Facts) -> bool:
    """Whether the formula has the numerical value of the integral at each of several admissible points."""
    points = _admissible(sorted(integral.free_symbols, key=sp.default_sort_key), facts.constraints)
    try:
        for point in points:
            claimed, found = (
                evaluate(substitute(formula, point)),
                quadrature.value(substitute(integral, point)),
            )
            tolerance = 1e-8 * abs(found.centre) + 1e-14
            if not abs(claimed.centre - found.centre) + claimed.radius + found.radius <= tolerance:
                return False
    except MeasureError:
        return False
    return len(points) >= 3
