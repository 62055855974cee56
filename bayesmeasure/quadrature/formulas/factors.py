"""A formula as a product, in factors that each hold few variables and keep their digits."""

import sympy as sp

from bayesmeasure.symbolic import Numerical, Positive, RowProduct, column, substitute


def factors(expr: sp.Expr) -> list[sp.Expr]:
    """Factors whose product is `expr`: one exponential for each set of symbols, and Γ(z + a)/Γ(z) as one."""
    found, waiting = [], [expr]
    exponents: dict[frozenset[sp.Basic], list[sp.Expr]] = {}
    while waiting:
        node = waiting.pop()
        if node.is_Mul or isinstance(node, Positive):
            waiting += node.args
        elif isinstance(node, sp.exp):
            for term in sp.Add.make_args(node.exp):
                exponents.setdefault(frozenset(term.free_symbols), []).append(term)
        elif isinstance(node, sp.betainc) and sp.Add(*node.args[:2]).free_symbols:
            a, b, whole = (sp.gamma(z, evaluate=False) for z in (*node.args[:2], sp.Add(*node.args[:2])))
            found += [sp.betainc_regularized(*node.args), a, b, sp.Pow(whole, -1, evaluate=False)]
        elif node is not sp.S.One:
            found.append(node)
    return _paired(found) + [sp.exp(sp.Add(*terms), evaluate=False) for terms in exponents.values()]


def _paired(found: list[sp.Expr]) -> list[sp.Expr]:
    """The factors, with Γ(z + a) above and Γ(z) below the line joined into the rising factorial (z)ₐ."""
    gammas: list[list[sp.Expr]] = []
    result = []
    for factor in found:
        base, p = factor.args if factor.is_Pow else (factor, sp.S.One)
        if isinstance(base, sp.gamma | sp.factorial) and p.is_Integer and base.free_symbols:
            gammas.append([base.args[0] + int(isinstance(base, sp.factorial)), p])
        else:
            result.append(factor)
    pairs = [(a, b, a[0] - b[0]) for a in gammas for b in gammas if a[1] > 0 > b[1]]
    # A step that holds a variable may be large itself, so constant steps go first.
    for above, below, step in sorted(pairs, key=lambda pair: len(pair[2].free_symbols)):
        shared = above[0].free_symbols & below[0].free_symbols
        if (p := min(above[1], -below[1])) and shared - step.free_symbols:
            result.append(sp.Pow(sp.rf(below[0], step, evaluate=False), p, evaluate=False))
            above[1], below[1] = above[1] - p, below[1] + p
    return result + [sp.Pow(sp.gamma(z, evaluate=False), p, evaluate=False) for z, p in gammas if p]


def untied(factor: sp.Expr, switches: set[sp.Symbol]) -> list[sp.Expr]:
    """A factor [a if c, else b] as [a if c, else 1] · [1 if c, else b], for c in `switches` and data.

    So the rates before and after a change point are seen to be independent, given that point.
    """
    conditions = {tuple(c for _, c in node.args) for node in factor.atoms(sp.Piecewise)}
    if isinstance(factor, sp.exp) and factor.exp.is_Add and conditions:
        return [part for term in factor.exp.args for part in untied(sp.exp(term), switches)]
    if isinstance(factor, RowProduct):
        columns = {column(j) for j in range(len(factor.args[1].value.columns))}
        parts = [p for part in sp.Mul.make_args(factor.args[0]) for p in untied(part, switches | columns)]
        return [RowProduct(part, factor.args[1]) for part in parts] if conditions else [factor]
    if len(conditions) != 1 or factor.has(Numerical):
        return [factor]
    (cases,) = conditions
    if not sp.Tuple(*cases).free_symbols <= switches:
        return [factor]
    values = [
        substitute(factor, {node: node.args[i].expr for node in factor.atoms(sp.Piecewise)})
        for i in range(len(cases))
    ]
    return [
        sp.Piecewise(*((value if i == j else 1, c) for j, c in enumerate(cases)))
        for i, value in enumerate(values)
    ]
