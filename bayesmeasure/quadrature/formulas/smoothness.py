"""What a formula shows of how regular its function is, and so of which rules can be trusted with it."""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.operations import Exp, OnePlus, Scaled
from bayesmeasure.regions import Facts, between, facts_of
from bayesmeasure.symbolic import Axis, Discrete, Numerical, Opaque, Pending, RowProduct, column, exact

KINKS = (sp.Abs, sp.sign, sp.Heaviside)
STEPS = (sp.floor, sp.ceiling, sp.frac, sp.Mod)


def is_smooth(expr: sp.Basic, variables: Sequence[sp.Symbol], hopeful: bool = False) -> bool:
    """Whether `expr` holds the variables in analytic functions alone, or if `hopeful` in Python ones."""
    for node in expr.atoms(*KINKS, *STEPS, sp.Max, sp.Min, sp.Piecewise, *([] if hopeful else [Opaque])):
        deciding = [condition for _, condition in node.args] if isinstance(node, sp.Piecewise) else [node]
        if any(not part.free_symbols.isdisjoint(variables) for part in deciding):
            return False
    return True


def has_smooth_terms(factors: Sequence[sp.Expr], k: sp.Symbol) -> bool:
    """Whether the formula, read between the integers, is a smooth curve through its terms."""
    expr = sp.Tuple(*factors)
    alternating = [p.exp for p in expr.atoms(sp.Pow) if p.base.is_negative]
    limits = [axis for p in expr.atoms(Pending) for axis in p.args[2:] if isinstance(axis[0], Discrete)]
    return not any(
        k in node.free_symbols
        for node in (*expr.atoms(*STEPS, sp.sin, sp.cos, sp.tan, Opaque), *alternating, *limits)
    )


def has_periodic_peaks(factors: Sequence[sp.Expr], x: sp.Symbol) -> bool:
    """Whether a wave in x stands in an exponent or under a power, which may sharpen its crests into peaks."""
    nodes = sp.Tuple(*factors).atoms(sp.exp, sp.Pow)
    return any(x in wave.free_symbols for node in nodes for wave in node.atoms(sp.sin, sp.cos))


def may_have_poles(expr: sp.Basic, cell: Sequence[Axis], compile: Compiler) -> bool:
    """Whether a denominator may vanish inside the cell. However little weight lies there, it may diverge."""
    variables, doubtful = {axis.variable for axis in cell}, []
    for base, exponent in (node.args for node in expr.atoms(sp.Pow)):
        if (
            exponent.is_number
            and exponent.is_negative
            and compile.symbols(base) & variables
            and not base.has(Numerical)
        ):
            node = compile(base)
            if not isinstance(node.node if isinstance(node, Scaled) else node, OnePlus | Exp):
                doubtful.append(base)
    if not doubtful:
        return False
    axes = [*cell, *(axis for inner in expr.atoms(Pending) for axis in inner.cell)]
    inside = facts_of(c for x, low, high in axes for c in between(low, x, high, strict=True))
    for base in doubtful:
        tables = [node.args[1].value for node in expr.atoms(RowProduct) if node.has(base)]
        ranges = [
            [
                c
                for j, x in enumerate(rows.columns)
                for c in between(exact(x.min()), column(j), exact(x.max()))
            ]
            for rows in tables
        ]
        if any(_may_vanish(base, inside.given(*known)) for known in ranges or [[]]):
            return True
    return False


def _may_vanish(base: sp.Expr, facts: Facts) -> bool:
    if isinstance(base, sp.rf):  # Γ(z + k)/Γ(z)
        return not (facts.is_positive(base.args[0]) and facts.is_positive(sp.Add(*base.args)))
    return 0 in facts.signs(base)


def _bumps(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """The variable forms whose squares stand in an exponent or a denominator."""
    insides = [node.exp for node in expr.atoms(sp.exp)]
    insides += [node.base for node in expr.atoms(sp.Pow) if node.exp.is_negative]
    squares = (p.base for part in insides for p in part.atoms(sp.Pow) if p.exp.is_even)
    return [base for base in squares if not base.free_symbols.isdisjoint(variables)]


def is_mixture(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> bool:
    """Whether `expr` is a sum of unlike shapes, among which a narrow one may hide."""
    if not expr.is_Add:
        return False
    curved = [term for term in expr.args if not term.is_polynomial(*variables)]
    return len(curved) > 1 or any(_bumps(term, variables) for term in curved)


def holds_mixture(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> bool:
    """Whether there is a mixture anywhere inside. A sum in an exponent is a product, but for its bumps."""
    exponents = {node.exp for node in expr.atoms(sp.exp)}
    return any(
        _bumps(node, variables) if node in exponents else is_mixture(node, variables)
        for node in expr.atoms(sp.Add)
    )


def is_rugged(factors: Sequence[sp.Expr], variables: Sequence[sp.Symbol]) -> bool:
    """Whether the variables slide a wave or a bump along the data, so that each chance fit is a peak."""
    expr, rates = sp.Tuple(*factors), set()
    for wave in expr.atoms(sp.sin, sp.cos):
        terms = (term for term in sp.Add.make_args(wave.args[0]) if term.has(*variables))
        rates |= {term.as_independent(*variables, as_Add=False)[0] for term in terms}
    if len(rates) > 4 or any(rate.free_symbols for rate in rates):
        return True
    nodes = (node for product in expr.atoms(RowProduct) for node in product.atoms(sp.exp, sp.Pow))
    insides = (node.args[0] for node in nodes if node.func is sp.exp or node.exp == 2)
    # Only a form that holds data as well can slide along them.
    return any(form.free_symbols - set(variables) for part in insides for form in _bumps(part, variables))
