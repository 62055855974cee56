"""When the total of nested rules is believed: if it is accurate, or shown to be infinite."""

import numpy as np
import sympy as sp

from bayesmeasure.analysis import asymptotics
from bayesmeasure.core import NotIntegrableError, UndecidedError
from bayesmeasure.quadrature.divergence import sign_of_divergence
from bayesmeasure.quadrature.fits import Fit, rounding
from bayesmeasure.quadrature.totals import Total
from bayesmeasure.regions import facts_of
from bayesmeasure.symbolic import Numerical, context

#: A deterministic rule that errs by more than this share of ∫|f|, beyond rounding, is refused.
ACCEPTED = 1e-6
#: The same for the tail of a sum of a black box, which no rule can improve on.
ACCEPTED_TAIL = 1e-4
#: An integral whose log is below this has no digits, but a bound on it serves beside any other part.
_HOPELESS = -1e100


def accepted(fit: Fit) -> Total:
    """The fit's total with its constant, if it is accurate or shown to be infinite."""
    result, line = fit.total, fit.line
    if not result.infinite and fit.cancels and (sign := sign_of_divergence(fit.integrand, fit.cell, True)):
        return fit.constant.times(Total(context().inf, sign, 0.0))
    cut = line.terms is not None and line.terms.cut
    accurate = result.error < (ACCEPTED_TAIL if cut else min(ACCEPTED + 30 * rounding(line), 1e-2))
    if cut and not (accurate and result.size):
        raise UndecidedError(
            "A function with no formula is summed term by term, and the terms that can be reached leave "
            "too much of the measure out. Write it with SymPy functions, or restrict the measure."
        )
    if len(fit.cell) == 1 and line.survey is not None and (result.infinite or not accurate):
        cases = asymptotics.diverges(fit.weight, fit.cell[0], facts_of())
        if cases == [()] and not result.infinite:
            return fit.constant.times(Total(context().inf, _sign_of_divergence(fit), 0.0))
        accurate = accurate and cases != []
    if not accurate and -np.inf < (log := line.total().log[0]) < _HOPELESS:
        return fit.constant.times(Total.from_log(log / 2, 0.0, 0.0)._replace(error=1.0))
    if not accurate:
        raise UndecidedError(
            f"The integral could not be brought below a relative error of {min(result.error, 1):.0e}: "
            "it may diverge, oscillate without end, or be undefined on part of its range."
        )
    if not result.size and (line.survey is not None) and not _vanishes(fit):
        raise UndecidedError(
            "The integrand is 0 at every point tried, but it may be positive on a narrow set or have "
            "underflowed. Write it with SymPy functions, or restrict the measure to where it lives."
        )
    return fit.constant.times(result)


def check_normalisable(mass: Total) -> None:
    if mass.infinite or not mass.size:
        raise NotIntegrableError(f"A weight of mass {'∞' if mass.size else 0} has no probability law.")


def _vanishes(fit: Fit) -> bool:
    """Whether a formula that is 0 between all its landmarks is 0: so it is if they are all that it has."""
    conditions = sp.Tuple(*(c for node in fit.weight.atoms(sp.Piecewise) for _, c in node.args))
    plain = all((r.lhs - r.rhs).is_polynomial() for r in conditions.atoms(sp.Rel))
    return len(fit.cell) == 1 and plain and not fit.weight.has(Numerical, sp.floor, sp.ceiling)


def _sign_of_divergence(fit: Fit) -> float:
    assert fit.line.survey is not None
    found = fit.line.survey
    g = np.where(np.isfinite(found.values.log), found.values.log + found.s, -np.inf)
    far = found.ladder >= 10
    signs = set(found.values.ratio[:, far][g[:, far] > g[:, far].max() - 12])
    if len(signs) != 1 and not fit.weight.has(sp.sin, sp.cos):
        raise UndecidedError("The integral of the absolute value diverges, and its sign is not settled.")
    return float(signs.pop()) if len(signs) == 1 else np.nan
