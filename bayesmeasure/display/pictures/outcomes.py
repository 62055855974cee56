"""The outcomes at which functions on Ω are drawn: all of a finite space, or a grid on a line or a plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.core import MOST_PICTURED, LimitError, MeasureError
from bayesmeasure.display.pictures.plane import box_around, has_density
from bayesmeasure.display.pictures.profiles import Profile, draws, require_numbers
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import for_floats
from bayesmeasure.spaces import names
from bayesmeasure.spaces.charted import Charted


def listed_outcomes(omega: Any) -> list[Any]:
    if omega.size > MOST_PICTURED:
        raise LimitError(
            f"A picture shows at most {MOST_PICTURED:,} outcomes, and this space has {omega.size:,}."
        )
    return [omega.outcome(row) for row in range(omega.size)]


def outcome_names(outcomes: Sequence[Any]) -> list[str]:
    """Short names: (H, T, H) is HTH."""
    terse = all(isinstance(w, tuple) and all(len(str(entry)) == 1 for entry in w) for w in outcomes)
    return ["".join(map(str, w)) if terse else names.of_value(w).text for w in outcomes]


def evaluated(
    omega: Charted, formula: sp.Expr, coordinates: Sequence[sp.Symbol], at: Sequence[np.ndarray]
) -> np.ndarray:
    if extra := formula.free_symbols - omega.own:
        raise MeasureError(f"A picture needs numbers for {', '.join(sorted(map(str, extra)))}.")
    return quadrature.function(for_floats(formula), coordinates)(*at)


class Grid:
    """Outcomes across the one or two coordinates that some formulas use.

    Attributes
    ----------
    at : list of arrays
        The coordinates of the outcomes.
    inside : array
        Which of them lie in the support.
    """

    def __init__(self, omega: Charted, formulas: Sequence[sp.Expr]) -> None:
        require_numbers(omega.measure._form)
        used = omega.used(*formulas) if len(omega.coordinates) > 2 else omega.own
        self.omega = omega
        self.coordinates = [x for x in omega.coordinates if x in used] or [omega.coordinates[0]]
        if len(self.coordinates) > 2:
            raise LimitError(f"A picture has room for two coordinates of Ω, and this uses {len(used)}.")
        self.names = [omega.written(x).text for x in self.coordinates]
        law = omega.chart.law(self.coordinates)
        self.is_discrete = all(set(sheet.kinds) == {"pinned"} for sheet in law._form.sheets)
        if len(self.coordinates) == 1:
            self.at = [_axis(law, 800)]
            self.inside = (law.density(self.at[0]) > 0) | self.is_discrete
        else:
            box = box_around(draws(law))
            sides = [
                _axis(law.marginal(i), 240) if not has_density(law._form) else np.linspace(*box[i], 240)
                for i in (0, 1)
            ]
            self.at = list(np.meshgrid(*sides))
            self.inside = law.density(np.stack(self.at, axis=-1)) > 0

    def values(self, formula: sp.Expr) -> np.ndarray:
        """The formula at each outcome, and NaN off the support."""
        found = np.full(self.inside.shape, np.nan)
        found[self.inside] = evaluated(
            self.omega, formula, self.coordinates, [x[self.inside] for x in self.at]
        )
        return found


def _axis(law: Measure, n: int) -> np.ndarray:
    """The atoms of a discrete law, or else n evenly spaced points where it has mass."""
    profile = Profile(law)
    if profile.labels is not None:
        raise MeasureError("A picture on an infinite space needs numbers for the coordinates, not labels.")
    if not profile.curves:
        return profile.atoms()[0]
    edges = np.linspace(*profile.window, n + 1)
    return (edges[1:] + edges[:-1]) / 2
