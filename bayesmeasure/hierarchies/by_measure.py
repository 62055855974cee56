"""A model whose measure is written out can be conditioned as any measure is, by disintegration.

That serves finite spaces, which stay listed, and laws with no density, which no factor can hold. On any
other space, a variable without parents is given by making its law a point mass.
"""

from typing import Any

import sympy as sp

from bayesmeasure.answers import present
from bayesmeasure.domains import points
from bayesmeasure.hierarchies.network import require_posterior
from bayesmeasure.measures import Dirac, product
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.terms import observed
from bayesmeasure.spaces import Outcomes, hierarchy, outcomes_of
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.listed import Listed


def _data(omega: Outcomes, values: dict[str, Any]) -> tuple[list[int], tuple[Any, ...], bool]:
    """The places of some variables among the coordinates, their values, and whether those hold floats."""
    places, point, inexact = list[int](), tuple[Any, ...](), False
    for name, value in values.items():
        own = range(len(omega.coordinates))[omega.named[name]]
        data = observed(value, len(own), f"The value of {name}")
        places += own
        point, inexact = point + data.coordinates, inexact or data.inexact
    return places, point, inexact


@hierarchy.conditioned.rule(80, on=Listed)
@hierarchy.conditioned.rule(100, on=Charted)
def by_disintegration(omega: Outcomes, values: dict[str, Any]) -> Outcomes | None:
    places, point, inexact = _data(omega, values)
    if isinstance(omega, Listed):
        if any(entry.free_symbols for entry in point):
            return None
        require_posterior(sp.S(omega.measure.marginal(*places)({points.key(point)})), list(values))
    chart = Chart(omega.measure)
    posterior = outcomes_of(
        chart.conditional_law(chart.symbols, [chart.symbols[k] for k in places], inexact)(point)
    )
    posterior.named, posterior.network = omega.named, None  # type: ignore[attr-defined]
    return posterior


@hierarchy.evidence_of.rule(80, on=Listed)
@hierarchy.evidence_of.rule(100, on=Charted)
def by_the_marginal(omega: Outcomes, values: dict[str, Any], log: bool) -> Any:
    places, point, inexact = _data(omega, values)
    law = omega.measure.marginal(*places)
    found = (law.log_density if log else law.density)(point)
    return present(found, True) if inexact and isinstance(found, sp.Expr) else found


def _are_roots(omega: Outcomes, values: dict[str, Any]) -> bool:
    return bool(omega.graph) and not omega.observed and not any(omega.graph[name].parents for name in values)


@hierarchy.conditioned.rule(110)
def by_a_point_mass(omega: Outcomes, values: dict[str, Any]) -> Outcomes | None:
    if (density := by_the_priors(omega, values, False)) is None:
        return None
    require_posterior(sp.S(density), list(values))
    fixed = {name: hierarchy.Node(name, (), Dirac(value)) for name, value in values.items()}
    posterior = hierarchy.space_of(omega.graph | fixed)
    vars(posterior).setdefault("network", None)
    vars(posterior).setdefault("plates", None)
    return posterior


@hierarchy.evidence_of.rule(110)
def by_the_priors(omega: Outcomes, values: dict[str, Any], log: bool) -> Any:
    if not _are_roots(omega, values):
        return None
    law = product([omega.graph[name].law for name in values])
    return (law.log_density if log else law.density)(points.flatten(list(values.values())))
