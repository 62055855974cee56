"""From a measure to the kind of sample space that suits it."""

import math
from contextlib import suppress

from bayesmeasure.answers import approximate, present
from bayesmeasure.core import MOST_VARIABLES, LimitError, MeasureError
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import forms
from bayesmeasure.samples.powers import is_open_plate
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.listed import Listed
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.parameters import holds_for_all
from bayesmeasure.spaces.rounding import TOLERANCE
from bayesmeasure.spaces.sampled import Drawn, Sampled
from bayesmeasure.symbolic import Numerical

#: A finite product is listed if its outcomes have at most this many coordinates in all.
MOST_LISTED = 25_000_000
#: A family such as the binomial is listed if it has at most this many points; each weight is a formula.
MOST_FROM_A_FORMULA = 2000
#: The same, where the formula has symbols in it.
MOST_WITH_SYMBOLS = 100


def _is_quick_to_list(form: forms.Form) -> bool:
    if isinstance(form, forms.Product):
        return all(map(_is_quick_to_list, form.factors))
    if isinstance(form, forms.Power):
        return _is_quick_to_list(form.factor)
    if isinstance(form, forms.Listed) or (form.size or 0) <= (
        MOST_WITH_SYMBOLS if form.parameters else MOST_FROM_A_FORMULA
    ):
        return True
    return len(form.pieces) == 1 and form.dimension == 1 and not form.pieces[0].weight.free_symbols


def require_mass_one(measure: Measure) -> None:
    form = measure._form
    if (mass := form.mass) == 1:
        return
    if not mass.free_symbols and (form.inexact or mass.has(Numerical)):
        is_one = math.isclose(approximate(mass).centre, 1, rel_tol=TOLERANCE if form.inexact else 1e-7)
    else:
        is_one = not mass.is_infinite and holds_for_all(mass - 1, "==", measure).status == "proved"
    if not is_one:
        raise MeasureError(
            f"A probability space needs mass 1, but this measure has mass {present(mass, form.inexact)}. "
            "Use measure.normalize()."
        )


def outcomes_of(measure: Measure) -> Outcomes:
    """The sample space of a probability measure: listed where that is cheap, and charted otherwise."""
    form = measure._form
    if is_open_plate(form):
        return Sampled.of_power(measure)
    if not isinstance(form.dimension, int):
        raise LimitError(f"A probability space needs a number of coordinates, not {form.dimension}.")
    if form.dimension > MOST_VARIABLES:
        raise LimitError(
            f"A probability space has at most {MOST_VARIABLES:,} coordinates, not {form.dimension:,}."
        )
    require_mass_one(measure)
    small = form.size is not None and form.size * form.dimension <= MOST_LISTED
    if isinstance(form, forms.Listed) or (small and _is_quick_to_list(form)):
        with suppress(LimitError):  # the exact weights may be too long to hold
            return Listed(measure, form.table, form.inexact)  # type: ignore[arg-type]
    return (Drawn if form.dimension > 2 else Charted)(measure)
