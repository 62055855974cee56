"""SymPy's own `integrate` and `summation`: under a deadline, and believed only after a numerical check."""

import sympy as sp

from bayesmeasure.calculus.constraints import Case
from bayesmeasure.calculus.facts import Facts
from bayesmeasure.calculus.nodes import Axis


def last_resort(integrand: sp.Expr, axis: Axis, facts: Facts) -> list[Case] | None:
    return None
