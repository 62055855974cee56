"""Passage of a random walk on the integers, between two barriers or towards one.

The first-step equations have constant coefficients. So their solutions are sums of polynomials times ρˣ,
over the roots of E ρ^jump = 1, and the least one leaves out the roots that grow away from a lone barrier.
"""

from collections.abc import Iterator, Sequence
from math import gcd

import sympy as sp

from bayesmeasure.core import check
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.recurrences import zeros_of
from bayesmeasure.measures.kernels.markov.steps import Step
from bayesmeasure.measures.kernels.markov.transitions import atom
from bayesmeasure.processes.passages.barriers import Gap, gaps
from bayesmeasure.processes.passages.passage import (
    FROM_A_POINT,
    Exit,
    Passage,
    Target,
    coordinates,
    lower_moments,
    unsolved,
)
from bayesmeasure.regions import (
    ROUNDED_ONE,
    Case,
    Conjunction,
    Facts,
    integer,
    narrowed,
    nonnegative,
    positive,
    zero,
)
from bayesmeasure.symbolic import ARGUMENT, Inverse, factored

Jumps = dict[int, sp.Expr]
#: Σ polynomial(y) · ρʸ, as the polynomial of each root ρ.
Solution = dict[sp.Expr, sp.Expr]
_Y = sp.Dummy("y")
#: The digits of a root that has no closed form.
_DIGITS = 60


def _roots(jumps: Jumps, drift: int, two_sided: bool) -> dict[sp.Expr, int] | None:
    """The roots that count, with their orders. A lone barrier lies below, and `drift` is the mean's sign."""
    down = -min(*jumps, 0)
    whole = sp.expand(sp.Add(*(w * (ARGUMENT ** (j + down) - ARGUMENT**down) for j, w in jumps.items())))
    ones = 2 if drift == 0 else 1
    rest = sp.Poly(sp.cancel(whole / (ARGUMENT - 1) ** ones), ARGUMENT)
    found = {sp.S.One: ones} if two_sided else {sp.S.One: 1} if drift <= 0 else {}
    if not (wanted := rest.degree() if two_sided else down - len(found)):
        return found
    if rest.free_symbols <= {ARGUMENT}:
        for factor, order in rest.factor_list()[1]:
            is_plain = factor.degree() == 1 or (factor.degree() == 2 and factor.discriminant() > 0)
            roots = sp.roots(factor) if is_plain else factor.nroots(n=_DIGITS, maxsteps=500)
            found |= {root: order for root in roots if two_sided or abs(root) < 1}
        if down == 1 and not two_sided and any(root.is_Float for root in found):
            return {Inverse(rest.as_expr(), sp.S.Zero, sp.S.Zero, sp.S.One): 1}
        return found
    if rest.degree() > 2:
        return None
    if rest.degree() == 1:
        return found | {sp.factor(-rest.nth(0) / rest.nth(1)): 1}
    a, b, c = (
        rest.all_coeffs()
    )  # with a > 0 > c if there are jumps both ways, so that the roots differ in sign
    roots = [(-b + side * sp.sqrt(sp.factor(b**2 - 4 * a * c))) / (2 * a) for side in (1, -1)]
    if not (down and max(jumps) > 0) or (max(jumps) == down):
        return None
    return found | dict.fromkeys(roots if wanted == 2 else roots[:1] if down == 1 else roots[1:], 1)


