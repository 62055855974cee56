"""The tail of a sequence: what a user's function of n gives from some n on, as a formula in n.

A function that asks about n, as ``a if n % 2 else b`` does, is read again along n = m·k + r for each r < m.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.answers import formula
from bayesmeasure.answers.limits import period_of, truths
from bayesmeasure.callables import Path, noting
from bayesmeasure.core import LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.measures.notation import text
from bayesmeasure.regions import Conjunction, Constraint, Facts, defined, facts_of, linear
from bayesmeasure.spaces import Information
from bayesmeasure.symbolic import substitute

#: The index at which a function that has no formula is called, in case it raises an error of its own.
_TRIED = 12


class Index(sp.Dummy):
    """The index n of a sequence."""

    def __new__(cls, name: str = "n", dummy_index: int | None = None, **assumptions: Any) -> "Index":
        return super().__new__(cls, name, dummy_index, positive=True, integer=True)

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)


class Invalid(MeasureError):
    """The terms of the sequence are not defined for all large n."""


class Term(NamedTuple):
    """A function's result for large n, and whether floats went into it."""

    value: Any
    inexact: bool


def eventually(constraint: Constraint, n: sp.Symbol, facts: Facts) -> bool:
    """Whether a constraint holds for all large n. It may raise `Split` or `Unknown`."""
    [constraint] = defined((constraint,), pins(facts.constraints))
    if (known := facts.holds(constraint)) is not None:
        return known
    return truths(constraint.condition(), n, facts) == {True}


def free_of(n: sp.Symbol, conditions: Iterable[Constraint]) -> Conjunction:
    return tuple(c for c in conditions if not c.involves(n))


def pins(where: Iterable[Constraint]) -> dict[sp.Symbol, sp.Expr]:
    """The symbols that some equations fix, with their values."""
    values: dict[sp.Symbol, sp.Expr] = {}
    for expr in (c.expr for c in where if c.relation == "=="):
        expr = substitute(expr, values)
        lines = ((x, linear(expr, x)) for x in sp.ordered(expr.free_symbols))
        if found := next(((x, -line[1] / line[0]) for x, line in lines if line and line[0].is_nonzero), None):
            values = {x: substitute(value, dict([found])) for x, value in values.items()} | dict([found])
    return values


class Tail:
    """The sequence that a user's function gives.

    Attributes
    ----------
    n : Index
    conditions
        What the function takes for granted about the user's symbols, whatever n is.
    """

    def __init__(self, f: Any, role: str = "The sequence") -> None:
        self.f, self.n = Function(f, role), Index()
        if len(self.f.names) != 1 and not self.f.variadic:
            raise TypeError(f"{role} must be a function of the index alone, such as lambda n: 1 / n.")
        self._paths: dict[sp.Expr, list[Path]] = {}
        with noting() as taken:
            paths = self._read(self.n)
        own = [c for path in paths if hasattr(path.result, "_raw") for c in path.result._raw.conditions]
        spaces = [path.result._outcomes for path in paths if isinstance(path.result, Information)]
        taken += [c for omega in spaces[:1] for c in omega.measure._form.conditions]
        self.conditions = free_of(self.n, (*taken, *own * (len(paths) == 1)))

    @property
    def facts(self) -> Facts:
        return facts_of(self.conditions)

    def _read(self, index: sp.Expr) -> list[Path]:
        if index not in self._paths:
            self._paths[index] = self.f.paths((index,), facts_of())
        return self._paths[index]

    def terms(self, facts: Facts) -> list[Term]:
        """The terms at m·n + r for r < m, where m is a period of the function's cases."""
        questions = sp.Tuple(*(c.expr for path in self._read(self.n) for c in path.where))
        period = period_of(questions, self.n, facts)
        return [self._term(period * self.n + r, facts) for r in range(period)]

    def _term(self, index: sp.Expr, facts: Facts) -> Term:
        paths = (p for p in self._read(index) if all(eventually(c, self.n, facts) for c in p.where))
        if (path := next(paths, None)) is None:
            raise Unknown
        if path.result is None:
            raise self._unread()
        for c in (*path.needs, *(path.result._raw.conditions if hasattr(path.result, "_raw") else ())):
            if _is_shown_false(lambda c=c: eventually(c, self.n, facts)):  # type: ignore[misc]
                needed = text(formula(c.condition(), True))
                raise Invalid(f"{self.f.role} needs {needed}, which fails for infinitely many n.")
        return Term(path.result, path.inexact)

    def _unread(self) -> Exception:
        """Why there is no formula. A function that is at fault raises its own error here."""
        try:
            self.f.function(self.n)
        except (UndecidedError, LimitError) as error:
            return UndecidedError(f"{self.f.role} has no formula in n. {error}")
        except (TypeError, ValueError, LookupError, AttributeError):  # code for numbers, or code at fault
            self.f(_TRIED)
        return UndecidedError(
            f"{self.f.role} could not be read as a formula in n, and no number of its terms shows a limit. "
            "Write it without loops over n: with sp.Sum, mu ** n or X[:n].sum()."
        )


def _is_shown_false(decide: Callable[[], bool]) -> bool:
    try:
        return not decide()
    except Unknown:  # it is then taken for granted, as it is of any symbol
        return False
