"""How far rounding may have moved a float, so that a verdict can allow that much and no more.

For z = f(x, y), noise(z) = |∂f/∂x|·noise(x) + |∂f/∂y|·noise(y) + ε|z|. A fixed relative tolerance
would not do: it hides the drift of a walk that starts at 10⁹, and sees one in 0.1 + 0.2 − 0.3.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesmeasure.tables import Column, Floats, Partition

EPSILON = float(np.finfo(float).eps)
#: Float weights are trusted to this relative accuracy, and so are averages taken with them.
TOLERANCE = 1e-9


class Rounded(Floats):
    """Floats that were computed, with a bound on the rounding error of each, or a way to find one."""

    def __init__(self, floats: Floats, noise: np.ndarray | Callable[[], np.ndarray]) -> None:
        super().__init__(floats.data, floats.exponents)
        self._noise = noise

    @cached_property
    def noise(self) -> np.ndarray:
        return self._noise() if callable(self._noise) else self._noise


def noise_of(column: Column) -> Any:
    """A bound on the rounding error of each value. Floats that a user wrote are right to the last place."""
    if isinstance(column, Rounded):
        return column.noise
    return EPSILON * np.abs(column.floats()) if column.inexact else 0.0


def after_arithmetic(operator: str, a: Column, b: Column, result: Column) -> Column:
    """The result of a ∘ b, with its noise if it is floats."""
    if not isinstance(result, Floats):
        return result
    x, y, z = (np.abs(column.floats()) for column in (a, b, result))
    dx, dy = noise_of(a), noise_of(b)
    with np.errstate(all="ignore"):
        if operator == "*":
            moved = x * dy + y * dx
        elif operator == "/":
            moved = (dx + z * dy) / y
        elif operator == "**":
            moved = np.abs((x + dx) ** b.floats() - z) + z * np.abs(np.log(x + (x == 0))) * dy
        else:
            moved = 0.0 if operator == "//" else dx + dy
        return Rounded(result, np.nan_to_num(moved + EPSILON * z, posinf=0.0))


def after_choice(mask: np.ndarray, a: Column, b: Column, result: Column) -> Column:
    """The result of taking a where the mask holds and b elsewhere, with its noise if it is floats."""
    if isinstance(result, Floats) and (isinstance(a, Rounded) or isinstance(b, Rounded)):
        return Rounded(result, np.where(mask, noise_of(a), noise_of(b)))
    return result


def after_call(result: Column) -> Column:
    """The values of a user's function. Terms of its typical size may have cancelled inside it."""
    return Rounded(result, partial(_of_call, result)) if isinstance(result, Floats) else result


def _of_call(result: Floats) -> np.ndarray:
    sizes = np.abs(result.floats())
    return np.asarray(16 * EPSILON * (sizes + np.median(sizes)))


def after_averaging(value: Column, weights: Column, blocks: Partition, result: Column) -> Column:
    """The averages of a value over blocks, with their noise, which is only worked out when asked for."""
    if not isinstance(result, Floats):
        return result
    return Rounded(result, partial(_of_average, value, weights, blocks))


def _of_average(value: Column, weights: Column, blocks: Partition) -> np.ndarray:
    w, labels = weights.floats(), blocks.labels
    terms = np.sqrt(np.bincount(labels))[labels]  # the errors of a long sum grow like a random walk
    noise = np.where(w > 0, noise_of(value) + (2 + terms) * EPSILON * np.abs(value.floats()), 0)
    mass = np.bincount(labels, w)
    return np.asarray((np.bincount(labels, w * noise) / np.where(mass > 0, mass, 1))[labels])
