"""f = Σ 1[pathᵢ] · formulaᵢ, over the paths that the point can take through a function.

This is symbolic execution. When the function asks whether a condition on the point holds, and the facts
leave that open, one answer is given and the others are kept for later runs. So ``x if x > 0 else 0`` is run
twice, and gives the paths (x > 0, x) and (x ≤ 0, 0).
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import TRACING, decide
from bayesmeasure.core import FOR_CLOSED_FORM, MeasureError, UndecidedError, allowance
from bayesmeasure.regions import Conjunction, Constraint, Facts, alternatives
from bayesmeasure.symbolic import Numerical

#: A function with more paths than this is opaque. Sorting five coordinates takes 120.
MOST_PATHS = 200
#: A path that asks more questions than this, or nests its roundings more deeply, is a loop with no end.
_MOST_QUESTIONS, _DEEPEST_ROUNDING = 100, 4


class Untraceable(Exception):
    """The function does something that no formula can follow."""


class Path(NamedTuple):
    """A region on which a function takes one path.

    Attributes
    ----------
    where
        The answers that lead along the path.
    result
        What the function returns there, or None if it is opaque there.
    needs
        What the result takes for granted about the point, as ``Poisson(t).cdf(2)`` needs t ≥ 0.
    inexact
        Whether a float was met on the way.
    """

    where: Conjunction
    result: Any = None
    needs: Conjunction = ()
    inexact: bool = False


@dataclass
class Run:
    """One run of a function on stand-ins, inside the run of an `outer` function if there is one."""

    symbols: Set[sp.Symbol]
    facts: Facts
    outer: "Run | None"
    where: Conjunction
    answers: dict[sp.Basic, bool]
    #: The other answers to this run's questions, each with the answers that came before it.
    untried: list[tuple[Conjunction, dict[sp.Basic, bool]]] = field(default_factory=list)
    #: The stand-ins that were hashed, by id. Each must turn up as a key that the library receives.
    hashed: Counter[int] = field(default_factory=Counter)
    #: What the function has been handed for each outer object, so that ``is`` keeps its meaning.
    guarded: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    inexact: bool = False
    is_endless: bool = False
    #: Whether conditions are settled as they arise, and whether a stand-in has been a possible truth value.
    settles: bool = False
    hid_truth: bool = False

    def enclosing(self) -> Iterator["Run"]:
        """This run and those around it, from the inside out."""
        yield self
        yield from self.outer.enclosing() if self.outer else ()


_RUN: ContextVar[Run | None] = ContextVar("run", default=None)
_TAKEN: ContextVar[list[Constraint] | None] = ContextVar("taken", default=None)


def is_reading() -> bool:
    """Whether a user's function is being read now."""
    return _RUN.get() is not None


def current() -> Run:
    """The innermost run."""
    if (run := _RUN.get()) is None:
        raise TypeError("This value stood for a function's argument, and has no meaning outside its call.")
    return run


def note(conditions: Iterable[Constraint]) -> None:
    """Record what a measure takes for granted, if it is being built inside a function that is read.

    A user's symbol may be taken to lie where the measure makes sense. The function's own argument may not.
    """
    if (taken := _TAKEN.get()) is not None:
        taken.extend(conditions)


@contextmanager
def noting() -> Iterator[list[Constraint]]:
    """Collect what is given to `note` within the block."""
    token = _TAKEN.set(taken := list[Constraint]())
    try:
        yield taken
    finally:
        _TAKEN.reset(token)


def where_defined(condition: sp.Basic) -> sp.Basic:
    """The condition, with log u < 0 and √u < 1 false where they do not compare real numbers."""

    def guarded(test: sp.Rel) -> sp.Basic:
        logs = (node.args[0] >= 0 for node in test.atoms(sp.log))
        roots = (node.base >= 0 for node in test.atoms(sp.Pow) if node.exp.is_Rational and node.exp.q > 1)
        return test if test.has(sp.Piecewise, Numerical) else sp.And(test, *logs, *roots)

    return condition.xreplace({test: guarded(test) for test in condition.atoms(sp.Rel)})


def ask(condition: sp.Basic) -> bool:
    """Whether the condition holds on the current path, which is narrowed until that is settled."""
    if condition is sp.true or condition is sp.false:
        return bool(condition)
    runs = list(current().enclosing())
    run = next((run for run in runs if not run.symbols.isdisjoint(condition.free_symbols)), runs[-1])
    if condition not in run.answers:
        if len(run.answers) > _MOST_QUESTIONS or _rounding_depth(condition) > _DEEPEST_ROUNDING:
            run.is_endless = True
            raise Untraceable
        (answer, more), *others = _answers(condition, run.facts.given(*run.where)) or [(False, ())]
        run.untried += [(run.where + w, run.answers | {condition: other}) for other, w in reversed(others)]
        run.where += more
        run.answers[condition] = answer
    return run.answers[condition]


def _rounding_depth(expr: sp.Basic) -> int:
    return isinstance(expr, sp.floor | sp.ceiling | sp.Mod) + max(map(_rounding_depth, expr.args), default=0)


@allowance(FOR_CLOSED_FORM)
def _answers(condition: sp.Basic, facts: Facts) -> list[tuple[bool, Conjunction]]:
    """The disjoint cases that the facts allow, each with the truth of the condition in it."""
    holds = where_defined(condition)
    cases = ((True, holds), (False, sp.Not(holds)))
    return [
        (answer, tuple(c for c in where if c.expr.free_symbols))
        for answer, side in cases
        for where in alternatives(side, facts)
        if all(decide(c) is not False for c in where)
    ]


def read(
    call: Callable[[], Any], symbols: Set[sp.Symbol], facts: Facts, most: int = MOST_PATHS
) -> list[Path]:
    """The disjoint paths of a call that hands formulas in the `symbols` to a `Snapshot`.

    With more than `most` of them, the function is opaque everywhere.
    """
    outer = _RUN.get()
    own = set(symbols).difference(*(run.symbols for run in outer.enclosing())) if outer else symbols
    paths: list[Path] = []
    waiting: list[tuple[Conjunction, dict[sp.Basic, bool]]] = [((), {})]
    while waiting:
        if len(paths) + len(waiting) > most:
            return [Path(())]
        run = Run(own, facts, outer, *waiting.pop(), guarded=outer.guarded if outer else {})
        paths.append(_followed(call, run, symbols))
        waiting += run.untried
        if run.is_endless:
            return [Path(())]
    return paths if any(path.result is not None for path in paths) else [Path(())]


def _followed(call: Callable[[], Any], run: Run, symbols: Set[sp.Symbol]) -> Path:
    entered, tracing = _RUN.set(run), TRACING.set(True)
    try:
        with noting() as taken:
            result = call()
    except (TimeoutError, MemoryError):
        raise
    except Exception as error:  # code that expects numbers may raise anything; plain calls raise a true error
        # What cannot be decided for a symbol, such as a quantile, may well be at each number. And a
        # branch that raises may never be taken.
        is_invalid = isinstance(error, MeasureError) and not isinstance(error, UndecidedError)
        if is_invalid and not run.where and not run.hashed:
            raise
        return Path(run.where)
    finally:
        _RUN.reset(entered)
        TRACING.reset(tracing)
    if any(run.hashed.values()):
        return Path(run.where)
    needs, others = sp.sift(dict.fromkeys(taken), lambda c: c.involves(*symbols), binary=True)
    note(others)
    return Path(run.where, result, tuple(needs), run.inexact)
