"""The maximum, product and indicator that formulas for a symbolic number of data need, and SymPy lacks."""

from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE


class Largest(sp.Expr):
    """``Largest(term, (i, first, last))`` is the maximum of the term over i, as `sp.Sum` is its sum."""

    is_commutative = is_real = True

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        term, (i, first, last) = self.args
        mentioned = {s for s in term.free_symbols if i not in s.free_symbols}
        return mentioned | first.free_symbols | last.free_symbols

    @property
    def bound_symbols(self) -> list[sp.Symbol]:
        return [self.args[1][0]]

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        return self if old in self.bound_symbols else None

    def doit(self, **hints: Any) -> sp.Expr:
        term, (i, first, last) = self.args
        if not (last - first).is_Integer:
            return self
        terms = [term.subs(i, k) for k in range(first, last + 1)]
        # `simplify` tries numbers for all symbols, also for the x in x[i], which leaves nothing to compare.
        return self if any(t.is_number and not t.is_comparable for t in terms) else sp.Max(*terms)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        return None if (written := self.doit()) == self else written._eval_evalf(prec)

    def _numpycode(self, printer: Any) -> str:
        return _loop(printer._module_format("builtins.max"), printer, *self.args)

    _pythoncode = _mpmathcode = _numpycode

    def _sympystr(self, printer: Any) -> str:
        return f"Max({printer._print(self.args[0])}, {printer._print(self.args[1])})"

    def _latex(self, printer: Any) -> str:
        i, first, last = map(printer._print, self.args[1])
        term = printer.parenthesize(self.args[0], PRECEDENCE["Mul"], strict=True)
        return rf"\max_{{{first} \le {i} \le {last}}} {term}"


class Product(sp.Product):
    """`sp.Product` over the data, which `sp.lambdify` can also compile."""

    def _numpycode(self, printer: Any) -> str:
        return _loop(printer._module_format("math.prod"), printer, *self.args)

    _pythoncode = _mpmathcode = _numpycode


def _loop(function: str, printer: Any, term: sp.Expr, limits: sp.Tuple) -> str:
    """Python for a function of all the terms."""
    i, first, last = map(printer._print, limits)
    return f"{function}([{printer._print(term)} for {i} in range({first}, {last} + 1)])"


class Indicator(sp.Function):
    """1 where a condition holds and 0 elsewhere, for use under `sp.Sum` and `sp.Product`.

    A `Piecewise` is not safe there: SymPy would move its condition, index and all, to the outside.
    """

    is_integer = is_nonnegative = True

    @classmethod
    def eval(cls, condition: sp.Basic) -> sp.Expr | None:
        return {sp.true: sp.S.One, sp.false: sp.S.Zero}.get(condition)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self if exponent.is_positive else None

    def _eval_rewrite_as_Piecewise(self, condition: sp.Basic, **hints: Any) -> sp.Expr:
        return sp.Piecewise((1, condition), (0, True))

    def _numpycode(self, printer: Any) -> str:
        return str(printer._print(self.rewrite(sp.Piecewise)))

    _pythoncode = _mpmathcode = _numpycode

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\mathbf{{1}}\left[{printer._print(self.args[0])}\right]" + (f"^{{{exp}}}" if exp else "")


def without_cases(expr: sp.Expr) -> sp.Expr:
    """`expr` with each `Piecewise` as a sum of values times `Indicator`s."""

    def summed(*branches: Any) -> sp.Expr:
        conditions = [condition for _, condition in branches]
        return sp.Add(
            *(
                value * Indicator(sp.And(conditions[i], *map(sp.Not, conditions[:i])))
                for i, (value, _) in enumerate(branches)
            )
        )

    return expr.replace(sp.Piecewise, summed)
