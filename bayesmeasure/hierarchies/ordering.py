"""Which variables are eliminated how, and in what order.

A *cutset* is a few variables, such as the hyperparameters, given which the others fall into groups that are
each a table, a Gaussian block, or one row of a plate. Only the cutset is left to quadrature. The method is
known as cutset conditioning. In the eight schools the cutset is τ alone: given τ, all the rest is normal.
"""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from bayesmeasure.core import MOST_DIMENSIONS, LimitError, check
from bayesmeasure.hierarchies.factors import Factor, Var, components, factors_on
from bayesmeasure.spaces.hierarchy import listed

Touching = Mapping[Var, Sequence[Factor]]
#: Up to this many counts without a bound are summed by their formulas, which may be exact.
_FEW_COUNTS = 3
#: The most dimensions that are worth spending to make the entries of a plate independent.
_MOST_SEPARATING = 3


def is_gaussian(group: Collection[Var], touching: Touching) -> bool:
    """Whether the factors are Gaussian in these variables together."""
    members = set(group)
    return not any(v.is_discrete for v in group) and all(
        f.template.linear(places := f.places(members)) is not None or f.template.is_flat(places)
        for f in factors_on(group, touching)
    )


def kind_of(group: Sequence[Var], touching: Touching, is_alone: bool) -> str | None:
    """How a group can be eliminated: as a "table", a "gaussian" block or a "row". None if in no such way.

    It `is_alone` if there is no cutset for it to depend on.
    """
    unbounded = [v for v in group if v.size is None]
    if not unbounded:
        return "table" if is_alone or len(group) > 1 else "row"
    if is_gaussian(group, touching):
        return "gaussian"
    if len(unbounded) == 1 and len(group) <= 2:
        return "row"
    is_counts = all(v.is_discrete and v.support.low.is_finite for v in group)
    return "table" if is_alone and is_counts and len(group) > _FEW_COUNTS else None


def cutset(touching: Touching) -> list[Var]:
    """A small cutset, by a greedy search.

    The variable with the most neighbours joins the cutset until every group that is left can be eliminated,
    and then any that is not needed leaves again. The search starts in turn from the variables that are not
    normal, from those with infinitely many values, and from none, and the smallest result is kept.
    """

    def hard(cut: Collection[Var]) -> list[list[Var]]:
        check(3 * len(touching))
        groups = components((v for v in touching if v not in cut), touching)
        return [group for group in groups if kind_of(group, touching, not cut) is None]

    if not hard(()):
        return []
    awkward = {v for v in touching if not is_gaussian([v], touching)}
    most = MOST_DIMENSIONS + 4
    found = []
    for start in (awkward, {v for v in touching if v.size is None}, set()):
        cut = set(start)
        while len(cut) <= most and (groups := hard(cut)):
            cut.add(max(groups[0], key=lambda v: (_degree(v, touching, cut), v in awkward, -v.rank)))
        if len(cut) <= most:
            for v in sorted(cut, key=lambda v: (v in awkward, -v.rank)):
                if not hard(cut - {v}):
                    cut.remove(v)
            found.append(cut)
            if len(cut) == 1:
                break
    if not found:
        raise LimitError(
            f"More than {MOST_DIMENSIONS} variables are left after closed forms, among "
            f"{names_of(hard(())[0])}. Use a Markov chain sampler such as PyMC or NumPyro."
        )
    cut = min(found, key=len)
    # Where a switch, such as a change point, chooses among a few variables, they come apart at each value.
    is_switched = len(touching) <= _FEW_COUNTS and any((v.size or 0) > 2 for v in touching)
    return sorted(touching if is_switched else cut, key=lambda v: v.rank)


def separating(touching: Touching, cut: Collection[Var], apart: Collection[Var]) -> list[Var] | None:
    """A cutset that holds `cut`, given which the variables `apart` are independent. None if it is large."""
    found = set(cut)
    while len(found) <= _MOST_SEPARATING:
        groups = components((v for v in touching if v not in found), touching)
        tied = [group for group in groups if len(group) > 1 and not set(group).isdisjoint(apart)]
        if not tied:
            return sorted(found, key=lambda v: v.rank)
        found.add(max(tied[0], key=lambda v: _degree(v, touching, found)))
    return None


def _degree(v: Var, touching: Touching, cut: Collection[Var]) -> int:
    return len({u for factor in touching[v] for u in factor.variables if u not in cut})


def names_of(variables: Iterable[Var]) -> str:
    return listed(dict.fromkeys(v.name for v in sorted(variables, key=lambda v: v.rank)))


def _neighbours(scopes: Iterable[Collection[Var]]) -> dict[Var, set[Var]]:
    found: dict[Var, set[Var]] = {}
    for scope in scopes:
        for v in scope:
            found.setdefault(v, set()).update(scope)
    return {v: others - {v} for v, others in found.items()}


def _remove(v: Var, neighbours: dict[Var, set[Var]]) -> set[Var]:
    """Eliminate a variable from the graph, which ties its neighbours to each other."""
    others = neighbours.pop(v)
    for u in others:
        neighbours[u] |= others
        neighbours[u] -= {u, v}
    return others


def least_first(
    scopes: Iterable[Collection[Var]], weight: Callable[[Var], float], kept: Collection[Var] = ()
) -> list[Var]:
    """An order of elimination by least degree: next comes the variable with the lightest neighbours.

    The `scopes` are the variables of each factor. On a chain this goes from an end, and on a star from the
    tips.
    """
    neighbours = _neighbours(scopes)
    cost = {v: sum(map(weight, others)) for v, others in neighbours.items() if v not in kept}
    heap, order = [(c, float(v.rank), v) for v, c in cost.items()], []
    heapq.heapify(heap)
    while heap:
        c, _, v = heapq.heappop(heap)
        if cost.get(v) == c:
            del cost[v]
            order.append(v)
            before = {u: set(neighbours[u]) for u in neighbours[v] if len(neighbours[u]) < 64}
            for u in _remove(v, neighbours):
                # A hub is weighed by its count alone, or each of its many leaves would weigh it anew.
                new = sum(map(weight, neighbours[u])) if u in before else len(neighbours[u])
                if u in cost and new != cost[u]:
                    cost[u] = new
                    heapq.heappush(heap, (new, u.rank + len(order) / 1e9, u))
    return order


def widest(
    order: Sequence[Var], scopes: Iterable[Collection[Var]], size: Mapping[Var, int], most: float
) -> tuple[float, set[Var]]:
    """The size and the variables of the largest table that eliminating in this order would make.

    The search stops at the first table with more than `most` entries.
    """
    neighbours, worst = _neighbours(scopes), (0.0, set[Var]())
    for v in [*order, *(neighbours.keys() - set(order))]:
        scope = neighbours[v] | {v}
        if (entries := math.prod(size[u] for u in scope)) > worst[0]:
            worst = entries, scope
        if entries > most:
            break
        _remove(v, neighbours)
    return worst
