"""The joint law of the sums Σⱼ g(Xⱼ) over one segment.

A family that is closed under convolution adds its parameters. Terms with few values are known from how
often each occurs. For normal terms, Σ Xⱼ and Σ (Xⱼ − X̄)² are independent (Cochran).
"""

from collections.abc import Callable, Sequence
from math import comb, factorial
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.core import MOST_COORDINATES, Rules
from bayesmeasure.domains import points
from bayesmeasure.measures import families
from bayesmeasure.measures.operations import images, multiplied
from bayesmeasure.measures.terms import Form, Law, Member, Pieces, Power, canonical_pieces, recognised
from bayesmeasure.regions import Facts, Piece, Unsolved, between, nonnegative, positive, slices
from bayesmeasure.samples.summary import INDEX, Segment, Statistic
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Prod,
    Ranked,
    Smallest,
    Total,
    build,
    by_extremes,
    fold,
    plus,
    power,
    substitute,
    times,
)

#: Terms with at most this many values are counted. Each count is one more sum to carry out.
_MOST_VALUES = 6
#: The density of a sum of at most this many uniform terms is written out, one polynomial for each.
_MOST_UNIFORM = 200
#: A random length is taken value by value if it is at most this.
_MOST_LENGTHS = 30


class Block(NamedTuple):
    """A measure, symbols for its coordinates, and a segment's statistics as formulas in those."""

    form: Form
    symbols: Sequence[sp.Symbol]
    values: dict[sp.Symbol, sp.Expr]


#: block_of(segment) is the joint law of its statistics, or None.
block_of = Rules[Block | None]()


def member(family: Any, **params: Any) -> Form:
    """A member of a family, for parameters that are known to be valid."""
    return Member(Law(family, {k: v if isinstance(v, tuple) else fold(sp.S(v)) for k, v in params.items()}))


def law_of_terms(segment: Segment, *terms: sp.Expr) -> Form:
    """The joint law of some terms at one index."""
    if terms == segment.entries:
        return segment.row
    return recognised(images.law(segment.row, segment.entries, terms))


def _one(form: Form, symbol: sp.Symbol, scale: Any = 1, shift: Any = 0) -> Block:
    t = sp.Dummy("s", real=True)
    return Block(form, [t], {symbol: scale * t + shift})


@block_of.rule(0)
def of_one_entry(segment: Segment) -> Block | None:
    return Block(segment.row, segment.entries, {}) if segment.is_single else None


@block_of.rule(5)
def of_no_entries(segment: Segment) -> Block | None:
    if not segment.design.is_same(segment.length, 0):
        return None
    return Block(multiplied([]), [], {x: sp.S(int(s.kind is Prod)) for s, x in segment.statistics.items()})


def _gamma(shape: sp.Expr, rate: sp.Expr) -> Form:
    return member(families.Gamma, shape=shape, rate=rate)


def convolved(law: Law, add: Callable[[Any], sp.Expr]) -> Form | None:
    """The law of a sum of members of a family, where `add` sums a parameter over the terms."""
    p, family = law.params, law.family
    match family.__name__:
        case "Normal":
            return member(family, mean=add(p["mean"]), sd=power(add(p["sd"] ** 2), sp.S.Half))
        case "Cauchy":
            return member(family, loc=add(p["loc"]), scale=add(p["scale"]))
        case "Poisson" | "ChiSquared" | "NoncentralChiSquared":
            return member(family, **{name: add(value) for name, value in p.items()})
        case "Gamma" | "Exponential":
            return _gamma(add(p.get("shape", 1)), p["rate"])
        case "Bernoulli" | "Binomial":
            return member(families.Binomial, n=add(p.get("n", 1)), p=p["p"])
        case "NegativeBinomial":
            return member(family, r=add(p["r"]), p=p["p"])
        case "InverseGaussian" if not p["mean"].has(INDEX):
            return member(family, mean=add(p["mean"]), shape=add(1) ** 2 * p["shape"])
    return None


def _sum_of_members(segment: Segment, term: sp.Expr) -> Form | None:
    if (law := law_of_terms(segment, term).law) is None:
        return None
    if law.family is families.Geometric:  # it is found again, less its lower end
        return None
    found = convolved(law, lambda value: segment.summed(sp.S(value)))
    return None if found is None or any(v.has(INDEX) for v in found.law.params.values()) else found  # type: ignore[union-attr]


