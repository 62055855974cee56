"""The members of a set at which a claim is most likely to fail: ends, points near them, 0 and ±1.

These landmarks come first, the simplest before the others. Then members are drawn at random.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import formula
from bayesmeasure.checking.plain_numbers import plainer
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.terms import Region, as_set, dimension_of
from bayesmeasure.regions import Piece, Unsolved, example, facts_of, value_at
from bayesmeasure.symbolic import Counted, meant

#: Finite domains are tried in full up to this many instances; others on landmarks and then at random.
MOST_LISTED, _MOST_LANDMARKS, _RANDOM = 2000, 150, 70
#: How near an end a member may be, as a share of the range, and how far out on a range without end.
_NEAREST, _FARTHEST = 1e-9, 1000
_STEPS = [sp.Rational(1, 2), 1, 2, 10, 100]


class Domain:
    """The `landmarks` of a set, simplest first, and a way to `draw` from the rest if there is any.

    An interval or a range also has `extremes`, a way to move a member by a step, and `plainer` members.
    """

    def __init__(
        self,
        landmarks: list[Any],
        draw: Callable[[np.random.Generator], Any] | None = None,
        extremes: Sequence[Any] = (),
        moved: Callable[[Any, float], Any] = lambda member, step: member,
        plainer: Callable[[Any], Iterable[Any]] = lambda member: (),
    ) -> None:
        self.landmarks, self.is_listed = landmarks, draw is None
        self.draw = draw or (lambda rng: landmarks[rng.integers(len(landmarks))])
        self.extremes, self.moved, self.plainer = extremes, moved, plainer


def _plainer_in(members: sp.Set) -> Callable[[Any], Iterator[sp.Expr]]:
    def found(member: sp.Expr) -> Iterator[sp.Expr]:
        others = plainer(Fraction(int(member.p), int(member.q))) if member.is_Rational else ()
        return (x for x in map(sp.Rational, others) if members.contains(x) is sp.true)

    return found


def _moved_within(low: sp.Expr, high: sp.Expr, member: sp.Expr, step: float) -> sp.Expr:
    """The member with its distance from the nearer end, or else from 0, scaled by about eˢᵗᵉᵖ."""
    most: float
    if low.is_infinite and high.is_infinite:
        end, side, most = sp.S.Zero, 1 if member > 0 or (member == 0 and step > 0) else -1, _FARTHEST
    else:
        end, side = (low, 1) if member - low <= high - member else (high, -1)
        most = float(high - low) if (high - low).is_finite else _FARTHEST
    least = _NEAREST * (most if (high - low).is_finite else 1)
    distance = (abs(float(member - end)) or least * 1e5) * math.exp(max(-30, min(30, side * step)))
    return end + side * sp.Rational(f"{distance:.3e}") if least <= distance < most * 0.999 else member


def _counted(landmarks: list[Any], draw: Any, members: Any, extremes: Sequence[int] = ()) -> Domain:
    """A domain of evenly spaced whole numbers."""
    first, gap = (0, 1) if members is sp.S.Integers else (int(members.start), int(members.step))
    most = int(members.size) if members.is_finite_set else _FARTHEST + 1

    def moved(member: sp.Expr, step: float) -> sp.Expr:
        k = (int(member) - first) // gap
        change = round(max(abs(k), 2) * math.expm1(max(-9, min(9, step)))) or (1 if step > 0 else -1)
        return sp.Integer(first + gap * min(max(k + change, -most * (members is sp.S.Integers)), most - 1))

    return Domain(
        landmarks, draw, [sp.Integer(first + gap * k) for k in extremes], moved, _plainer_in(members)
    )


def _exact(number: sp.Expr) -> sp.Expr:
    """A float as the decimal or simple fraction that it stands for."""
    return sp.Rational(meant(float(number))) if number.is_Float else number


def _interval(members: sp.Interval) -> Domain:
    low, high = _exact(members.start), _exact(members.end)
    ends = [end for end, is_open in ((low, members.left_open), (high, members.right_open)) if not is_open]
    if not (low.is_infinite or high.is_infinite):
        shares = [sp.Rational(k, 1000) for k in (500, 100, 900, 1, 999)]
        inside = [low + share * (high - low) for share in shares]
    elif low.is_infinite and high.is_infinite:
        inside = [side * step for step in (*_STEPS, sp.Rational(1, 1000)) for side in (1, -1)]
    else:
        end, side = (high, -1) if low.is_infinite else (low, 1)
        inside = [end + side * step for step in (*_STEPS, sp.Rational(1, 1000))]
    special = [sp.Integer(k) for k in (0, 1, -1) if low < k < high]

    def draw(rng: np.random.Generator) -> sp.Expr:
        if not (low.is_infinite or high.is_infinite):
            return low + sp.Rational(int(rng.integers(1, 240)), 240) * (high - low)
        step = sp.Rational(int(rng.integers(1, 60)), int(rng.choice((1, 5, 12, 60))))
        if low.is_infinite and high.is_infinite:
            return step * int(rng.choice((1, -1)))
        return high - step if low.is_infinite else low + step

    width = high - low if (high - low).is_finite else 1
    starts = [(end, side) for end, side in ((low, 1), (high, -1)) if end.is_finite]
    starts += [(sp.S.Zero, side) for side in (1, -1) if low < 0 < high]
    near = [end + side * width * sp.Rational(1, 10**k) for end, side in starts for k in (2, 5, 8)]
    far = [end + side * distance for end, side in starts for distance in (30, _FARTHEST)]
    extremes = [x for x in dict.fromkeys(near + far) if low < x < high]
    landmarks = list(dict.fromkeys(map(sp.S, [*ends, *special, *inside])))
    return Domain(landmarks, draw, extremes, partial(_moved_within, low, high), _plainer_in(members))


def _integers(members: Any) -> Domain:
    """A range, or all the integers. An infinite one is counted from its finite end."""
    if members is sp.S.Integers:
        first = [0, *(side * k for k in (*range(1, 7), 30) for side in (1, -1))]
        draw = lambda rng: sp.Integer(int(rng.integers(-60, 61)))  # noqa: E731
        return _counted(list(map(sp.Integer, first)), draw, members, (300, -300, _FARTHEST, -_FARTHEST))
    if not isinstance(members, sp.Range):
        members = sp.Range(members.inf, sp.oo)
    members = members.reversed if members.start.is_infinite else members
    if members.size is sp.oo:
        start, step = members.start, members.step
        landmarks = [start + k * step for k in (*range(50), 100)]
        return _counted(
            landmarks, lambda rng: start + int(rng.integers(30)) * step, members, (300, _FARTHEST)
        )
    if members.size <= MOST_LISTED:
        return _counted(list(members), None, members)
    ends = [members[k] for k in (0, -1, 1, -2, 2, 3, 4, members.size // 2)]
    return _counted(ends, lambda rng: members[int(rng.random() * int(members.size))], members)


def _described(members: sp.Set, name: str) -> Domain:
    """Any other set that inequalities describe."""
    variables = tuple(Counted("x") for _ in range(dimension_of(members)))
    regions = [Piece(variables, where) for where in Region(members).at(variables, facts_of())]
    plain = as_set([region.where for region in regions], variables, facts_of())
    if isinstance(plain, sp.Set) and not plain.has(
        sp.ConditionSet, sp.ImageSet, sp.Complement, sp.Intersection
    ):
        return domain_of(plain, name)
    found = []
    for seed, region in product(range(_RANDOM), regions):
        try:
            values = example(region, facts_of(), seed)
        except Unsolved:
            raise UndecidedError(f"No member of {members} could be found.") from None
        if values is not None:
            point = tuple(formula(value_at(v, values)) for v in variables)
            found.append(point[0] if len(point) == 1 else point)
    found = list(dict.fromkeys(found))
    return Domain(found[:12], (lambda rng: found[rng.integers(len(found))]) if found else None)


def domain_of(members: Any, name: str) -> Domain:
    """What a user gave as the domain of the parameter with this name."""
    if isinstance(members, range):
        members = sp.Range(members.start, members.stop, members.step)
    if isinstance(members, set | frozenset):
        return Domain(sorted(members, key=str))
    if points.is_sequence(members):
        return Domain(list(members))
    if members is sp.S.Rationals:  # all that is tried on the line is rational
        members = sp.S.Reals
    if not isinstance(members, sp.Set):
        raise TypeError(
            f"The domain of {name} must be a set or a list, such as sp.Interval(0, 1), not {members!r}."
        )
    if members.free_symbols:
        raise MeasureError(
            f"The domain of {name} must have no symbols in it. Use bm.assume to tie parameters."
        )
    if isinstance(members, sp.FiniteSet) or members is sp.S.EmptySet:
        return Domain([tuple(member) if points.is_sequence(member) else member for member in members])
    if isinstance(members, sp.Interval):
        return _interval(members)
    if isinstance(members, sp.Range) or members in (sp.S.Integers, sp.S.Naturals, sp.S.Naturals0):
        return _integers(members)
    if not isinstance(members, sp.Union | sp.ProductSet):
        return _described(members, name)
    parts = [domain_of(part, name) for part in members.args]
    listed = all(part.is_listed for part in parts)
    if isinstance(members, sp.Union):
        landmarks = [value for part in parts for value in part.landmarks]
        return Domain(landmarks, None if listed else lambda rng: parts[rng.integers(len(parts))].draw(rng))
    landmarks = list(islice(_simplest_first(parts), MOST_LISTED))
    listed = listed and len(landmarks) < MOST_LISTED
    return Domain(landmarks, None if listed else lambda rng: tuple(part.draw(rng) for part in parts))


def _simplest_first(domains: list[Domain]) -> Iterator[tuple[Any, ...]]:
    """All choices of landmarks: those among the first k of each domain before any that needs a later one."""
    for k in range(max((len(domain.landmarks) for domain in domains), default=1)):
        for i in range(len(domains)):  # i is the first domain to use its landmark number k
            before, after = (
                (d.landmarks[:k] for d in domains[:i]),
                (d.landmarks[: k + 1] for d in domains[i + 1 :]),
            )
            yield from product(*before, domains[i].landmarks[k : k + 1], *after)


def is_tried_in_full(domains: list[Domain]) -> bool:
    count = math.prod(len(domain.landmarks) for domain in domains)
    return not count or (count <= MOST_LISTED and all(domain.is_listed for domain in domains))


def _with_repeats(domains: list[Domain], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    count = math.prod(len(domain.landmarks) for domain in domains)
    if is_tried_in_full(domains):
        yield from _simplest_first(domains)
        return
    yield from islice(_simplest_first(domains), _MOST_LANDMARKS)
    # Each landmark gets a turn, even if there are too many choices to try them all.
    for i, domain in enumerate(domains if count > _MOST_LANDMARKS else ()):
        for landmark in domain.landmarks[:_MOST_LANDMARKS]:
            yield tuple(landmark if j == i else other.draw(rng) for j, other in enumerate(domains))
    for _ in range(_RANDOM):
        yield tuple(domain.draw(rng) for domain in domains)


def identity(value: Any) -> Any:
    """What tells values apart. A user's own object need not be hashable."""
    if isinstance(value, tuple):
        return tuple(map(identity, value))
    return value if isinstance(value, sp.Basic) else id(value)


def choices(domains: list[Domain], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """The choices to try, of one member from each domain, and none of them twice."""
    seen = set()
    for values in _with_repeats(domains, rng):
        if (key := identity(values)) not in seen:
            seen.add(key)
            yield values
