"""∫ factor · weight over a piece: in closed form one variable at a time, and numerically for what is left.

The result is a list of cases that add up: each contributes its value where its constraints on
the parameters hold. `results.total` makes one expression of them.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import islice, product

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import is_finite, total
from bayesmeasure.core import FOR_CLOSED_FORM, Exhausted, UndecidedError, allowance
from bayesmeasure.integration import closed_form
from bayesmeasure.integration.remainders import (
    as_infinite,
    constant,
    infinite,
    numerically,
    require_convergence,
    safe_to_add,
)
from bayesmeasure.integration.separation import blocks_of, factors_of, neighbours
from bayesmeasure.regions import (
    BRANCHING,
    INFINITE,
    ROUNDING,
    Case,
    Conjunction,
    Facts,
    Piece,
    Slice,
    Unsolved,
    between,
    constant_apart,
    disjoint,
    few_values,
    listed,
    narrowed,
    nodes_in,
    nonzero,
    positive,
    sliceable,
    smoothed,
    terms_in,
    without,
    zero,
)
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Counted,
    Discrete,
    Numerical,
    Opaque,
    Pending,
    Variable,
    apart,
    numerical_parts,
    numerical_symbols,
    substitute,
    times,
)

#: An integrand with more branches than this goes to quadrature whole.
MOST_BRANCHES = 200
#: A discrete variable with at most this many values is summed term by term when no rule applies.
MOST_TERMS = 1000
_LONGEST_SUM, _MOST_NODES = 60, 2500
_ONE = sp.S.One


def integrate(piece: Piece, factor: sp.Expr, facts: Facts, *, patient: bool = True) -> list[Case]:
    """The Lebesgue integral of `factor` against the piece.

    Only if `patient` is SymPy's own integrator tried.
    """
    # The factor rides along as the point, so that every change of variables reaches it.
    piece = piece._replace(point=(factor,))
    run = _Run(facts, patient)
    try:
        with allowance(FOR_CLOSED_FORM / 10 if _has_resisted(piece) else FOR_CLOSED_FORM):
            cases = run.iterated(piece)
            cases = _absolutely(piece, cases, run) if run.cancelled else cases
    except (Exhausted, Unsolved):
        cases = numerically(piece, facts, patient=False)
    return safe_to_add(cases, facts)


def mass_of(pieces: Iterable[Piece], facts: Facts, *, patient: bool = True) -> sp.Expr:
    """The total mass of some pieces, as one expression."""
    return total([case for piece in pieces for case in integrate(piece, _ONE, facts, patient=patient)], facts)


def _has_resisted(piece: Piece) -> bool:
    """Whether the piece's normaliser is numerical in every variable, so that a second search is no use."""
    normalisers = (part for part in numerical_parts(piece.weight) if isinstance(part, Pending))
    return not piece.parameters and any(len(part.cell) >= len(piece.variables) > 1 for part in normalisers)


def integrated_out(piece: Piece, facts: Facts) -> list[Piece]:
    """A piece without a point, with as many of its variables integrated out as closed forms allow."""
    try:
        with allowance(FOR_CLOSED_FORM):
            return _integrated_out(piece, _Run(facts, patient=False), len(piece.variables) + 4)
    except Exhausted:
        return [piece]


def _integrated_out(piece: Piece, run: "_Run", depth: int) -> list[Piece]:
    parts = _smoothed_if_few(piece, run.facts) if depth else None
    if parts is None:
        return [piece]
    done = []
    for part in parts:
        step = next(run.steps(part._replace(point=(_ONE,)), part.variables[::-1]), None)
        if step is None or any(p.weight in INFINITE for p in step):
            done.append(_without_constant_blocks(part, run))
        else:
            found = [
                q
                for p in step
                for q in _integrated_out(Piece(*p[:2], times(p.weight, *p.point)), run, depth - 1)
            ]
            # A difference of closed forms that is still to be integrated may cancel beyond what
            # floats can follow.
            delicate = any(
                q.variables and any(f.is_Add and f.has(sp.Function) for f in sp.Mul.make_args(q.weight))
                for q in found
            )
            done += [_without_constant_blocks(part, run)] if delicate else found
    return done


def _without_constant_blocks(piece: Piece, run: "_Run") -> Piece:
    """The piece with each group of variables that no other symbol touches replaced by its numerical
    integral.
    """
    weights = factors_of(piece.weight)
    for block in blocks_of(piece.variables, [*weights, *(c.expr for c in piece.where)]):
        own = Piece(
            tuple(v for v in piece.variables if v in block),
            tuple(c for c in piece.where if c.involves(*block)),
            times(*(w for w in weights if not w.free_symbols.isdisjoint(block))),
            (_ONE,),
        )
        if not own.parameters and is_finite(value := sp.Add(*(c.value for c in run.iterated(own)))):
            weights = [*(w for w in weights if w.free_symbols.isdisjoint(block)), value]
            piece = Piece(
                tuple(v for v in piece.variables if v not in block),
                tuple(c for c in piece.where if c not in own.where),
                times(*weights),
            )
    return piece


