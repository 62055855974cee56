"""A statement is a function whose defaults make it true. A mutant gives one parameter another value."""

import functools
from typing import Any, NamedTuple

import mpmath
import sympy as sp

import bayesmeasure as bm


class Case(NamedTuple):
    name: str
    kind: str
    is_true: bool
    build: Any

    def verdict(self):
        if self.kind == "formulas":
            return bm.less_equal(*self.build())
        sides, domains = (self.build(), None) if self.kind == "spaces" else self.build()
        claim = functools.wraps(sides)(lambda **instance: bm.less_equal(*sides(**instance)))
        return bm.falsify(claim, max_points=4) if domains is None else bm.for_all(claim, **domains)

    def is_shown_false_by(self, witness):
        """Whether mpmath agrees that the left side is the larger at the witness."""
        if self.kind == "formulas":
            left, right, *where = self.build()
            if where and sp.S(where[0]).subs(witness) is not sp.true:
                return False
            sizes = {
                symbol: value for symbol, value in witness.items() if sp.Tuple(left, right).has(sp.Indexed)
            }
            left, right = (
                sp.S(side).subs(sizes).doit().subs(sizes) if sizes else side for side in (left, right)
            )
            return _exceeds(left, right, {} if sizes else witness)
        left, right = (self.build() if self.kind == "spaces" else self.build()[0])(**witness)
        if isinstance(left, bm.RandomVariable):
            return bm.P(left > right) > 0
        return _exceeds(left, right, {})


def _exceeds(left, right, values):
    with mpmath.workdps(300):
        point = [sp.lambdify([], value, "mpmath")() for value in values.values()]
        a, b = (
            sp.lambdify(list(values), sp.S(side), "mpmath")(*map(mpmath.mpf, point)) for side in (left, right)
        )
        return bool(a > b and not mpmath.almosteq(a, b, mpmath.mpf(10) ** -250, 0))


def cases_of(kind, table):
    """The cases of a table, whose rows are a name, a statement, and the values that make it false."""
    for name, statement, mutations in table:
        yield Case(name, kind, True, statement)
        for parameter, value in mutations.items():
            yield Case(
                f"{name}, with {parameter} changed",
                kind,
                False,
                functools.partial(statement, **{parameter: value}),
            )
