"""∫ f dμ = ∫ Re f dμ + i ∫ Im f dμ, and ∫ g·exp(ih) dμ as the value at s = i of M(s) = ∫ g·exp(sh) dμ.

Where M is finite on an interval that ends at 0, it is analytic in the strip over that interval and continuous
up to the imaginary axis. So a formula for M that is analytic there too holds on the axis.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.analysis import Expander, Split, Unknown, approaching
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import is_finite, partition
from bayesmeasure.core import UndecidedError
from bayesmeasure.integration import integrate
from bayesmeasure.measures.operations.integrals import OF_FORMULAS, formula_cases
from bayesmeasure.measures.terms import Form, Listed, Pieces, at_point
from bayesmeasure.regions import (
    ALLOWED,
    INFINITE,
    Case,
    Conjunction,
    Facts,
    linear,
    narrowed,
    nonzero,
    polynomial,
    positive,
    terms_in,
    zero,
)
from bayesmeasure.symbolic import Numerical, apart, exp, substitute

TILT = sp.Dummy("s", real=True)
#: Functions without branches. The poles of Γ are real, so they do not meet the imaginary axis.
_SINGLE_VALUED = (sp.exp, sp.erf, sp.erfc, sp.erfi, sp.sinh, sp.cosh, sp.sin, sp.cos, sp.gamma)
#: Functions whose only cut is the negative axis of their last argument.
_CUT_ON_THE_LEFT = (sp.log, sp.besselk, sp.uppergamma, sp.expint)
_MOST_TERMS = 12


def real_and_imaginary(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The two parts as real formulas, if SymPy finds them. All symbols stand for real numbers."""
    real = {leaf: sp.Dummy(real=True) for leaf in expr.free_symbols if not leaf.is_real}
    real |= {node: sp.Dummy(real=True) for node in expr.atoms(Numerical)}
    # Roots and logarithms without i in them are required to be real.
    real |= {
        n: sp.Dummy(real=True) for n in expr.atoms(sp.Pow, sp.Function) if not (n.has(sp.I) or n.is_real)
    }
    parts = sp.Tuple(*expr.xreplace(real).as_real_imag())
    if parts.has(sp.re, sp.im, sp.arg, sp.I):
        return None
    return tuple(parts.xreplace({dummy: node for node, dummy in real.items()}))


