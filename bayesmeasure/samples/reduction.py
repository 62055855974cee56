"""A measure in few coordinates, and formulas on it with the same joint law as some formulas on a design.

Its coordinates are the scalar variables and the statistics of the segments. Where the segments themselves
are random, as when a sum may be empty, they are the values of the formulas' nodes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.measures import Measure, families
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.operations import images, multiplied
from bayesmeasure.measures.terms import Form, Pieces
from bayesmeasure.regions import INFINITE, Conjunction, Piece, defined, narrowed, terms_in
from bayesmeasure.samples import ranks  # noqa: F401  (it enters its rule)
from bayesmeasure.samples.design import Design, Irreducible, random_cases
from bayesmeasure.samples.summary import Segment, Summary
from bayesmeasure.samples.sums import Block, block_of, member
from bayesmeasure.symbolic import Continuous, Vector, outermost, plus, substitute, times


class Reduced(NamedTuple):
    form: Form
    symbols: Sequence[sp.Symbol]
    formulas: tuple[Any, ...]

    @property
    def chart(self) -> Chart:
        return Chart(Measure._of(self.form), self.symbols)


def collected(expr: Any, symbols: Sequence[sp.Symbol]) -> Any:
    """The formula with like terms collected wherever a symbol then cancels, as Σ Xⱼ does from a variance."""
    if not expr.args or len(used := expr.free_symbols.intersection(symbols)) < 2 or len(symbols) > 12:
        return expr
    if expr.is_Add and expr.is_polynomial(*used):
        terms = {term: c for term, raw in terms_in(expr, *used).items() if (c := sp.factor(raw)) != 0}
        if not used <= set().union(*(term.free_symbols for term in terms)):
            return plus(*(times(c, term) for term, c in terms.items()))
    return substitute(expr, {arg: new for arg in expr.args if (new := collected(arg, symbols)) != arg})


def _blocks(summary: Summary, formulas: Sequence[Any]) -> list[Block]:
    """The laws of the statistics on which the formulas depend, each after those on which it depends."""
    needed = set().union(*(formula.free_symbols for formula in formulas))
    blocks: list[Block] = []
    for segment in sorted(summary.segments, key=lambda segment: segment.is_single):
        if needed.isdisjoint(segment.symbols):
            continue
        segment.statistics = {s: x for s, x in segment.statistics.items() if x in needed}
        inner = set().union(*(statistic.term.free_symbols for statistic in segment.statistics))
        others = {x for other in summary.segments if not other.is_single for x in other.symbols}
        if not inner.isdisjoint(others) or (block := block_of(segment)) is None:
            raise _no_law(summary, segment)
        needed |= inner
        blocks.insert(0, block)
    return blocks


def _no_law(summary: Summary, segment: Segment) -> Irreducible:
    wanted = " and ".join(map(str, segment.meanings().values()))
    return Irreducible(
        f"No closed form is known for the {'joint ' * (len(segment.statistics) > 1)}law of {wanted}. "
        "Means and variances of sums need none. For anything else, use a number for the length."
    )


def _case(design: Design, exprs: Sequence[Any], whole: Sequence[Any]) -> tuple[list[Block], list[Any]]:
    """The blocks that the formulas need, and `whole` in their symbols."""
    summary = Summary(design, exprs)
    formulas = [collected(summary.rewritten(expr), summary.symbols) for expr in whole]
    blocks = _blocks(summary, formulas)
    return _in_shares(*_in_squares(blocks, _on(blocks, formulas)))


def _on(blocks: Sequence[Block], formulas: Sequence[Any]) -> list[Any]:
    values = {x: value for block in blocks for x, value in block.values.items()}
    symbols = [x for block in blocks for x in block.symbols]
    return [collected(substitute(formula, values), symbols) for formula in formulas]


def _divisors(formulas: Sequence[Any]) -> list[sp.Expr]:
    powers = (p for formula in formulas for p in formula.atoms(sp.Pow))
    return list(sp.ordered(p.base for p in powers if p.exp.is_negative and p.base.is_Add))


def _in_squares(blocks: list[Block], formulas: list[Any]) -> tuple[list[Block], list[Any]]:
    """A centred normal variable in a divisor, of which only the square matters, as that gamma variable."""
    found = []
    for block in blocks:
        law, x = block.form.law, sp.S(block.symbols[0] if block.symbols else 0)
        is_centred = law and law.family is families.Normal and law.params["mean"] == 0
        is_apart = is_centred and not any(x in other.form.parameters for other in blocks)
        if (
            is_apart
            and any(d.has(x) for d in _divisors(formulas))
            and all(f == f.xreplace({x: -x}) for f in formulas)
        ):
            q, rate = sp.Dummy("q", positive=True), 1 / (2 * law.params["sd"] ** 2)  # type: ignore[union-attr]
            block = Block(
                member(families.Gamma, shape=sp.S.Half, rate=rate), [y := sp.Dummy("q", real=True)], {}
            )
            formulas = [f.xreplace({x: sp.sqrt(q)}).xreplace({q: y}) for f in formulas]
        found.append(block)
    return found, formulas


def _in_shares(blocks: list[Block], formulas: list[Any]) -> tuple[list[Block], list[Any]]:
    """Gamma variables of one rate whose sum is divided by, as that sum and beta shares independent of it."""
    gammas = {
        block.symbols[0]: law.params
        for block in blocks
        if (law := block.form.law) and law.family in (families.Gamma, families.Exponential)
    }
    xs = max(([x for x in gammas if d.has(x)] for d in _divisors(formulas)), key=len, default=[])
    if len({gammas[x]["rate"] for x in xs}) != 1 or any(b.form.parameters.intersection(xs) for b in blocks):
        return blocks, formulas
    shapes, rest = [gammas[x].get("shape", sp.S.One) for x in xs], (whole := sp.Dummy("s", real=True))
    shares = [
        Block(member(families.Gamma, shape=sp.expand(sum(shapes)), rate=gammas[xs[0]]["rate"]), [whole], {})
    ]
    for i, x in enumerate(xs[:-1]):
        u, share = (
            sp.Dummy("u", real=True),
            member(families.Beta, a=shapes[i], b=sp.expand(sum(shapes[i + 1 :]))),
        )
        shares.append(Block(share, [u], {x: rest * u}))
        rest *= 1 - u
    shares[0].values[xs[-1]] = rest
    return [block for block in blocks if not set(block.symbols) & set(xs)] + shares, _on(shares, formulas)


def _chained(head: Block, where: Conjunction, blocks: list[Block], design: Design) -> list[Piece]:
    """The law of the scalar variables on a region, followed by each block given all before it."""
    pieces = []
    for piece in head.form.pieces:
        at_point = defined(where, dict(zip(head.symbols, piece.point, strict=True)))
        if (more := narrowed(at_point, design.facts.given(*piece.where))) is not None:
            pieces.append(piece.within(*more))
    symbols = list(head.symbols)
    for block in blocks:
        at_points = ((p, block.form.at(dict(zip(symbols, p.point, strict=True)))) for p in pieces)
        pieces = [piece.then(part.renamed()) for piece, form in at_points for part in form.pieces]
        symbols += block.symbols
    return pieces


def reduced(design: Design, exprs: Sequence[Any]) -> Reduced:
    """The reduction in the case at hand of the user's symbols, or `Open`."""
    if any(outermost(expr, Vector) for expr in exprs):
        raise Irreducible("This cannot be asked of a whole vector of open length. Ask about its statistics.")
    cases = random_cases(lambda narrower: _case(narrower, exprs, exprs), design)
    nodes = outermost(sp.Tuple(*exprs))
    if len(cases) > 1:
        cases = random_cases(lambda narrower: _case(narrower, exprs, nodes), design)
    parameters = set().union(*(b.form.parameters for _, (blocks, _) in cases for b in blocks))
    mentioned = sp.Tuple(
        *exprs, *(formula for _, (_, formulas) in cases for formula in formulas)
    ).free_symbols
    mentioned = mentioned.union(*(c.expr.free_symbols for where, _ in cases for c in where if len(cases) > 1))
    places = [i for i, x in enumerate(design.symbols) if x in parameters | mentioned]
    scalars = [design.symbols[i] for i in places]
    head = Block(images.marginal(design.head, places) if places else multiplied([]), scalars, {})
    if len(cases) == 1:
        ((_, (blocks, formulas)),) = cases
        symbols = [x for block in (head, *blocks) for x in block.symbols]
        if not symbols:  # a measure needs a coordinate
            return Reduced(
                Pieces([Piece(point=(sp.S.Zero,))], 1, design.conditions, design.inexact, True),
                [sp.Dummy()],
                tuple(formulas),
            )
        if parameters.isdisjoint(symbols):
            parts = [_unconditioned(b.form, design) for b in (head, *blocks) if b.symbols]
            return Reduced(
                multiplied(parts).marked(design.conditions, design.inexact), symbols, tuple(formulas)
            )
        pieces = _chained(head, (), blocks, design)
    else:
        pieces, values = [], {node: sp.Dummy("t", real=True) for node in nodes}
        for where, (blocks, formulas) in cases:
            own = [x for block in (head, *blocks) for x in block.symbols]
            for piece in _chained(head, where, blocks, design):
                at = dict(zip(own, piece.point, strict=True))
                pieces.append(piece._replace(point=tuple(substitute(e, at) for e in (*scalars, *formulas))))
        symbols, formulas = [*scalars, *values.values()], [substitute(expr, values) for expr in exprs]
    return Reduced(
        Pieces(pieces, len(symbols), design.conditions, design.inexact, True), symbols, tuple(formulas)
    )


def _unconditioned(form: Form, design: Design) -> Form:
    """A block without what it was told about the scalar variables."""
    return form.changed(conditions=tuple(c for c in form.conditions if not c.involves(*design.symbols)))


def has_density(form: Form) -> bool:
    """Whether a measure has a density, so that a polynomial other than 0 is almost never 0."""
    return all(
        set(piece.point) == set(piece.variables) and all(isinstance(x, Continuous) for x in piece.point)
        for piece in form.pieces
    )


def reduced_mean(design: Design, expr: sp.Expr) -> sp.Expr:
    """E[expr], by integrating over the reduction."""
    if expr in INFINITE or design.own.isdisjoint(expr.free_symbols):
        return expr
    found = reduced(design, [expr])
    (formula,) = found.formulas
    if _divisors([formula]) and formula.is_rational_function(*found.symbols) and has_density(found.form):
        # (x − y)⁴/(x² − 2xy + y²)² is 1, but in floats it is noise near x = y.
        formula = min(formula, sp.factor(formula), key=sp.count_ops)
    return found.chart.integrate(formula)