class Walk(Passage):
    """A walk from `start` > 0 until it is ≤ 0 or ≥ `width`. It leaves at origin + side · y for such a y."""

    def __init__(
        self,
        jumps: Jumps,
        drift: int,
        roots: dict[sp.Expr, int],
        start: sp.Expr,
        width: sp.Expr,
        places: dict[sp.Expr, sp.Expr | None],
        origin: sp.Expr,
        side: int,
    ) -> None:
        self.jumps, self.drift, self.roots, self.start, self.width = jumps, drift, roots, start, width
        self.places, self.origin, self.side = places, origin, side
        self.is_confined = bool(width.is_finite)
        self.is_quick = self.is_confined or drift != 0
        self.is_rounded = any(root.has(sp.Float) for root in roots)
        # While equations are solved, a long root and its power at the far barrier are symbols.
        self.names = {root: root if root.is_Rational or self.is_rounded else sp.Dummy() for root in roots}
        self.far = {root: root if root == 1 else sp.Dummy() for root in roots}
        self._moments: dict[sp.Expr, list[Solution]] = {}

    def _at_end(self, solution: Solution, y: sp.Expr) -> sp.Expr:
        beyond = (
            y - self.width
            if self.width.is_finite and (y - self.width).is_nonnegative and (y - self.width).is_Integer
            else None
        )
        scale = {
            r: self.names[r] ** y if beyond is None else self.far[r] * self.names[r] ** beyond
            for r in solution
        }
        return sp.Add(*(u.subs(_Y, y) * scale[root] for root, u in solution.items()))

    def _solved(self, source: Solution, ends: dict[sp.Expr, sp.Expr]) -> Solution:
        """The u with u − Pu = source between the barriers, and with these values at them."""
        check(20_000)
        found: Solution = {}
        for root, rest in source.items():
            order = self.roots.get(root, 0) + (root == 1 and self.drift == 0 and self.width.is_infinite)
            name = self.names.get(root, root)
            slopes = [
                sp.Add(*(w * name**j * j**d for j, w in self.jumps.items()))
                for d in range(sp.degree(rest, _Y) + order + 1 if rest != 0 else 0)
            ]
            found[root] = sp.S.Zero
            for degree in reversed(range(len(slopes) - order)):
                top = degree + order
                term = (
                    -sp.expand(rest).coeff(_Y, degree) / (sp.binomial(top, order) * slopes[order]) * _Y**top
                )
                found[root] += term
                rest += sp.Add(
                    *(slopes[d] * term.diff(_Y, d) / sp.factorial(d) for d in range(order, top + 1))
                )
        basis = [{root: _Y**i} for root, order in self.roots.items() for i in range(order)]
        matrix = sp.Matrix([[self._at_end(u, y) for u in basis] for y in ends])
        known = {root: u for root, u in found.items() if root in self.roots}
        right = sp.Matrix(
            [
                value - self._at_end(known, y) - (found.get(1, 0) if 1 not in known else 0)
                for y, value in ends.items()
            ]
        )
        if self.is_rounded:
            far = {
                self.far[r]: sp.expand(r**self.width) for r in self.roots if r != 1 and self.width.is_finite
            }
            matrix, right = (m.subs(far).expand() for m in (matrix, right))
        shares = matrix.inv(method="ADJ" if not self.is_rounded else "LU") * right
        for ((root, u),), share in zip((b.items() for b in basis), shares, strict=True):
            found[root] = found.get(root, 0) + u * (sp.expand(share) if self.is_rounded else sp.cancel(share))
        return found

    def _value(self, solution: Solution) -> sp.Expr:
        if self.is_rounded:
            value = sp.Add(*(u.subs(_Y, self.start) * root**self.start for root, u in solution.items()))
            return ROUNDED_ONE * sp.Rational(sp.re(sp.N(value, _DIGITS)))
        near = {root: root if root == 1 else sp.Dummy() for root in solution}
        value = sp.Add(*(factored(u.subs(_Y, self.start)) * near[root] for root, u in solution.items()))
        value = value.xreplace({name: root for root, name in self.names.items()})
        powers = {near[r]: r**self.start for r in solution} | {
            self.far[r]: r**self.width for r in self.roots if self.width.is_finite
        }
        # Factoring takes long where several roots are radicals, and gains little there.
        is_short = not value.has(Inverse) and (self.width.is_infinite or len(self.places) <= 2)
        value = sp.factor(sp.together(value)) if is_short else value
        return value.xreplace({old: new for old, new in powers.items() if old != 1})

    def _moment(self, end: sp.Expr, power: int) -> sp.Expr:
        """E[T^power; the walk leaves at this end]."""
        found = self._moments.setdefault(end, [])
        while len(found) <= power:
            terms = [(c, found[j]) for j, c in lower_moments(len(found))]
            source = {root: sp.Add(*(c * u[root] for c, u in terms)) for root in self.roots if terms}
            found.append(self._solved(source, {y: sp.S(int(y == end and not terms)) for y in self.places}))
        return self._value(found[power])

    def _exits(self, weights: dict[sp.Expr, sp.Expr]) -> list[Exit]:
        return [
            Exit(w, atom(points.key(place)))
            for y, w in weights.items()
            if (place := self.places[y]) is not None
        ]

    def _simple(self, subject: str) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """The probabilities of a step down, of none and of a step up, towards a lone barrier."""
        if not self.jumps.keys() <= {-1, 0, 1} or self.width.is_finite:
            raise unsolved(subject)
        down, stay, up = (self.jumps.get(j, sp.S.Zero) for j in (-1, 0, 1))
        return down, stay, up

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        if discount != 1:
            return self._discounted(power, discount)
        if power and not self.is_quick:
            return self._exits(dict.fromkeys(self.places, sp.oo))
        return self._exits(
            {y: self._moment(y, power) for y, place in self.places.items() if place is not None}
        )

    def _discounted(self, power: int, discount: sp.Expr) -> list[Exit]:
        """The time to go down by one has a generating function that solves a quadratic equation."""
        down, stay, up = self._simple("the generating function of the hitting time")
        if not discount.is_positive:
            raise unsolved(
                f"the mean of {discount} to the power of the hitting time, unless that is positive"
            )
        z = sp.Dummy(positive=True)
        square = (1 - z * stay) ** 2 - 4 * up * down * z**2
        value = (
            (1 - z * stay - sp.sqrt(square)) / (2 * z * up) if up != 0 else z * down / (1 - z * stay)
        ) ** self.start
        for _ in range(power):
            value = z * value.diff(z)
        room = 1 - discount * (stay + 2 * sp.sqrt(up * down))
        converges = nonnegative(room) if up != 0 and not power else positive(room)
        (found,) = self._exits({sp.S.Zero: value.subs(z, discount)})
        return [
            found._replace(where=(converges,)),
            found._replace(weight=sp.oo, where=(converges.negated(),)),
        ]

    def at(self, n: sp.Expr) -> list[Exit]:
        """By the ballot theorem, P(T = n) is start/n times the chance of being at the barrier then."""
        down, stay, up = self._simple("the law of the hitting time")
        if stay != 0 and up != 0:
            raise unsolved("the law of the hitting time")
        others = (n - self.start) / (1 if up == 0 else 2)
        weight = self.start / n * sp.binomial(n, others) * (up + stay) ** others * down ** (n - others)
        return [
            e._replace(where=(integer(others), nonnegative(others))) for e in self._exits({sp.S.Zero: weight})
        ]

    def escapes(self) -> list[Case]:
        lost = [Case(self._moment(y, 0)) for y, place in self.places.items() if place is None]
        if self.width.is_infinite and self.drift > 0:
            lost.append(Case(1 - self._value(self._solved({}, dict.fromkeys(self.places, sp.S.One)))))
        return lost

    def occupation(self, f: sp.Expr) -> list[Case]:
        source = sp.expand(f.subs(coordinates(1)[0], self.origin + self.side * _Y))
        if not source.is_polynomial(_Y) or self.escapes() or not self.is_quick:
            raise unsolved("a sum up to the hitting time")
        return [Case(self._value(self._solved({sp.S.One: source}, dict.fromkeys(self.places, sp.S.Zero))))]


