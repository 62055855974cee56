"""Trying a function on numbers, to see whether the formula that it gave on symbols is really its own."""

import cmath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import substitute
from bayesmeasure.calculus.constraints import Conjunction
from bayesmeasure.calculus.facts import Facts, facts_of, narrowed
from bayesmeasure.calculus.numbers import is_number
from bayesmeasure.calculus.pieces import Piece, defined
from bayesmeasure.calculus.regions import example, value_at
from bayesmeasure.calculus.results import formula
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.measures import points
from bayesmeasure.measures.inspection import integers_in, may_overflow
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.tracing import REFUSALS, Untraceable

#: The coordinates repeat each pattern. Zeros, ties and common factors are where the hidden tests show.
_PATTERNS = ((0,), (1,), (0, 1), (2, 4, 6), (3, 0, 3, 1, 2), (-2, 5))
_MOST_NAMED = 6


def _places(
    symbols: list[sp.Symbol], facts: Facts, named: Sequence[int]
) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    known = tuple(c for c in facts.constraints if c.involves(*symbols))
    for pattern in (*_PATTERNS, *((k,) for k in named[:_MOST_NAMED])):
        values = dict(zip(symbols, map(sp.Integer, cycle(pattern)), strict=False))
        if narrowed(defined(known, values), facts_of()) is not None:
            yield values
    with suppress(Unsolved):
        if known and (found := example(Piece(where=known), facts_of(), seed=1)) is not None:
            yield {s: value_at(s, found) for s in symbols}


def is_faithful(
    function: Any,
    call: Callable[[Any], Any],
    point: Coordinates,
    cases: Sequence[tuple[Conjunction, Any]],
    facts: Facts,
) -> bool:
    """False if, at some numbers for the point's symbols, the call differs from the case that applies.

    `call` hands a point to the `function`. The integers in its code are tried too, since its tests are
    likely to be about those.
    """
    cases = [(where, result) for where, result in cases if result is not None and _entries(result)]
    symbols = list(dict.fromkeys(s for entry in point for s in sp.ordered(entry.free_symbols)))
    for values in _places(symbols, facts, integers_in(function)) if cases else ():
        # These numbers need not lie in the function's domain, so a failure shows nothing.
        with suppress(*REFUSALS, ArithmeticError, Untraceable), np.errstate(all="ignore"):
            for where, result in cases:
                if narrowed(defined(where, values), facts_of()) == ():
                    traced = [
                        substitute(e, values) if isinstance(e, sp.Basic) else e for e in _entries(result)
                    ]
                    if not _gives(function, call, [substitute(entry, values) for entry in point], traced):
                        return False
    return True


def _gives(
    function: Any, call: Callable[[Any], Any], x: list[sp.Expr], expected: list[Any], whole: bool = True
) -> bool:
    kept = (e if not e.is_number or (whole and e.is_Integer) else float(e) for e in x)
    point = tuple(points.key(e) if isinstance(e, sp.Basic) else e for e in kept)
    found = _entries(call(point))
    if len(found) == len(expected) and not any(map(_differ, found, expected)):
        return True
    # NumPy's integers overflow and round their quotients, which is not what the function means.
    return whole and may_overflow(function) and _gives(function, call, x, expected, whole=False)


def _entries(result: Any) -> tuple[Any, ...]:
    """What is compared: a value's entries, or a measure's parameters if it is of a family."""
    if (form := getattr(result, "_raw", None)) is not None:
        return () if form.law is None else points.flatten(list(form.law.params.values()))
    return points.flatten(result)


def _differ(*pair: Any) -> bool:
    a, b = (int(bool(e)) if isinstance(e, np.bool_) or e is sp.true or e is sp.false else e for e in pair)
    if any(isinstance(e, sp.Basic) and (e.free_symbols or not e.is_number) for e in (a, b)):
        return False
    if not (is_number(a) and is_number(b)):
        return bool(a != b)
    x, y = (complex(formula(e, True) if isinstance(e, sp.Basic) else e) for e in (a, b))
    return all(cmath.isfinite(z) and not z.imag for z in (x, y)) and abs(x - y) > 1e-6 * (1 + abs(x))
