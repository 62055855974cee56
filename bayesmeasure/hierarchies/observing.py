"""A model given some named variables, p(x | y) = p(x, y)/p(y), and the evidence p(y).

==============================  ==========================================================
Model                           Method
==============================  ==========================================================
finite                          disintegration, so that the space stays listed
with densities                  the data go into its factors, or into one row of its plates
written out, with no density    disintegration
any other                       a variable without parents becomes a point mass
==============================  ==========================================================
"""

from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.answers import present
from bayesmeasure.domains import points
from bayesmeasure.hierarchies.factors import Unreadable
from bayesmeasure.hierarchies.network import Network, require_posterior
from bayesmeasure.hierarchies.plated_space import Plated
from bayesmeasure.hierarchies.plates import Plates, read_plates
from bayesmeasure.hierarchies.space import Graphical
from bayesmeasure.measures import Dirac, product
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.densities import logarithm
from bayesmeasure.measures.terms import observed
from bayesmeasure.spaces import Outcomes, hierarchy, outcomes_of
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.listed import Listed
from bayesmeasure.symbolic import times


def network_of(omega: Outcomes) -> Network | None:
    """The network of a space that `joint` has built, if it can be read."""
    if "network" not in vars(omega):
        network = None
        with suppress(Unreadable):
            network = Network(omega.graph) if omega.graph else None
        vars(omega)["network"] = network
    return vars(omega)["network"]


def plates_of(omega: Outcomes) -> Plates | None:
    """The plates of a space that `joint` has built, if some have a symbolic length."""
    if "plates" not in vars(omega):
        vars(omega)["plates"] = read_plates(omega.graph) if omega.graph else None
    return vars(omega)["plates"]


def _factors(omega: Outcomes, values: dict[str, Any]) -> tuple[Network | Plates, Network | Plates] | None:
    """The model's factors, before and after the values have gone into them."""
    if (network := network_of(omega)) is not None:
        try:
            return network, network.given(values)
        except Unreadable:
            if isinstance(omega, Graphical):
                raise
    return None if (plates := plates_of(omega)) is None else (plates, plates.given(values))


@hierarchy.conditioned.rule(90)
def by_its_factors(omega: Outcomes, values: dict[str, Any]) -> Outcomes | None:
    if (found := _factors(omega, values)) is None:
        return None
    (after := found[1]).require_posterior(list(values))
    return Graphical(after) if isinstance(after, Network) else Plated(after)


@hierarchy.evidence_of.rule(90)
def by_summing_out(omega: Outcomes, values: dict[str, Any], log: bool) -> Any:
    if (found := _factors(omega, values)) is None:
        return None
    before, after = found
    density = (
        times(after.mass, 1 / before.mass) if before.data and after.mass not in (0, sp.oo) else after.mass
    )
    return present(logarithm(density, after.facts) if log else density, after.inexact)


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