class Stuck(Passage):
    """The passage of a chain that cannot reach the target."""

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        return []

    def at(self, n: sp.Expr) -> list[Exit]:
        return []

    def escapes(self) -> list[Case]:
        return [Case(sp.S.One)]


def _regimes(jumps: Jumps, two_sided: bool, facts: Facts) -> Iterator[tuple[Conjunction, int, Jumps | None]]:
    """The cases of the sign of the mean jump. Between two barriers, only whether it is 0 matters."""
    mean = sp.factor(sp.Add(*(j * w for j, w in jumps.items())))
    if mean == 0:
        yield (), 0, jumps
        return
    if (zeros := zeros_of(sp.numer(mean), facts)) is None:
        yield (), 0, None
    for values, _ in zeros or ():
        yield tuple(zero(s - v) for s, v in values.items()), 0, {j: w.subs(values) for j, w in jumps.items()}
    for side, c in [(1, zero(mean).negated())] if two_sided else [(1, positive(mean)), (-1, positive(-mean))]:
        if (where := narrowed([c], facts)) is not None:
            yield where, side, jumps


def _walks(
    gap: Gap, start: sp.Expr, target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    if not gap.stretches:
        return [((), Stuck())]
    stretch, *others = gap.stretches
    steps = {int(j): w for j, w in stretch.jumps.items() if j.is_Integer}
    if others or len(steps) < len(stretch.jumps) or gcd(*steps) != 1:
        return None
    low, high = gap.low if min(steps) < 0 else -sp.oo, gap.high if max(steps) > 0 else sp.oo
    if low.is_infinite and high.is_infinite:
        return [((), Stuck())]
    origin, side = (low, 1) if low.is_finite else (high, -1)
    jumps, width = {side * j: w for j, w in steps.items()}, high - low
    ends = [sp.Integer(-i) for i in range(-min(jumps))] + [
        width + i for i in range(max(jumps)) if width.is_finite
    ]
    places: dict[sp.Expr, sp.Expr | None] = {}
    for y in ends:
        if not target.cases([place := origin + side * y], facts, inside=False):
            places[y] = place
        elif y in (0, width) and not target.cases([place], facts):
            places[y] = None  # a state at which the chain is stuck
        else:
            return None
    found: list[tuple[Conjunction, Passage]] = []
    for where, drift, law in _regimes(jumps, width.is_finite, facts):
        if law is None or (roots := _roots(law, drift, width.is_finite)) is None:
            return None
        walk = Walk(law, drift, roots, side * (start - origin), width, places, origin, side)
        if walk.is_rounded and (width.is_finite or start.free_symbols or origin.free_symbols):
            return None
        found.append((where, walk))
    return found


@FROM_A_POINT.rule(10)
def of_random_walk(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    found = []
    for gap in gaps(step, start[0], target, facts) or ():
        if any(
            w.has(*step.state) or not facts.is_positive(w) for s in gap.stretches for w in s.jumps.values()
        ):
            return None
        if (walks := _walks(gap, start[0], target, facts.given(*gap.where))) is None:
            return None
        found += [(gap.where + where, walk) for where, walk in walks]
    return found or None
