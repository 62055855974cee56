"""An identity or inequality between formulas is a claim about all the admissible values of their symbols.

It is proved by exact manipulation, and refuted by exact values at which both sides are real.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import sympy as sp

from bayesmeasure.answers import (
    Finding,
    Substitution,
    agree,
    decide,
    differ,
    for_all_data,
    is_empty,
    is_value,
    over_data,
    real_where,
    total,
    weakest,
)
from bayesmeasure.checking.conclusions import Relation, verdict_of
from bayesmeasure.checking.inequalities import at_most, difference
from bayesmeasure.checking.long_data import TwoValues
from bayesmeasure.checking.wording import place_of, two_numbers, value_at
from bayesmeasure.core import UndecidedError, Verdict
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities import exact_value
from bayesmeasure.regions import (
    ROUNDING,
    Constraint,
    Facts,
    Piece,
    between,
    defined,
    facts_of,
    known_range,
    narrowed,
    positive,
    smoothed,
)
from bayesmeasure.symbolic import Continuous, Counted, Discrete, Numerical, Opaque, Variable, substitute

#: Probes fall near 0, where arccos(cos x) is x and a polynomial in n may vanish. These go further out.
_DISTANCES = (4, 40, 4000)
#: Functions that are as cheap to evaluate far out as near 0.
_TAME = (sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.log, sp.Abs, sp.sign)
_DECLARED = {"positive": (1, ">"), "nonnegative": (1, ">="), "negative": (-1, ">"), "nonpositive": (-1, ">=")}


def worked_out(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula with its derivatives, definite integrals and sums done, the innermost first."""
    expr = expr.replace(lambda node: isinstance(node, sp.Derivative), lambda node: node.doit(deep=False))
    if expr.has(sp.Derivative):
        raise UndecidedError(f"The derivative in {expr} has no formula.")
    return expr.replace(
        lambda node: isinstance(node, sp.Integral | sp.Sum) and not node.has(sp.Indexed),
        lambda node: _value_of(node, facts),
    )


def _value_of(node: sp.Integral | sp.Sum, facts: Facts) -> sp.Expr:
    """An integral or sum by the library's rules, since those of SymPy may be wrong or never return."""
    value, is_sum = node.function, isinstance(node, sp.Sum)
    for variable, *ends in node.limits:
        if len(ends) != 2:
            raise UndecidedError(f"{node} has no limits, so it is fixed only up to a constant.")
        t, (low, high) = (Discrete if is_sum else Continuous)(str(variable)), ends
        f, cases = substitute(value, {variable: t}), []
        # With its limits the wrong way round, an integral or sum changes sign.
        for side, start, stop in ((1, low, high), (-1, high + int(is_sum), low - int(is_sum))):
            if start is not sp.oo and stop is not -sp.oo:
                cases += integrate(Piece((t,), between(start, t, stop)), side * f, facts)
        value = total(cases, facts)
    if value.has(sp.nan):
        raise UndecidedError(f"{node} does not converge absolutely.")
    return value


def _is_unwieldy(expr: sp.Expr) -> bool:
    """Whether the formula cannot be evaluated far out: it is a tower such as xˣˣ or (n!)!, or it rounds."""

    def exponents(expr: sp.Expr) -> list[sp.Expr]:
        nodes = expr.atoms(sp.Pow, sp.exp, sp.factorial, sp.gamma, sp.sinh, sp.cosh)
        return [node.args[-1] for node in nodes if node.args[-1].free_symbols]

    return expr.has(*ROUNDING) or any(map(exponents, exponents(expr)))