@OF_FORMULAS.rule(12)
def by_continuation(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    if not expr.has(sp.I) or isinstance(form, Listed) or expr.has(Numerical):
        return None
    turns = (n for n in expr.atoms(sp.Pow) if n.base.is_number and n.base.has(sp.I) and n.exp.has(*symbols))
    expr = expr.xreplace({n: sp.exp(n.exp * (sp.log(abs(n.base)) + sp.I * sp.arg(n.base))) for n in turns})
    waves = [_as_wave(term, symbols) for term in terms_in(expr, *symbols)]
    if None in waves or len(waves) > _MOST_TERMS:
        return None
    cases = []
    for wave, c in zip(waves, terms_in(expr, *symbols).values(), strict=True):
        if (found := _fourier(form, symbols, *wave)) is None:  # type: ignore[misc]
            return None
        cases += [Case(c * value, where) for value, where in found]
    return [Case(_shortest(value, form.facts.given(*w)), w) for value, w in partition(cases, form.facts)]


@OF_FORMULAS.rule(14)
def by_two_parts(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    if not expr.has(sp.I):
        return None
    if (
        isinstance(form, Listed)
        and len(form.rows) <= _MOST_TERMS
        and not any(c.has_labels for c in form.rows.columns)
    ):
        atoms = ((p.weight, dict(zip(symbols, p.point, strict=True))) for p in form.pieces)
        return [Case(weight * substitute(expr, point)) for weight, point in atoms]
    if (parts := real_and_imaginary(expr)) is None:
        return None
    cases = []
    for unit, part in zip((1, sp.I), parts, strict=True):
        for value, where in partition(formula_cases(form, symbols, part), form.facts) if part != 0 else ():
            # A complex number has no infinite part.
            if parts[1] != 0 and is_finite(value) is False:
                cases.append(Case(sp.nan, where))
            else:
                cases.append(Case(unit * tidy(value, form.facts.given(*where)), where))
    return [Case(_shortest(value, form.facts.given(*w)), w) for value, w in partition(cases, form.facts)]


def _as_wave(term: sp.Expr, symbols: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(g, w, h) if the term is g·exp(iwh), where all three are real and w is constant."""
    amplitude, phase = sp.S.One, sp.S.Zero
    for factor in sp.Mul.make_args(term):
        if not factor.has(sp.I):
            amplitude *= factor
        elif isinstance(factor, sp.exp) and (parts := real_and_imaginary(factor.exp)):
            amplitude, phase = amplitude * exp(parts[0]), phase + parts[1]
        else:
            return None
    return amplitude, *apart(sp.factor_terms(phase), *symbols)


def _fourier(
    form: Form, symbols: Sequence[sp.Symbol], g: sp.Expr, w: sp.Expr, h: sp.Expr
) -> list[Case] | None:
    """∫ g·exp(iwh) dμ, if ∫ |g| dμ is finite and M has a formula that can be continued."""
    facts = form.facts
    if g == 1 and form.normalised:
        level = [Case(sp.S.One)]
    elif all(is_finite(value) for value, _ in formula_cases(form, symbols, abs(g))):
        level = [
            Case(tidy(v, facts.given(*c)), c) for v, c in partition(formula_cases(form, symbols, g), facts)
        ]
    else:
        return None
    if w == 0:
        return level
    found = near_zero(form, symbols, g, h)
    if found is None:
        return None
    is_whole = isinstance(form, Pieces) and all(at_point(h, symbols, p.point).is_integer for p in form.pieces)
    return _on_the_axis(found[0], w, found[1], level, facts, is_whole)


def near_zero(form: Form, symbols: Sequence[sp.Symbol], g: sp.Expr, h: sp.Expr) -> tuple[sp.Expr, int] | None:
    """A closed form of ∫ g·exp(sh) dμ in the symbol `TILT` for s, and the side of 0 on which it holds."""
    facts, tilted = form.facts, g * exp(TILT * h)
    try:
        if isinstance(
            form, Pieces
        ):  # SymPy's own integrator takes long to give up, and there is another route
            parts = ((piece, at_point(tilted, symbols, piece.point)) for piece in form.pieces)
            cases = [case for piece, f in parts for case in integrate(piece, f, facts, patient=False)]
        else:
            cases = formula_cases(form, symbols, tilted)
        cases = partition(cases, facts)
    except UndecidedError:
        return None
    for side in (-1, 1):
        for value, where in cases:
            if not value.has(Numerical, *INFINITE) and _holds_near_zero(where, side, facts):
                return tidy(value, facts.given(*where)), side
    return None


def _holds_near_zero(where: Conjunction, side: int, facts: Facts) -> bool:
    """Whether the constraints hold for all small s of this sign."""
    expander = Expander(facts, TILT, approaching(sp.S.Zero, side))
    try:
        return all(expander.side(expander.expand(c.expr)) in ALLOWED.get(c.relation, ()) for c in where)
    except (Split, Unknown):
        return False


def _on_the_axis(
    M: sp.Expr, w: sp.Expr, side: int, level: list[Case], facts: Facts, on_integers: bool
) -> list[Case] | None:
    """M(iw), where `level` is M(0). On the integers M has the period 2πi, so a 0/0 repeats."""
    known, gap = facts.given(positive(side * TILT)), None
    for node in sp.preorder_traversal(M):
        if (
            not node.has(TILT)
            or node.is_Symbol
            or node.is_Add
            or node.is_Mul
            or isinstance(node, _SINGLE_VALUED)
        ):
            continue
        if not (node.is_Pow or isinstance(node, _CUT_ON_THE_LEFT)):
            return None
        base = node.base if node.is_Pow else node.args[-1]
        if node.is_Pow and (
            not base.has(TILT) or (facts.is_integer(node.exp) and facts.is_nonnegative(node.exp))
        ):
            if base.has(TILT) or facts.is_positive(base):
                continue
            return None
        if (node.is_Pow and node.exp.has(TILT)) or (not node.is_Pow and sp.Tuple(*node.args[:-1]).has(TILT)):
            return None
        is_whole = node.is_Pow and node.exp.is_Integer
        if is_whole and on_integers and base in (exp(TILT) - 1, 1 - exp(TILT)):
            gap = 1 - sp.cos(w)
        elif not any(_stays_on_the_right(c * base, side, known) for c in ((1, -1) if is_whole else (1,))):
            if not (is_whole and _has_real_roots(base, facts)):
                return None
        elif (
            gap is None
            and substitute(base, {TILT: sp.S.Zero}) == 0
            and not (node.is_Pow and node.exp.is_positive)
        ):
            gap = w
    if gap is not None and (at_gap := narrowed([zero(gap)], facts)) is not None:
        rest = narrowed([nonzero(gap)], facts)
        special = [Case(value, at_gap + where) for value, where in level]
        return special if rest is None else [*special, Case(substitute(M, {TILT: sp.I * w}), rest)]
    return [Case(M.xreplace({TILT: sp.I * w}))]


def _stays_on_the_right(base: sp.Expr, side: int, facts: Facts) -> bool:
    """Whether the real part of a base is ≥ 0 in the strip, and the base is not 0 on the axis off s = 0."""
    constant, varying = apart(base, TILT)
    if varying.is_Pow and varying.exp.is_Rational and 0 < varying.exp < 1:
        return facts.is_positive(constant) and _stays_on_the_right(varying.base, side, facts)
    if (line := linear(base, TILT)) is not None:
        return facts.is_positive(line[1]) or (line[1] == 0 and facts.is_positive(side * line[0]))
    # A − Σ Bⱼ exp(kⱼs) with Bⱼ ≥ 0 is smallest on the real axis.
    waves = {term: c for term, c in terms_in(base, TILT).items() if term != 1}
    return facts.is_positive(substitute(base, {TILT: sp.S.Zero})) and all(
        isinstance(term, sp.exp) and linear(term.exp, TILT) and facts.is_nonnegative(-c)
        for term, c in waves.items()
    )


def _has_real_roots(base: sp.Expr, facts: Facts) -> bool:
    """Whether it is a quadratic with one root on each side of 0."""
    c = polynomial(base, TILT)
    return c is not None and max(c) == 2 and facts.is_positive(-c[2] * c.get(0, 0))


def _shortest(value: sp.Expr, facts: Facts) -> sp.Expr:
    """A complex closed form as a book writes it: with sines where it is real, and exp(iθ) where it is not."""
    if value in INFINITE or value.has(Numerical) or not value.has(sp.I) or sp.count_ops(value) > 60:
        return value
    value = _with_moduli(value)
    angles = {node.args[0] for node in value.atoms(sp.cos)} & {node.args[0] for node in value.atoms(sp.sin)}
    options = [value]
    if angles:
        options.append(
            sp.expand_mul(value.xreplace({sp.cos(a): sp.exp(sp.I * a) - sp.I * sp.sin(a) for a in angles}))
        )
    elif not any(node.base.has(sp.I) and not node.exp.is_Integer for node in value.atoms(sp.Pow)):
        parts = (
            real_and_imaginary(value)
            if all(isinstance(f, sp.exp) for f in value.atoms(sp.Function))
            else None
        )
        if parts and (not value.free_symbols or tidy(parts[1], facts) == 0):
            options.insert(0, tidy(parts[0], facts) + sp.I * tidy(parts[1], facts))
    return min(options, key=lambda option: (option.has(sp.I), sp.count_ops(option)))


def _with_moduli(product: sp.Expr) -> sp.Expr:
    """A product with each pair (a + ib)ᵖ (a − ib)ᵖ written as (a² + b²)ᵖ, for a > 0."""
    factors = list(sp.Mul.make_args(product))
    for factor in [f for f in factors if f.is_Pow and f.base.is_Add and not f.exp.has(sp.I)]:
        (a, rest), mirror = factor.base.as_independent(sp.I), factor.xreplace({sp.I: -sp.I})
        if {factor, mirror} <= set(factors) and rest != 0 and a.is_positive and not (rest / sp.I).has(sp.I):
            factors = [f for f in factors if f not in (factor, mirror)]
            factors.append((a**2 + (rest / sp.I) ** 2) ** factor.exp)
    return sp.Mul(*factors) if len(factors) < len(sp.Mul.make_args(product)) else product