def by_values(piece: Piece, facts: Facts) -> list[Piece] | None:
    """One piece for each value of a discrete variable, where that is less work than splitting into cases.

    That is so where a variable has about as many values as the formulas have branches on it, as a die has
    in |k − 3|. It is also so for a variable with two values that one constraint ties to several others.
    """
    discrete = [x for x in piece.variables if isinstance(x, Discrete)]
    for x in discrete:
        nodes = nodes_in(piece.expressions, BRANCHING + ROUNDING, {x})
        tied = any(c.involves(x) and len(c.expr.free_symbols.intersection(discrete)) > 2 for c in piece.where)
        most = 12 + 2 * len(nodes) if nodes else int(tied)
        if most and (values := few_values(piece, x, facts, most)) is not None:
            return listed(piece, x, values, facts)
    return None


def _smoothed_if_few(piece: Piece, facts: Facts, **parts: bool) -> list[Piece] | None:
    if len(nodes_in(piece.expressions, BRANCHING, set(piece.variables))) > MOST_BRANCHES // 2:
        return None
    found = list(islice(smoothed(piece, facts, **parts), MOST_BRANCHES + 1))
    return found if len(found) <= MOST_BRANCHES else None


def _is_sampled_whole(piece: Piece) -> bool:
    """Whether a black box meets a kink on the line. On one side alone it might be 0 wherever it is called."""
    x, *others = piece.variables
    boxes = (box for expr in (piece.weight, *piece.point) for box in sp.Mul.make_args(expr))
    is_plain = not others and isinstance(x, Continuous) and not piece.parameters
    return is_plain and piece.weight.has(sp.Abs) and any(isinstance(b, Opaque) and b.has(x) for b in boxes)


def _absolutely(piece: Piece, cases: list[Case], run: "_Run") -> list[Case]:
    """An iterated integral in which signs cancelled is the integral only where |f| is integrable.

    Since |f| ≤ 1 + f², a finite ∫ (1 + f²) settles it. Elsewhere f⁺ and f⁻ are integrated apart.
    """
    (f,), facts = piece.point, run.facts
    bound = _Run(facts, patient=False).iterated(piece._replace(point=(1 + f**2,)))
    doubtful = disjoint([case.where for case in bound if is_finite(case.value) is False], facts)
    if not any(case.value.has(Pending) for case in cases):
        for value, where in bound:
            require_convergence(value, facts.given(*where))
    if not doubtful:
        return cases
    result = [Case(case.value, where) for case in cases for where in without([case.where], doubtful, facts)]
    for where, whole, side in product(doubtful, _coins_listed(piece, facts), (1, -1)):
        size = side * whole.point[0]
        part = whole.within(*where, positive(size))._replace(point=(size,))
        result += [Case(side * value, w) for value, w in run.iterated(part)]
    return result