def _distances(expr: sp.Expr) -> tuple[int, ...]:
    """How far out to probe: also past the formula's own constants, unless it grows too fast for that."""
    scale = max((max(abs(c.p) // c.q, c.q // abs(c.p)) for c in expr.atoms(sp.Rational) if c), default=0)
    grows = any(node.exp.free_symbols for node in expr.atoms(sp.Pow, sp.exp)) or not all(
        isinstance(node, _TAME) for node in expr.atoms(sp.Function)
    )
    return _DISTANCES if grows or 4 * scale <= _DISTANCES[-1] else (*_DISTANCES, 4 * scale)


def probed_far_out(
    test: Callable[[Piece], Finding], region: Piece, along: Iterable[Variable], tested: sp.Expr
) -> Finding:
    """The finding of a test on a region. If it rests on probes, more are made far `along` some variables."""
    finding = test(region)
    if finding.status != "checked" or _is_unwieldy(tested):
        return finding
    for distance, variable, side in product(_distances(tested), along, (1, -1)):
        # Out there a formula may be too large to evaluate, which shows nothing.
        with suppress(UndecidedError, ArithmeticError):
            if (far := test(region.within(positive(side * variable - distance)))).status == "refuted":
                return far
    return finding


def _ranging(symbols: list[sp.Symbol], facts: Facts) -> Piece:
    """All the values that the symbols may take, under counting measure so that none is null."""
    variables = {s: (Discrete if s.is_integer else Counted)(str(s)) for s in symbols}
    declared = [
        Constraint(side * v, relation)  # type: ignore[arg-type]
        for s, v in variables.items()
        for name, (side, relation) in _DECLARED.items()
        if getattr(s, f"is_{name}")
    ]
    declared += [Constraint(v, "!=") for s, v in variables.items() if s.is_zero is False]
    for s, v in variables.items():
        if s.is_even is not None and s.is_integer:
            declared.append(Constraint((v - int(s.is_odd)) / 2, "integer"))
    taken = (c.at(variables) for c in facts.constraints)
    return Piece(tuple(variables.values()), (*declared, *taken), point=tuple(variables.values()))


def _pinned(piece: Piece) -> Piece:
    """The piece with its value for each counted variable that two bounds leave only one."""
    ranges = {v: known_range(v, facts_of(piece.where)) for v in piece.variables if isinstance(v, Counted)}
    values = {v: low for v, (low, high) in ranges.items() if low == high}
    return piece.at(values) if narrowed(defined(piece.where, values), facts_of()) is not None else piece


def agree_as_reals(
    piece: Piece, a: sp.Expr, b: sp.Expr, facts: Facts, inexact: bool, lenient: bool = False
) -> Finding:
    """Whether a and b are real in the same places and equal there, as log(x²) and 2·log(x) are not.

    If `lenient`, it is enough that they are equal wherever both are real, as long as that is somewhere.
    """
    if a == b:
        return Finding("proved")
    # Findings on whether they are equal where both are real, and on whether one is real without the other.
    together, apart, overlap = [], [], False
    piece = piece.within(*real_where(a), *real_where(b)) if lenient else piece
    for part in smoothed(piece._replace(weight=sp.S.One, point=(*piece.point, a, b)), facts):
        *point, x, y = (part := _pinned(part)).point
        if lenient and sp.Tuple(x, y).has(sp.nan, sp.zoo):
            continue
        region = part._replace(point=tuple(point))
        shared = region.within(*_real_where(x), *_real_where(y))
        # Far out, a continuous formula magnifies the rounding of its floats, and quadrature is slow.
        along = [v for v in region.variables if (v.is_integer or not inexact) and not (x - y).has(Numerical)]
        finding = probed_far_out(partial(agree, a=x, b=y, facts=facts, inexact=inexact), shared, along, x - y)
        if finding.status == "refuted":
            return finding
        together.append(finding)
        if lenient:
            overlap = overlap or is_empty(shared, facts).status != "proved"
        elif not (x.has(Opaque) or y.has(Opaque)):  # an opaque function does not show its domain
            for first, second in ((x, y), (y, x)):
                real = region.within(*_real_where(first))
                apart += [is_empty(real.within(positive(-c.expr)), facts) for c in _real_where(second)]
    return Finding("undecided") if lenient and not overlap else weakest(together + apart)


def _real_where(expr: sp.Expr) -> list[Constraint]:
    return [c for c in real_where(expr) if c.expr.has(Variable)]


def compare_formulas(x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool) -> Verdict:
    """Whether the relation holds wherever the facts do. The witness is a dict of values for the symbols."""
    if relation == "=" and x.as_dummy() == y.as_dummy():
        return Verdict("proved", "They are the same formula.")
    if not over_data([x, y, *(c.expr for c in facts.constraints)]):
        return _at_all_values(x, relation, y, facts, inexact)
    tight: list[tuple[float, Substitution]] = []

    def after(values: Substitution) -> Verdict:
        known = facts_of(narrowed(defined(facts.constraints, values), facts_of()) or ())
        counts = {key: value for key, value in values.items() if key.is_Symbol}
        # A proof for one number of data would prove nothing for the others.
        verdict = _at_all_values(
            substitute(x, values), relation, substitute(y, values), known, inexact, not counts
        )
        tight.extend(
            [(verdict.tightest.margin, counts | verdict.tightest)] if counts and verdict.tightest else []
        )
        return verdict

    verdict = for_all_data(after, [x, y], facts.constraints)
    if verdict.status == "checked":
        with suppress(UndecidedError):
            verdict = _on_long_data(x, relation, y, facts, inexact, verdict)
    if relation == "=" or verdict.status not in ("proved", "checked"):
        return verdict
    return replace(verdict, tightest=min(tight, key=lambda place: place[0])[1] if tight else None)


def _on_long_data(
    x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool, otherwise: Verdict
) -> Verdict:
    data = TwoValues([x, y, *(c.expr for c in facts.constraints)])
    if (where := narrowed(defined(facts.constraints, data.substitution), facts_of())) is None:
        return otherwise
    a, b = (substitute(side, data.substitution) for side in (x, y))
    if (verdict := _at_all_values(a, relation, b, facts_of(where), inexact, False)).status != "refuted":
        return otherwise
    witness, place = data.witness(verdict.witness)
    sides = two_numbers(value_at(a, verdict.witness), value_at(b, verdict.witness), inexact)
    return Verdict("refuted", f"It fails where {place}: the sides are {sides}.", witness)


def _at_all_values(
    x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool, prove: bool = True
) -> Verdict:
    found = set().union(*(e.free_symbols for e in (x, y, *(c.expr for c in facts.constraints))))
    # x[0] is one unknown, although SymPy also lists the x inside it.
    symbols = sorted((s for s in found if not any(s != o and s in o.free_symbols for o in found)), key=str)
    piece = _ranging(symbols, facts)
    a, b = (substitute(side, dict(zip(symbols, piece.variables, strict=True))) for side in (x, y))
    if relation == "≤":
        return at_most(piece, a, b, symbols, inexact, prove)
    finding = agree_as_reals(piece, a, b, facts_of(), inexact, lenient=True)
    verdict = verdict_of(finding, "They agree wherever both are defined", "They differ")
    if finding.status == "refuted":
        witness = dict(zip(symbols, map(exact_value, finding.point), strict=True))
    elif finding.status == "proved" or (witness := difference(piece, a, b, symbols, inexact)) is None:  # type: ignore[assignment]
        return verdict
    left, right = (value_at(side, witness) for side in (x, y))
    fails = is_value(left) and is_value(right) and differ(left, right, inexact)
    if not (fails and all(map(decide, defined(facts.constraints, witness)))):
        unshown = Verdict("undecided", "It seems to fail, but no exact values were found that show it.")
        return unshown if finding.status == "refuted" else verdict
    reason = f"They differ{place_of(witness)}: they are {two_numbers(left, right, inexact)}."
    return Verdict("refuted", reason, witness)
