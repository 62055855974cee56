"""Following a claim's margin downhill, by random moves. One that helps is made again, twice as far."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from bayesmeasure.answers import approximate
from bayesmeasure.core import MeasureError
from bayesmeasure.spaces import RandomVariable
from bayesmeasure.symbolic import exact, is_number

T = TypeVar("T")
#: A move takes an instance and a step, of either sign, to another instance or to None.
Move = Callable[[T, float], T | None]
#: A relative margin below this may be rounding, and shows no way down.
TIE = 1e-12


class Found(Exception):
    """The claim fails on this instance."""

    def __init__(self, instance: Any) -> None:
        self.instance = instance


def relative_margin(a: Any, b: Any) -> float | None:
    """(b − a)/(|a| + |b|), for numbers, or at the tightest outcome of random variables on a finite space."""
    try:
        if isinstance(a, RandomVariable) or isinstance(b, RandomVariable):
            x, y = (np.asarray((side + 0 * other).values, float) for side, other in ((a, b), (b, a)))
            margins = ((y - x) / (abs(x) + abs(y) + 1e-300)).ravel()
            return float(min(margins[abs(margins) > TIE], default=0.0))
        if not (is_number(a) and is_number(b)) or any(getattr(side, "free_symbols", None) for side in (a, b)):
            return None
        u, v = (side if isinstance(side, float) else approximate(exact(side)).centre for side in (a, b))
    except (MeasureError, TypeError):  # there is no list of values
        return None
    if abs(u - v) <= getattr(a, "error", 0) + getattr(b, "error", 0):
        return 0.0
    if u == v or math.inf in (abs(u), abs(v)):
        return 0.0 if u == v else 1.0 if u < v else -1.0
    # Against 0 a ratio says nothing, so the size of the other side must do.
    return float((v - u) / (abs(u) + abs(v) + (u == 0 or v == 0)))


def descend(
    start: T,
    margin: float,
    moves: Callable[[], Move[T]],
    measured: Callable[[T], float | None],
    trials: int,
    rng: np.random.Generator,
) -> tuple[float, T]:
    """The least margin that so many trials reach, and where. `measured` may raise `Found`."""
    best, seen, reach = start, {start}, 1.0
    for _ in range(4 * trials):
        move, step, has_turned = moves(), reach * rng.standard_normal() * 10 ** rng.uniform(-1, 0.5), False
        before, rises = margin, []
        while len(seen) <= trials:
            other, there = move(best, step), None
            if other is not None and other not in seen:
                seen.add(other)
                there = measured(other)
            if there is not None and TIE < there < margin:
                best, margin, step, has_turned = other, there, 2 * step, True  # type: ignore[assignment]
                continue
            rises += [there - margin] if there is not None and there > margin == before else []
            if not has_turned:
                step, has_turned = -step, True
            elif (
                len(rises) == 2 and there is not None
            ):  # both ways lead up, so try the parabola's lowest point
                step, rises = step * (rises[0] - rises[1]) / (2 * sum(rises)), [0.0] * 3
            else:
                break
        else:
            break
        reach = min(2.0, 1.5 * reach) if margin < before and not rises else max(0.02, 0.8 * reach)
    return margin, best


def plainest(instance: T, simpler: Callable[[T], Iterable[T]], fails: Callable[[T], bool]) -> T:
    """An instance that still fails, and that no one step can make simpler."""
    seen = {instance}

    def untried(current: T) -> Iterator[T]:
        for other in simpler(current):
            if other not in seen:
                seen.add(other)
                yield other

    while (found := next(filter(fails, untried(instance)), None)) is not None:
        instance = found
    return instance