def ends_of(piece: Piece, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """The ends of a piece that is one interval of the line."""
    if len(piece.variables) != 1 or piece.point != piece.variables:
        return None
    try:
        found = slices(piece.where, piece.variables[0], facts)
    except Unsolved:
        return None
    return (found[0].low.value, found[0].high.value) if len(found) == 1 else None


def _lower_end(segment: Segment, term: sp.Expr) -> sp.Expr | None:
    pieces = canonical_pieces(law := law_of_terms(segment, term))
    ends = ends_of(pieces[0], law.facts) if len(pieces) == 1 else None
    return ends[0] if ends and ends[0] is not -sp.oo else None


def _sum_in_a_family(segment: Segment, term: sp.Expr, symbol: sp.Symbol) -> Block | None:
    """The sum of terms that are members of a family, perhaps after a reflection and a shift."""
    law = law_of_terms(segment, term).law
    name = law and law.family.__name__
    if name not in ("Poisson", "Bernoulli", "Binomial") and not segment.design.at_most(1, segment.length):
        return of_no_entries(segment)
    if law and name == "Laplace" and segment.is_iid:  # the difference of two exponential variables
        half, (u, v) = (
            _gamma(segment.length, 1 / law.params["scale"]),
            sp.symbols("u v", cls=sp.Dummy, real=True),
        )
        return Block(multiplied([half, half]), [u, v], {symbol: segment.length * law.params["loc"] + u - v})
    if law and name == "Geometric" and not law.params["p"].has(INDEX):
        failures = member(families.NegativeBinomial, r=segment.length, p=law.params["p"])
        return _one(failures, symbol, shift=segment.length)
    for sign in (1, -1):
        if (found := _sum_of_members(segment, sign * term)) is not None:
            return _one(found, symbol, sign)
        end = _lower_end(segment, sign * term)
        if end and (found := _sum_of_members(segment, sign * term - end)) is not None:
            return _one(found, symbol, sign, sign * segment.summed(end))
    return None


def _only(segment: Segment, kind: type) -> tuple[sp.Expr, sp.Symbol] | None:
    """The term and the symbol of a segment's only statistic, if it is of this kind."""
    (statistic, symbol), *others = segment.statistics.items()
    return (statistic.term, symbol) if not others and statistic.kind is kind else None


@block_of.rule(10)
def of_an_indicator(segment: Segment) -> Block | None:
    """The number of independent events that occur is binomial."""
    if (only := _only(segment, Total)) is None or not segment.is_iid:
        return None
    term, symbol = only
    if not isinstance(term, sp.Piecewise) or len(term.args) != 2:
        return None
    (yes, event), (no, _) = term.args
    if not (yes.free_symbols | no.free_symbols).isdisjoint(segment.entries):
        return None
    chance = segment.mean(sp.Piecewise((1, event), (0, True)))
    return _one(member(families.Binomial, n=segment.length, p=chance), symbol, yes - no, no * segment.length)


@block_of.rule(20)
def of_normal_terms(segment: Segment) -> Block | None:
    """Σ Xⱼ² is Σ (Xⱼ − X̄)² + (Σ Xⱼ)²/m."""
    (x, *others), m, law = segment.entries, segment.length, segment.row.law
    linear, square = Statistic(Total, x), Statistic(Total, x**2)
    if others or not law or law.family is not families.Normal or not segment.is_iid:
        return None
    if square not in segment.statistics or not segment.statistics.keys() <= {linear, square}:
        return None
    mean, sd = law.params["mean"], law.params["sd"]
    if mean == 0 and linear not in segment.statistics:
        return None
    if not segment.design.at_most(1, m):
        return of_no_entries(segment)
    s, q = sp.Dummy("s", real=True), sp.Dummy("q", real=True)
    whole = member(families.Normal, mean=m * mean, sd=sd * power(m, sp.S.Half))
    values = {segment.statistics[square]: s**2 / m} | {segment.statistics.get(linear, s): s}
    if not segment.design.at_most(2, m):
        return Block(whole, [s], values)
    values[segment.statistics[square]] += q
    return Block(multiplied([whole, _gamma((m - 1) / 2, 1 / (2 * sd**2))]), [s, q], values)


@block_of.rule(30)
def by_convolution(segment: Segment) -> Block | None:
    only = _only(segment, Total)
    return None if only is None else _sum_in_a_family(segment, *only)


@block_of.rule(30)
def by_logarithms(segment: Segment) -> Block | None:
    """A product of positive terms is the exponential of a sum."""
    if (only := _only(segment, Prod)) is None:
        return None
    term, symbol = only
    if segment.mean(sp.Piecewise((1, term <= 0), (0, True))) != 0:
        return None
    found = _sum_in_a_family(segment, sp.log(term), symbol)
    return found and found._replace(
        values={symbol: sp.exp(found.values[symbol]) if found.symbols else sp.S.One}
    )


@block_of.rule(35)
def of_one_linear_form(segment: Segment) -> Block | None:
    """Linear forms in normal entries, such as Σ Xⱼ and Σ j·Xⱼ, are jointly normal."""
    rows = [segment.design.plates[base].power.factor.law for base in segment.bases]
    terms = [s.term for s in segment.statistics if s.kind is Total and s.term.is_polynomial(*segment.entries)]
    if len(terms) < max(2, len(segment.statistics)) or not all(
        r and r.family is families.Normal for r in rows
    ):
        return None
    if any(sp.total_degree(term, *segment.entries) != 1 for term in terms):
        return None
    if not segment.design.at_most(1, segment.length):
        return of_no_entries(segment)
    if not all(segment.design.at_most(least, segment.length) for least in range(2, len(terms) + 1)):
        return None
    means = [segment.mean(term) for term in terms]
    centred = [term - mean for term, mean in zip(terms, means, strict=True)]
    cov = tuple(tuple(segment.summed(segment.mean(a * b)) for a in centred) for b in centred)
    form = member(families.MultivariateNormal, mean=tuple(map(segment.summed, means)), cov=cov)
    return Block(form, segment.symbols, {})


@block_of.rule(40)
def of_waits_beyond_the_first(segment: Segment) -> Block | None:
    """Exponential terms have no memory, so their sum is m times the least, plus m − 1 fresh terms."""
    (x, *others), m = segment.entries, segment.length
    least, whole = Statistic(Ranked, x, sp.S.One), Statistic(Total, x)
    if others or not segment.is_iid or segment.statistics.keys() != {least, whole}:
        return None
    start = _lower_end(segment, x)
    if (
        start is None
        or not (law := law_of_terms(segment, x - start).law)
        or law.family is not families.Exponential
    ):
        return None
    u, v, rate = sp.Dummy("u", real=True), sp.Dummy("v", real=True), law.params["rate"]
    is_more = segment.design.at_most(2, m)
    form = multiplied([member(families.Exponential, rate=m * rate), *[_gamma(m - 1, rate)] * is_more])
    values = {
        segment.statistics[least]: start + u,
        segment.statistics[whole]: m * (start + u) + v * int(is_more),
    }
    return Block(form, [u, v][: 1 + is_more], values)


@block_of.rule(40)
def of_uniform_terms(segment: Segment) -> Block | None:
    """The sum of m uniform terms has the density Σₖ (−1)ᵏ C(m, k) (x − k)₊^(m−1) / (m − 1)!."""
    only, m = _only(segment, Total), segment.length
    if only is None or not segment.is_iid or not m.is_Integer or m > _MOST_UNIFORM:
        return None
    if not (law := law_of_terms(segment, only[0]).law) or law.family is not families.Uniform:
        return None
    x, pieces = Continuous("x"), []
    density = sp.Poly(0, x)
    for k in range(m):
        density += sp.Poly(x - k, x) ** int(m - 1) * sp.Rational((-1) ** k * comb(m, k), factorial(m - 1))
        pieces.append(Piece((x,), (nonnegative(x - k), positive(k + 1 - x)), density.as_expr(), (x,)))
    low, high = law.params["low"], law.params["high"]
    return _one(Pieces(pieces, 1, normalised=True), only[1], high - low, m * low)


@block_of.rule(55)
def length_by_length(segment: Segment) -> Block | None:
    """A random length with few values is taken one value at a time."""
    design, m = segment.design, segment.length
    if not m.has(*design.symbols) or not design.known.is_nonnegative(_MOST_LENGTHS - m):
        return None
    segment.length = sp.Integer(next(size for size in range(_MOST_LENGTHS + 1) if design.at_most(m, size)))
    return block_of(segment)


@block_of.rule(60)
def by_counts(segment: Segment) -> Block | None:
    """Each statistic is a function of how often each value occurs, and those counts are multinomial."""
    m, terms = segment.length, tuple(dict.fromkeys(s.term for s in segment.statistics))
    if not segment.is_iid:
        return None
    law = law_of_terms(segment, *terms)
    if (
        law.size is None
        or law.size > _MOST_VALUES
        or (m.is_Integer and law.size > 2 and m <= MOST_COORDINATES)
    ):
        return None
    table = law.table.positive()  # type: ignore[union-attr]
    rows, chances = [points.coordinates(key) for key in table.keys()], table.weights_list()  # noqa: SIM118
    symbols = [sp.Dummy("k", real=True) for _ in rows[1:]]
    counts, values = [m - sp.Add(*symbols), *symbols], {}
    for (kind, term, rank), symbol in segment.statistics.items():
        seen = [
            (points.plain(row[terms.index(term)]), count) for row, count in zip(rows, counts, strict=True)
        ]
        if kind is Total:
            values[symbol] = sp.expand(plus(*(value * count for value, count in seen)))
        elif kind is Prod:
            zeros = sp.Eq(sp.Add(*(count for value, count in seen if value == 0)), 0)
            values[symbol] = sp.Piecewise((times(*(power(*p) for p in seen if p[0] != 0)), zeros), (0, True))
        elif all(value.is_number for value, _ in seen):
            *first, last = sorted({value for value, _ in seen})
            reached = [(top, sp.Add(*(n for value, n in seen if value <= top)) >= rank) for top in first]
            values[symbol] = sp.Piecewise(*reached, (last, True))
        else:
            return None
    if len(rows) <= 2:
        form = multiplied([member(families.Binomial, n=m, p=p) for p in chances[1:]])
        return Block(form, symbols, values)
    ks = tuple(Discrete("k") for _ in symbols)
    each = list(zip(chances, [m - sp.Add(*ks), *ks], strict=True))
    weight = times(build(sp.factorial, m), *(power(p, k) / build(sp.factorial, k) for p, k in each))
    piece = Piece(ks, tuple(nonnegative(k) for _, k in each), weight, ks)
    return Block(Pieces([piece], len(ks), normalised=True), symbols, values)


@block_of.rule(70)
def beside_an_atom(segment: Segment) -> Block | None:
    """Terms that are c or else gamma or normal: a binomial number of them are not c."""
    if (only := _only(segment, Total)) is None or not segment.is_iid:
        return None
    law, m = law_of_terms(segment, only[0]), segment.length
    atoms, rest = sp.sift(law.pieces, lambda piece: not piece.variables and not piece.where, binary=True)
    if len(atoms) != 1 or len(rest) != 1:
        return None
    k, q, (c,) = Discrete("k"), atoms[0].weight, atoms[0].point
    other = recognised(Pieces([rest[0].times(1 / (1 - q))], 1, law.conditions, normalised=True)).law
    if not other or (total := convolved(other, lambda value: k * value)) is None:
        return None
    weight = build(sp.binomial, m, k) * power(1 - q, k) * power(q, m - k)
    (some,) = (Piece((k,), between(1, k, m), weight).then(piece) for piece in total.pieces)
    pieces = [Piece(weight=power(q, m), point=(m * c,)), some._replace(point=(some.point[0] + (m - k) * c,))]
    return _one(Pieces(pieces, 1, normalised=True), only[1])


@block_of.rule(100)
def entry_by_entry(segment: Segment) -> Block | None:
    """A segment whose length is a number can be written out."""
    m = segment.length
    if not m.is_Integer or m > MOST_COORDINATES or segment.design.is_written_out:
        return None
    rows = [[sp.Dummy("x", real=True) for _ in segment.entries] for _ in range(m)]
    values = {}
    for (kind, term, rank), symbol in segment.statistics.items():
        at_rows = (
            dict(zip(segment.entries, row, strict=True)) | {INDEX: segment.low + i}
            for i, row in enumerate(rows)
        )
        terms = [substitute(term, at) for at in at_rows]
        values[symbol] = (
            by_extremes(Smallest(rank, *terms))
            if kind is Ranked
            else (plus if kind is Total else times)(*terms)
        )
    is_iid = all(segment.design.plates[base].is_iid for base in segment.bases)
    form = (
        Power(segment.row, m) if is_iid else multiplied([segment.row_at(segment.low + i) for i in range(m)])
    )
    symbols = [x for row in rows for x in row]
    if form.size is None:
        return Block(form, symbols, values)
    return Block(images.law(form, symbols, list(values.values())), list(values), {})  # tables are convolved
