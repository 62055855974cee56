"""From a measure, or a chain of kernels, to the kind of sample space that suits it."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bayesmeasure.calculus.nodes import Numerical
from bayesmeasure.calculus.results import approximate, present
from bayesmeasure.errors import LimitError, MeasureError
from bayesmeasure.measures import forms
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.listed import Listed
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.parameters import holds_for_all
from bayesmeasure.spaces.rounding import TOLERANCE

#: A finite product is listed if its outcomes have at most this many coordinates in all.
MOST_LISTED = 25_000_000
#: A family such as the binomial is listed if it has at most this many points; each weight is a formula.
MOST_FROM_A_FORMULA = 2000


def _is_quick_to_list(form: forms.Form) -> bool:
    if isinstance(form, forms.Product):
        return all(map(_is_quick_to_list, form.factors))
    if isinstance(form, forms.Power):
        return _is_quick_to_list(form.factor)
    if isinstance(form, forms.Listed) or (form.size or 0) <= MOST_FROM_A_FORMULA:
        return True
    return len(form.pieces) == 1 and form.dimension == 1 and not form.pieces[0].weight.free_symbols


def _require_mass_one(measure: Measure) -> None:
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
    if not isinstance(form.dimension, int):
        raise LimitError(f"A probability space needs a number of coordinates, not {form.dimension}.")
    _require_mass_one(measure)
    small = form.size is not None and form.size * form.dimension <= MOST_LISTED
    if isinstance(form, forms.Listed) or (small and _is_quick_to_list(form)):
        return Listed(measure, form.table, form.inexact)  # type: ignore[arg-type]
    return Charted(measure)


def _at_named(kernel: Callable[..., Any], parts: list[slice], *point: Any) -> Any:
    """A kernel of some named variables, as a kernel of all the coordinates."""
    return kernel(*(point[part][0] if part.stop - part.start == 1 else point[part] for part in parts))


def _parents(name: str, kernel: Any, earlier: dict[str, slice]) -> list[slice]:
    """Where the variables that a kernel's parameters name lie among the coordinates."""
    parameters = inspect.signature(kernel).parameters.values()
    wanted = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]
    if any(p.kind == p.VAR_POSITIONAL for p in parameters) and not wanted:
        return list(earlier.values())
    if unknown := [parent for parent in wanted if parent not in earlier]:
        raise MeasureError(
            f"The law of {name} depends on {unknown[0]}, which is not an earlier variable. "
            f"Those are: {', '.join(earlier) or 'none'}."
        )
    return [earlier[parent] for parent in wanted]


def joint_measure(variables: Mapping[str, Any]) -> tuple[Measure, dict[str, slice]]:
    """μ ⊗ K₁ ⊗ K₂ ⊗ …, and where each named variable lies among its coordinates."""
    measure: Any = None
    parts: dict[str, slice] = {}
    for name, law in variables.items():
        if isinstance(law, Kernel | Mapping):
            law = law if isinstance(law, Kernel) else Kernel(law)
        elif callable(law) and not isinstance(law, Measure | type):
            parents = _parents(name, law, parts)
            law = Kernel(partial(_at_named, law, parents)) if parents else law()
        if not isinstance(law, Measure) and (measure is None or not isinstance(law, Kernel)):
            raise TypeError(f"{name} must be a measure, or a function of earlier variables that returns one.")
        start = 0 if measure is None else measure._form.dimension
        measure = law if measure is None else measure * law
        parts[name] = slice(start, measure._form.dimension)
    return measure, parts
