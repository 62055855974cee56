"""Incomplete Beta and Gamma functions of large numbers, on which SymPy's own evaluation fails or never ends.

They print as SymPy's do, and `float` works on them.
"""

from typing import Any

import sympy as sp

from bayesmeasure.symbolic.algebra import build
from bayesmeasure.symbolic.enclosures import evaluate

_LARGE = 200


class Vast:
    """The evaluation that these functions share. `standard` is the SymPy function that each stands for."""

    standard: type
    args: tuple[sp.Expr, ...]

    @classmethod
    def eval(cls, *args: sp.Expr) -> None:
        return None

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        centre, radius = evaluate(self.as_standard(), bits=prec + 4)
        return sp.Float._new(centre._mpf_, prec) if radius * 2**prec <= abs(centre) else None

    def as_standard(self) -> sp.Expr:
        return build(self.standard, *self.args)


class betainc(Vast, sp.betainc):
    standard, nargs = sp.betainc, 4


class lowergamma(Vast, sp.lowergamma):
    standard, nargs = sp.lowergamma, 2


class uppergamma(Vast, sp.uppergamma):
    standard, nargs = sp.uppergamma, 2


def evaluable(expr: Any) -> Any:
    """`expr` with these in place of SymPy's functions, wherever the arguments are large numbers."""
    for kind in (betainc, lowergamma, uppergamma):
        if expr.has(kind.standard):
            nodes = (node for node in expr.atoms(kind.standard) if node.is_number)
            shapes = slice(2 if kind is betainc else 1)
            expr = expr.xreplace(
                {node: kind(*node.args) for node in nodes if sum(node.args[shapes]) >= _LARGE}
            )
    return expr


def with_standard_functions(expr: sp.Expr) -> sp.Expr:
    """A result that comes back in, with SymPy's functions again."""
    kinds = (betainc, lowergamma, uppergamma)
    if not (expr.args and expr.has(*kinds)):
        return expr
    return expr.xreplace({node: node.as_standard() for node in expr.atoms(*kinds)})
