"""A user's convex f as the generator of an f-divergence: its formula, and its limits at 0 and ∞."""

import math
from functools import partial

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis import limit_cases
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import total
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities import Overlap, comparison
from bayesmeasure.measures.summaries.degenerate import at_every_value
from bayesmeasure.measures.summaries.divergences import Generator, f_divergence
from bayesmeasure.measures.terms import Form, Pieces, as_number, real_valued, values_on
from bayesmeasure.regions import BRANCHING, Case, Facts, Piece, as_condition, interior, positive, split_logs
from bayesmeasure.symbolic import Continuous, Opaque, Pending, exact, substitute
from bayesmeasure.tables import divergences as of_tables

#: The ratios at which the slopes of f are seen not to fall, and by how much rounding may make them.
_RATIOS, _ROUNDING = np.geomspace(1e-3, 1e3, 61), 1e-7
#: An opaque f has a limit if its values this far out, and at the square of that, agree.
_FAR = 1e50


class UsersGenerator(Generator):
    """A function on (0, ∞), read once."""

    def __init__(self, function: Function, facts: Facts) -> None:
        self.function, self.t = function, Continuous("t")
        ray = Piece((self.t,), (positive(self.t),), point=(self.t,))
        paths = []
        for piece, value in values_on(Pieces([ray], 1, facts.constraints), function, numbers=True):
            real_valued(piece, value := as_number(value, function), facts, "f")
            paths.append(piece._replace(point=(value,)).at({piece.variables[0]: self.t}))
        *first, last = paths
        tests = [(path.point[0], as_condition([path.where])) for path in first]
        self.formula = sp.Piecewise(*tests, (last.point[0], True))
        self._require_convex()

    def _require_convex(self) -> None:
        if self.formula.free_symbols - {self.t}:
            return
        with np.errstate(all="ignore"):
            values = np.broadcast_to(quadrature.function(self.formula, (self.t,))(_RATIOS), _RATIOS.shape)
            slopes, sizes = np.diff(values) / np.diff(_RATIOS), (1 + np.abs(values[1:])) / np.diff(_RATIOS)
            falls = np.diff(slopes) < -_ROUNDING * (sizes[1:] + sizes[:-1])
        if falls.any():
            raise MeasureError(
                f"f must be convex, but its slope falls near {_RATIOS[1 + falls.argmax()]:.3g}."
            )

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        region, p, q = part
        known = facts.given(*interior(region.where), positive(p), positive(q))
        ratio = tidy(p / q, known) if self.formula.has(*BRANCHING) else p / q  # a kink is solved for
        value = split_logs(substitute(self.formula, {self.t: ratio}), known)
        cases = integrate(region.times(q), value, facts)
        if not any(case.value.has(Pending) and not case.value.free_symbols for case in cases):
            return cases
        # Quadrature looks where the weight is, and f(p/q)·q may be large where either density is.
        return integrate(region.times(p + q), value / (1 + p / q), facts, patient=False)

    def at_zero(self, facts: Facts) -> list[Case]:
        return self._limit(self.formula, sp.S.Zero, facts)

    def slope(self, facts: Facts) -> list[Case]:
        return self._limit(self.formula / self.t, sp.oo, facts)

    def _limit(self, expr: sp.Expr, end: sp.Expr, facts: Facts) -> list[Case]:
        if not expr.has(Opaque):
            return limit_cases(expr, self.t, end, 1, facts)
        places = np.array([_FAR, _FAR**2]) ** (1 if end is sp.oo else -1)
        near, far = quadrature.function(expr, (self.t,))(places)
        if not (math.isfinite(far) and math.isclose(near, far, rel_tol=1e-12, abs_tol=1e-15)):
            raise UndecidedError(
                "These measures have a singular part, which needs a limit of f, and an opaque f shows none. "
                "Write f as a formula."
            )
        return [Case(expr.xreplace({self.t: exact(float(places[1]))}))]


def divergence(function: Function, mu: Form, nu: Form) -> sp.Expr:
    """D_f(μ‖ν) for a user's f."""
    facts = comparison.same_space(mu, nu)
    f = UsersGenerator(function, facts)
    if not (both := comparison.tables(mu, nu)):
        return at_every_value(partial(f_divergence, f), [mu, nu], facts)
    ratios, unseen, singular = of_tables.ratios(*both)
    cases = [Case(ratios.integrate(function))] if len(ratios) else []
    for mass, limit in ((unseen, f.at_zero), (singular, f.slope)):
        cases += [Case(v if v.is_infinite else v * mass, w) for v, w in (limit(facts) if mass != 0 else ())]
    return total(cases, facts)
