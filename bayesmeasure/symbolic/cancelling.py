"""An exact constant on which `float` works however much its terms cancel, as in 1 − 1/(1 + e⁻⁵⁰⁰).

SymPy evaluates with a fixed number of spare digits, and past them it returns noise without a word.
"""

from typing import Any

import sympy as sp
from sympy.printing.precedence import precedence

from bayesmeasure.core import UndecidedError
from bayesmeasure.symbolic.enclosures import context, enclosure, evaluate, precision
from bayesmeasure.symbolic.incomplete import with_standard_functions

#: SymPy's own value of a constant is trusted if it is this close to the one from ball arithmetic.
_AGREEMENT = 1e-13
#: SymPy works with up to 100 digits. A constant that has a float's digits at this many bits is safe with it.
_SAFE_BITS = 250


class Cancelling(sp.Expr):
    """A real constant that prints as it is, and is evaluated in ball arithmetic. `doit` unwraps it."""

    is_commutative = is_real = True

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        mp, constant = context(), with_standard_functions(self.args[0])
        is_log = isinstance(constant, sp.log)
        centre, radius = evaluate(constant.args[0] - 1 if is_log else constant, bits=prec + 10)
        if is_log and abs(centre) < 0.5:  # near 1, a logarithm has the digits of the gap
            with mp.workprec(prec + 10):
                centre = mp.log1p(centre)
        elif is_log:
            centre, radius = evaluate(constant, bits=prec + 10)
        return sp.Float._new(centre._mpf_, prec) if radius * 2**prec <= abs(centre) else None

    def doit(self, **hints: Any) -> sp.Expr:
        return self.args[0]

    @property
    def precedence(self) -> int:
        return int(precedence(self.args[0]))

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(self.args[0]))

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"


def cancels(constant: sp.Expr) -> bool:
    """Whether the terms of a real constant may cancel beyond what SymPy can follow."""
    if not constant.has(sp.Add) or constant.has(sp.Sum, sp.Integral, sp.I, sp.oo, -sp.oo, sp.nan):
        return False
    try:
        with precision(_SAFE_BITS):
            value = enclosure(constant, {})
    except UndecidedError:
        return False
    return bool(value.is_finite() and value.rel_accuracy_bits() < 53)


def with_all_digits(*equal: sp.Expr) -> sp.Expr:
    """The first of some equal constants that SymPy evaluates well, or else the last as a `Cancelling`."""
    safe = Cancelling(equal[-1])
    if (value := safe._eval_evalf(53)) is None:
        return equal[0]
    followed = (option for option in equal if abs(option.evalf() - value) <= _AGREEMENT * abs(value))
    return next(followed, safe)