def _coins_listed(piece: Piece, facts: Facts, most: int = 12) -> list[Piece]:
    """The piece in at most so many parts, by the values of the small discrete variables of its point."""
    for x in piece.variables:
        if x in piece.point[0].free_symbols and (values := few_values(piece, x, facts, most - 1)):
            parts = listed(piece, x, values, facts)
            return [p for part in parts for p in _coins_listed(part, facts, most // len(values))]
    return [piece]


class _Run:
    """One iterated integration. `cancelled` records that an inner integrand may have changed sign."""

    def __init__(self, facts: Facts, patient: bool) -> None:
        self.facts, self.patient, self.cancelled = facts, patient, False

    def iterated(self, piece: Piece, depth: int = 0) -> list[Case]:
        if not piece.variables:
            return constant(piece, self.facts)
        if depth > 60 + len(piece.variables):
            return self._left(piece)
        if (cases := by_values(piece, self.facts)) is not None:
            return self._all(cases, depth)
        parts = None if _is_sampled_whole(piece) else _smoothed_if_few(piece, self.facts)
        if parts is None:
            return self._left(piece)
        return [case for part in parts for case in self._smooth(part, depth)]

    def _left(self, piece: Piece) -> list[Case]:
        return numerically(piece, self.facts, patient=self.patient)

    def _all(self, pieces: Iterable[Piece], depth: int) -> list[Case]:
        return [case for piece in pieces for case in self.iterated(piece, depth + 1)]

    def _smooth(self, piece: Piece, depth: int) -> list[Case]:
        (f,) = piece.point
        if not piece.variables or f == 0:
            return constant(piece, self.facts)
        if piece.weight in INFINITE or f in INFINITE:
            return infinite(piece, self.facts)
        if len(piece.variables) > 1 and (cases := self._factorised(piece, depth)) is not None:
            return cases
        # Variables that the factor does not mention go first: no signs cancel along them.
        # Then the leaves of a hierarchy: integrating out its root would tie them all together.
        links = factors_of(piece.weight) if len(piece.variables) > 3 else []
        ties = neighbours(piece.variables, links)
        order = sorted(piece.variables, key=lambda v: (v in f.free_symbols, ties[v]))
        if piece.weight.has(sp.exp):  # a Gaussian integral is elementary on the whole line, and not on part
            order.sort(key=lambda v: any(c.involves(v) for c in piece.where) or not isinstance(v, Continuous))
        attempts = []
        for step in islice(self.steps(piece, order), 3 if len(order) <= 3 and depth < 2 else 1):
            attempts.append(self._all(step, depth))
            if not any(case.value.has(Pending) for case in attempts[-1]):
                return attempts[-1]
        if attempts and (depth or self._is_sound(attempts[0], piece)):
            return attempts[0]
        most = MOST_TERMS if len(order) == 1 and not (piece.weight.has(Numerical) or f.has(Numerical)) else 12
        for x in order:
            if (values := few_values(piece, x, self.facts, most)) is not None:
                return self._all(listed(piece, x, values, self.facts), depth)
        return self._left(piece)

    def _is_sound(self, cases: list[Case], piece: Piece) -> bool:
        """Whether a partial closed form has left an integrand that quadrature can be trusted on.

        Its terms may cancel beyond what floats can follow, which looks like a failure or a divergence.
        So a divergence stands only if the integral as it was given does not come out finite.
        """
        try:
            if all(is_finite(case.value) is not False for case in cases if case.value.has(Pending)):
                return True
        except UndecidedError:
            return False
        try:
            return len(piece.variables) > 3 or not all(is_finite(case.value) for case in self._left(piece))
        except UndecidedError:
            return True

    def _factorised(self, piece: Piece, depth: int) -> list[Case] | None:
        """The integral as a sum of products over independent blocks of variables, if it is one."""
        (f,), own = piece.point, set(piece.variables)
        weights = factors_of(piece.weight)
        links = [*(c.expr for c in piece.where), *weights]
        if len(blocks_of(piece.variables, links)) == 1:
            return None
        factors = factors_of(f)
        blocks = blocks_of(piece.variables, links + factors)
        if len(blocks) == 1:
            terms = terms_in(f, *own) if _is_cheap_to_expand(f) else {}
            if len(terms) < 2 or any(
                len(blocks_of(piece.variables, links + factors_of(t))) == 1 for t in terms
            ):
                return None
            cases = self._all((piece._replace(point=(t * c,)) for t, c in terms.items()), depth)
            # Terms that diverge may cancel, so linearity is used only when none does.
            return None if any(is_finite(case.value) is False for case in cases) else cases

        def part(block: Set[sp.Basic]) -> Piece:
            def mine(expr: sp.Expr) -> bool:
                return not expr.free_symbols.isdisjoint(block) if block else expr.free_symbols.isdisjoint(own)

            where = tuple(c for c in piece.where if mine(c.expr) or not c.involves(*own))
            variables = tuple(v for v in piece.variables if v in block)
            return Piece(variables, where, sp.Mul(*filter(mine, weights)), (sp.Mul(*filter(mine, factors)),))

        so_far = constant(part(set()), self.facts)
        for block in blocks:
            cases = safe_to_add(self.iterated(part(block), depth + 1), self.facts)
            finite = {is_finite(case.value) for case in cases}
            if finite - {True} and not self._one_signed(piece):
                if False in finite:
                    return None
                self.cancelled = True  # another block may come to 0, which would hide a divergence
            so_far = [
                Case(_times(a.value, b.value), where)
                for a in _gathered(so_far)
                for b in _gathered(cases)
                if (where := narrowed(a.where + b.where, self.facts)) is not None
            ]
        return so_far

    def _one_signed(self, piece: Piece) -> bool:
        return self.facts.given(*piece.where).is_nonnegative(piece.point[0])

    def steps(self, piece: Piece, order: Sequence[Variable]) -> Iterator[list[Piece]]:
        """For each variable in turn that has a closed form, the pieces left when it is integrated out."""
        (f,) = piece.point
        free = [v for v in order if isinstance(v, Continuous) and not any(c.involves(v) for c in piece.where)]
        if len(free) > 2 and len(free) == len(piece.variables):
            value = closed_form.gaussian_integral(piece.weight * f, free, self.facts.given(*piece.where))
            if value is not None:
                yield [Piece((), piece.where, value, (_ONE,))]
        hopeless = numerical_symbols(piece.weight, f)
        candidates = [v for v in order if v not in hopeless or isinstance(v, Counted)]
        for x, found in sliceable(piece, self.facts, candidates):
            ends = [end.value for part in found for end in part[1:]]
            if any(node.has(Continuous) for node in nodes_in(ends, ROUNDING, set(piece.variables))):
                continue  # a sum up to ⌊t⌋ only brings another discrete variable in its place
            parts = []
            for part in found:
                if (done := self._along(piece, x, part)) is None:
                    break
                parts += done
            else:
                yield parts

    def _along(self, piece: Piece, x: Variable, part: Slice) -> list[Piece] | None:
        (f,), facts = piece.point, self.facts.given(*part.where)
        low, high = part.low.value, part.high.value
        rest = tuple(v for v in piece.variables if v != x)
        within = facts.given(*between(low, x, high, strict=isinstance(x, Continuous)))
        outside, inside = constant_apart(piece.weight, [x], within)
        f_outside, f_inside = apart(f, x)
        integrand = times(inside, f_inside)
        if isinstance(x, Counted) or (isinstance(x, Discrete) and low == high):
            cases = _counted(integrand, x, part, facts)
        else:
            cases = closed_form.closed_form(integrand, Axis(x, low, high), facts)
        # A long sum is a worse integrand for the remaining variables than the one that it came from.
        if cases is None or (rest and any(_is_unwieldy(case.value) for case in cases)):
            return None
        if isinstance(x, Discrete) and any(_has_false_pole(case.value, rest, facts) for case in cases):
            return None
        signs = within.signs(f_inside)
        self.cancelled |= bool(rest) and {1, -1} <= signs
        parts = []
        for value, where in cases:
            if value.has(sp.exp) and not value.free_symbols.isdisjoint(rest):
                # Completing a square leaves large terms that cancel; quadrature must not meet them.
                value = tidy(value, facts.given(*where))
            if value in INFINITE:
                weight, factor = as_infinite(value, outside, f_outside)
            elif f_inside == 1:
                weight, factor = times(outside, value), f_outside
            else:
                weight, factor = outside, f_outside * value
            parts.append(Piece(rest, part.where + where, weight, (factor,)))
        return parts


def _has_false_pole(value: sp.Expr, variables: Sequence[Variable], facts: Facts) -> bool:
    """Whether a sum's closed form divides by 0 inside the range of a variable that is still to come.

    The pole of (1 − tⁿ)/(1 − t) cancels, but term by term or in floats it would pass for a divergence.
    """
    diffuse = [v for v in variables if isinstance(v, Continuous)]
    return any(
        {1, -1} <= facts.signs(node.base)
        for node in (value.atoms(sp.Pow) if diffuse else ())
        if node.exp.is_Integer and node.exp < 0 and node.base.is_Add and node.base.has(*diffuse)
    )


def _is_unwieldy(value: sp.Expr) -> bool:
    long_sum = any(factor.is_Add and len(factor.args) > _LONGEST_SUM for factor in sp.Mul.make_args(value))
    return long_sum or next(islice(sp.preorder_traversal(value), _MOST_NODES, None), None) is not None


def _counted(integrand: sp.Expr, x: Variable, part: Slice, facts: Facts) -> list[Case] | None:
    """The sum of a smooth integrand over every point of an interval: one term, or infinitely many."""
    low, high = part.low.value, part.high.value
    if low == high:
        return [Case(substitute(integrand, {x: low}))]
    signs = facts.given(*between(low, x, high, strict=True)).signs(integrand) - {0}
    if len(signs) != 1 or integrand.has(Numerical):
        return None
    if low.is_infinite or high.is_infinite:
        return [Case(min(signs) * sp.oo)]
    options = [(min(signs) * sp.oo, nonzero(high - low)), (substitute(integrand, {x: low}), zero(high - low))]
    return [Case(value, where) for value, c in options if (where := narrowed([c], facts)) is not None]


def _is_cheap_to_expand(f: sp.Expr) -> bool:
    size = 1
    for factor in sp.Mul.make_args(f):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Integer and exponent > 0:
            size *= sp.binomial(len(base.args) + exponent - 1, exponent)
    return bool(size <= 6000)


def _gathered(cases: list[Case]) -> list[Case]:
    """The cases with those that apply in the same place added up."""
    values: dict[Conjunction, list[sp.Expr]] = {}
    for value, where in cases:
        values.setdefault(where, []).append(value)
    diverging = {where: [v for v in terms if v in INFINITE] for where, terms in values.items()}
    return [
        Case(both, where) for where in values if (both := sp.Add(*(diverging[where] or values[where]))) != 0
    ]


def _times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The product of two integrals of positive functions, either of which may diverge."""
    return sp.oo if {sp.oo, -sp.oo} & {a, b} else a * b
