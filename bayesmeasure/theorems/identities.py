"""An identity or inequality between formulas is a claim about all the admissible values of their symbols.

It is proved by exact manipulation, and refuted by one choice of values.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import sympy as sp

from bayesmeasure.calculus.algebra import substitute
from bayesmeasure.calculus.branches import ROUNDING
from bayesmeasure.calculus.constraints import Constraint, between, nonnegative, positive
from bayesmeasure.calculus.ends import known_range
from bayesmeasure.calculus.facts import Facts, facts_of, narrowed
from bayesmeasure.calculus.integral import integrate
from bayesmeasure.calculus.nodes import Continuous, Counted, Discrete, Numerical, Opaque, Variable
from bayesmeasure.calculus.pieces import Piece, defined, smoothed
from bayesmeasure.calculus.probing import TOLERANCE, Finding, agree, is_empty, is_nonnegative, weakest
from bayesmeasure.calculus.results import formula, total
from bayesmeasure.calculus.tidy import is_zero
from bayesmeasure.errors import UndecidedError
from bayesmeasure.measures.printing import text
from bayesmeasure.theorems.statements import Relation, verdict_of
from bayesmeasure.verdict import Verdict

#: Probes fall near 0, where arccos(cos x) is x and a polynomial in n may vanish. These go further out.
_DISTANCES = (4, 40, 4000)
#: The numbers of terms at which sums over symbolic data are written out.
_FEW_TERMS, _MOST_TERMS = (1, 2, 3, 4), 40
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


def probed_far_out(
    test: Callable[[Piece], Finding], region: Piece, along: Iterable[Variable], tested: sp.Expr
) -> Finding:
    """The finding of a test on a region. If it rests on probes, more are made far `along` some variables."""
    finding = test(region)
    if finding.status != "checked" or _is_unwieldy(tested):
        return finding
    for distance, variable, side in product(_DISTANCES, along, (1, -1)):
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


def _real_where(expr: sp.Expr) -> Iterator[Constraint]:
    """What makes the roots and logarithms in a formula without branches real."""
    for node in sorted(expr.atoms(sp.Pow, sp.log), key=sp.count_ops):
        if node.args[0].has(Variable) and (isinstance(node, sp.log) or not node.exp.is_integer):
            yield (positive if isinstance(node, sp.log) else nonnegative)(node.args[0])


def _pinned(piece: Piece) -> Piece:
    """The piece with its value for each counted variable that two bounds leave only one."""
    ranges = {v: known_range(v, facts_of(piece.where)) for v in piece.variables if isinstance(v, Counted)}
    values = {v: low for v, (low, high) in ranges.items() if low == high}
    return piece.at(values) if narrowed(defined(piece.where, values), facts_of()) is not None else piece


def agree_as_reals(
    piece: Piece, a: sp.Expr, b: sp.Expr, facts: Facts, inexact: bool, lenient: bool = False
) -> Finding:
    """Whether a and b are real in the same places and equal there, as log(x²) and 2·log(x) are not.

    If `lenient`, it is enough that they are real together somewhere, and equal wherever they are.
    """
    if a == b:
        return Finding("proved")
    # Findings on whether they are equal where both are real, and on whether one is real without the other.
    together, apart, overlap = [], [], False
    for part in smoothed(piece._replace(weight=sp.S.One, point=(*piece.point, a, b)), facts):
        *point, x, y = (part := _pinned(part)).point
        region = part._replace(point=tuple(point))
        shared = region.within(*_real_where(x), *_real_where(y))
        # Far out, a continuous formula magnifies the rounding of its floats, and quadrature is slow.
        along = [v for v in region.variables if (v.is_integer or not inexact) and not (x - y).has(Numerical)]
        finding = probed_far_out(partial(agree, a=x, b=y, facts=facts, inexact=inexact), shared, along, x - y)
        if finding.status == "refuted":
            return finding
        together.append(finding)
        overlap = overlap or (lenient and is_empty(shared, facts).status == "refuted")
        if not (overlap or x.has(Opaque) or y.has(Opaque)):  # an opaque function does not show its domain
            for first, second in ((x, y), (y, x)):
                real = region.within(*_real_where(first))
                apart += [is_empty(real.within(positive(-c.expr)), facts) for c in _real_where(second)]
    return weakest(together if overlap else together + apart)


def _with_few_terms(x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool) -> Verdict:
    """Formulas with sums or products over symbolic data x[i], written out for a few numbers of terms."""
    nodes = sp.Tuple(x, y).atoms(sp.Sum, sp.Product)
    ends = sp.Tuple(*(end for node in nodes for _, *limits in node.limits for end in limits))
    counts = sorted(ends.free_symbols & sp.Tuple(x, y).free_symbols, key=str)
    tried = 0
    for numbers in product(map(sp.Integer, _FEW_TERMS), repeat=len(counts)):
        values = dict(zip(counts, numbers, strict=True))
        known = narrowed([c.at(values) for c in facts.constraints], facts_of())
        if known is None or not all(sp.check_assumptions(value, against=s) for s, value in values.items()):
            continue
        if any(end.is_number and abs(end) > _MOST_TERMS for end in ends.subs(values)):
            raise UndecidedError(f"A sum over symbolic data is written out for up to {_MOST_TERMS} terms.")
        a, b = (side.subs(values).doit() for side in (x, y))
        verdict, tried = _at_all_values(a, relation, b, facts_of(known), inexact), tried + 1
        if not counts or verdict.status == "undecided":
            return verdict
        if verdict.status == "refuted":
            when = ", ".join(f"{text(s)} = {value}" for s, value in values.items())
            return replace(verdict, reason=f"With {when}: {verdict.reason}", witness=values | verdict.witness)
    if not tried:
        raise UndecidedError("No small number of terms is admissible.")
    return Verdict("checked", f"It holds for sums of up to {_FEW_TERMS[-1]} terms.", tolerance=TOLERANCE)


def compare_formulas(x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool) -> Verdict:
    """Whether the relation holds wherever the facts do. The witness is a dict of values for the symbols."""
    if x.as_dummy() == y.as_dummy():
        return Verdict("proved", "They are the same formula.")
    if any(node.has(sp.Indexed) for node in sp.Tuple(x, y).atoms(sp.Sum, sp.Product)):
        if is_zero(x - y, facts):
            return Verdict("proved", "Their difference is exactly 0.")
        return _with_few_terms(x, relation, y, facts, inexact)
    return _at_all_values(x, relation, y, facts, inexact)


def _at_all_values(x: sp.Expr, relation: Relation, y: sp.Expr, facts: Facts, inexact: bool) -> Verdict:
    found = set().union(*(e.free_symbols for e in (x, y, *(c.expr for c in facts.constraints))))
    # x[0] is one unknown, although SymPy also lists the x inside it.
    symbols = sorted((s for s in found if not any(s != o and s in o.free_symbols for o in found)), key=str)
    piece = _ranging(symbols, facts)
    a, b = (substitute(side, dict(zip(symbols, piece.variables, strict=True))) for side in (x, y))
    if relation == "≤":
        finding = is_nonnegative(piece, b - a, facts_of())
        verdict = verdict_of(finding, "The left side is at most the right", "The left side is larger")
    else:
        # A symbol that declares nothing is taken to lie where the formulas make sense.
        finding = agree_as_reals(
            piece, a, b, facts_of(), inexact, lenient=not all(s.is_real for s in symbols)
        )
        verdict = verdict_of(finding, "They agree wherever both are defined", "They differ")
    if finding.status != "refuted":
        return verdict
    witness = dict(zip(symbols, map(formula, finding.point), strict=True))
    place = ", ".join(f"{text(symbol)} = {text(value)}" for symbol, value in witness.items())
    return replace(verdict, reason=f"{verdict.reason.partition(' at ')[0]} at {place}.", witness=witness)
