"""A chain on the integers moves freely between the nearest states at which it stops or is stuck."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from bayesmeasure.measures.kernels.markov.steps import Step, Stretch
from bayesmeasure.processes.passages.passage import Target
from bayesmeasure.regions import Conjunction, Constraint, Facts, narrowed, positive, slices


class Gap(NamedTuple):
    """The barriers next to the start, for the symbols that meet `where`, and the kernel between them."""

    where: Conjunction
    low: sp.Expr
    high: sp.Expr
    stretches: list[Stretch]


def _sides(constraint: Constraint, facts: Facts) -> Iterator[tuple[bool, Conjunction]]:
    for holds, c in ((True, constraint), (False, constraint.negated())):
        if (where := narrowed([c], facts)) is not None:
            yield holds, where


def _less(a: sp.Expr, b: sp.Expr) -> Constraint:
    return positive(int(a is -sp.oo or b is sp.oo) if a.is_infinite or b.is_infinite else b - a)


def _nearest(
    x: sp.Expr, blocks: list[tuple[sp.Expr, sp.Expr]], low: sp.Expr, high: sp.Expr, facts: Facts
) -> Iterator[tuple[Conjunction, sp.Expr, sp.Expr]]:
    """The ends of the blocks next to x. Both are x itself where it lies in one."""
    if not blocks:
        yield (), low, high
        return
    (first, last), *rest = blocks
    options: list[tuple[Conjunction, sp.Expr, sp.Expr]] = []
    for is_below, where in _sides(_less(last, x), facts):
        if is_below:
            options += [
                (where + w, last if nearer else low, high)
                for nearer, w in _sides(_less(low, last), facts.given(*where))
            ]
            continue
        for is_above, more in _sides(_less(x, first), known := facts.given(*where)):
            if not is_above:
                yield where + more, x, x
                continue
            nearness = _sides(_less(first, high), known.given(*more))
            options += [(where + more + w, low, first if nearer else high) for nearer, w in nearness]
    for where, new_low, new_high in options:
        for more, *ends in _nearest(x, rest, new_low, new_high, facts.given(*where)):
            yield where + more, *ends  # type: ignore[misc]


def gaps(step: Step, start: sp.Expr, target: Target, facts: Facts) -> list[Gap] | None:
    """The gap around the start in each case of the symbols, or None if the chain is not of this kind."""
    if (whole := step.stretches(facts=facts)) is None:
        return None
    (x,) = step.state
    blocks = [(s.low, s.high) for s in whole if s.jumps.keys() <= {0}]
    for case in target.cases((x,), facts):
        if any(c.relation.endswith("integer") for c in case):
            return None
        for part in slices(case, x, facts):
            if part.where:
                return None
            blocks.append((part.low.value, part.high.value))
    found = []
    for where, low, high in _nearest(start, blocks, -sp.oo, sp.oo, facts):
        inner = [] if low == high else _clipped(whole, low + 1, high - 1, facts.given(*where))
        found += [Gap(where + more, low, high, stretches) for more, stretches in inner or [((), [])]]
    return found


def _clipped(
    stretches: list[Stretch], low: sp.Expr, high: sp.Expr, facts: Facts
) -> list[tuple[Conjunction, list[Stretch]]]:
    """The parts of the stretches from `low` to `high`, in each case of the symbols."""
    if not stretches:
        return [((), [])]
    first, *rest = stretches
    found = []
    options = [
        (where + more, low if from_low else first.low, high if to_high else first.high)
        for from_low, where in _cuts(first.low, low, facts)
        for to_high, more in _cuts(-first.high, -high, facts.given(*where))
    ]
    for where, a, b in options:
        for is_empty, w in _sides(_less(b, a), facts.given(*where)):
            kept = [] if is_empty else [Stretch(a, b, first.jumps)]
            found += [
                (where + w + more, kept + others)
                for more, others in _clipped(rest, low, high, facts.given(*where, *w))
            ]
    return found


def _cuts(start: sp.Expr, bound: sp.Expr, facts: Facts) -> list[tuple[bool, Conjunction]]:
    """Whether the bound is the later of the two. That they may coincide makes no case of its own."""
    if bound.is_infinite or start.is_infinite:
        return [(not bound.is_infinite, ())]
    return [(True, ())] if facts.is_nonnegative(bound - start) else list(_sides(_less(start, bound), facts))
