"""Nested data fit a product when each pair of their brackets encloses a factor, as that was written.

So ``A**2 * B**3`` takes five numbers, or a row of two and a row of three. A pair of brackets is held
as the range [start, stop) of the coordinates that it encloses.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import containers, points
from bayesmeasure.measures.terms.forms import Form, Mixture, Power, Product

_MOST_SHOWN = 8


def _brackets(x: Any, start: int, found: list[tuple[int, int]]) -> int:
    """Collect the brackets inside x, whose coordinates begin at `start`, and return where they stop."""
    for entry in containers.entries_of(x):
        if containers.is_sequence(entry):
            found.append((start, start := _brackets(entry, start, found)))
        else:
            start += 1
    return start


def _encloses_factor(form: Form, start: np.ndarray, stop: np.ndarray, lenient: bool) -> np.ndarray:
    """Which ranges are a single coordinate, the whole point, or a factor at some depth."""
    form = form.written or form
    fits = (stop - start <= 1) | (stop - start == form.dimension)
    if fits.all():
        return np.asarray(fits)
    if isinstance(form, Mixture):
        return np.any([_encloses_factor(part, start, stop, lenient) for _, part in form.terms], axis=0)
    if isinstance(form, Power):
        width = form.factor.dimension
        for size in (int(count) * width for count in form.groups):
            fits |= (stop - start == size) & (start % size == 0)
        offset = start - start % width
        inside = ~fits & (stop - offset <= width)
        fits[inside] = _encloses_factor(
            form.factor, (start - offset)[inside], (stop - offset)[inside], lenient
        )
    elif isinstance(form, Product):
        ends = np.cumsum([0, *(factor.dimension for factor in form.factors)])
        base = form.dimension + 1
        fits |= np.isin(start * base + stop, [ends[i] * base + ends[j] for i, j in form.groups])
        owner = np.searchsorted(ends, start, side="right") - 1
        for i in np.unique(owner[~fits]):
            inside = ~fits & (owner == i) & (stop <= ends[i + 1])
            fits[inside] = _encloses_factor(
                form.factors[i], start[inside] - ends[i], stop[inside] - ends[i], lenient
            )
    else:  # the points of an image or a table may have been written with any brackets
        fits |= lenient and form.law is None
    return np.asarray(fits)


def _rows(form: Form) -> list[int]:
    """The number of coordinates in each factor of the outermost product."""
    form = form.written or form
    if isinstance(form, Mixture):
        return _rows(form.terms[0][1])
    if isinstance(form, Power):
        count = int(max(form.groups, default=1))
        return [count * form.factor.dimension] * (int(form.count) // count)
    if not isinstance(form, Product):
        return [form.dimension]
    ends = [0, *accumulate(factor.dimension for factor in form.factors)]
    if (0, len(form.factors)) in form.groups:
        return [form.dimension]
    rows: list[int] = []
    stop = len(form.factors)
    while stop:
        # In a * b * c, the first two are no factor of their own.
        starts = [i for i, j in form.groups if j == stop and (i or ends[j] == rows[0])]
        rows.insert(0, ends[stop] - ends[stop := min(starts, default=stop - 1)])
    return rows


def _described(rows: list[int]) -> str:
    if len(set(rows)) == 1:
        return f"the shape ({len(rows)},)" if rows[0] == 1 else f"the shape ({len(rows)}, {rows[0]})"
    return f"rows of lengths {', '.join(map(str, rows[:_MOST_SHOWN]))}{', …' * (len(rows) > _MOST_SHOWN)}"


def require_shape(x: Any, forms: Sequence[Form], role: str) -> None:
    """Refuse nested data that fit none of the forms, which have as many coordinates as x has entries."""
    if not containers.is_sequence(x) or not isinstance(size := forms[0].dimension, int) or size < 2:
        return
    found: list[tuple[int, int]] = []
    if (is_array := containers.is_array(x)) and (array := containers.as_array(x, role)).dtype != object:
        widths = [width for width in np.cumprod(array.shape[:0:-1]) if width > 1]
        start = np.concatenate([np.zeros(0, int), *(np.arange(0, size, width) for width in widths)])
        stop = np.concatenate([np.zeros(0, int), *(np.arange(0, size, width) + width for width in widths)])
    elif any(map(containers.is_sequence, containers.one_of_each_type(containers.entries_of(x)))):
        _brackets(x, 0, found)
        start, stop = np.array(found).T
    else:
        return
    one_row = (stop - start == size).any()
    for form in forms:
        if _encloses_factor(form, start, stop, not is_array).all() and not (one_row and len(_rows(form)) > 1):
            return
    given, wanted = [len(points.flatten(row)) for row in containers.entries_of(x)], _rows(forms[0])
    problem = "with its factors nested alike inside" if given == wanted else f"not {_described(given)}"
    transposed = len(given) > 1 and given != wanted and given == [len(wanted)] * wanted[0]
    raise MeasureError(
        f"{role} must be flat, or have one row for each factor of the product as it was written: "
        f"{_described(wanted)}, {problem}.{' Perhaps transpose them.' * transposed}"
    )
