"""Fubini's easy case: ∫∫ f(x) g(y) = ∫ f · ∫ g, for groups of variables that nothing ties together."""

from collections.abc import Iterable, Sequence

import sympy as sp

from bayesmeasure.symbolic import Variable, exp


def factors_of(expr: sp.Expr) -> list[sp.Expr]:
    """The factors of a product, with exp(a + b) as exp(a) and exp(b)."""
    factors: list[sp.Expr] = []
    for factor in sp.Mul.make_args(expr):
        if isinstance(factor, sp.exp) and len(factor.free_symbols) > 1:
            exponent = (
                sp.expand_mul(factor.exp, deep=False)
                if any(a.is_Add for a in factor.exp.args)
                else factor.exp
            )
            factors += (exp(term) for term in sp.Add.make_args(exponent))
        else:
            factors.append(factor)
    return factors


def neighbours(variables: Sequence[Variable], links: Iterable[sp.Expr]) -> dict[Variable, int]:
    """With how many variables each one shares an expression."""
    met: dict[Variable, set[Variable]] = {v: {v} for v in variables}
    for link in links:
        for v in (linked := link.free_symbols & met.keys()):
            met[v] |= linked
    return {v: len(others) - 1 for v, others in met.items()}


def blocks_of(variables: Sequence[Variable], links: Iterable[sp.Expr]) -> list[set[Variable]]:
    """The groups of variables that the expressions tie together."""
    block_of = {v: {v} for v in variables}
    for link in links:
        merged = set().union(*(block_of[v] for v in link.free_symbols if v in block_of))
        block_of.update(dict.fromkeys(merged, merged))
    return list({id(block): block for block in block_of.values()}.values())
