"""Another library's word that a density has mass 1 is tested: ∫ density = 1, or the conversion is refused."""

import sympy as sp

from bayesmeasure.answers import agree
from bayesmeasure.core import MeasureError
from bayesmeasure.measures.measure import Measure
from bayesmeasure.regions import Piece

#: How far from 1 a mass may be that comes from floats. Quadrature aims at a tenth of this.
_TOLERANCE = 1e-8


def has_mass_one(measure: Measure) -> bool:
    """Whether the mass is 1: exactly if it is a fraction, and for all values of its symbols."""
    form = measure._form
    if form.mass.free_symbols:
        return agree(Piece(), form.mass, sp.S.One, form.facts, form.inexact).status in ("proved", "checked")
    mass = measure.mass
    return bool(mass == 1) if isinstance(mass, sp.Rational) else abs(float(mass) - 1) <= _TOLERANCE


def of_mass_one(measure: Measure, name: str) -> Measure:
    """The measure, if it is the probability law that `name` claims to be."""
    if not has_mass_one(measure):
        raise MeasureError(
            f"{name} is no probability law as it stands: its total mass comes to {measure.mass}, not 1. "
            "Check its density and its support, or build it with weight and normalize."
        )
    return measure
