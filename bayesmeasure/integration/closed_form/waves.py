"""Sines and cosines: ∫ f(x) cos(wx + φ) dx is the real part of e^(iφ) ∫ f(x) e^(iwx) dx."""

import sympy as sp

from bayesmeasure.integration.closed_form.beta import beta_function
from bayesmeasure.integration.closed_form.cases import Declined, is_infinite
from bayesmeasure.integration.closed_form.gamma import differentiated
from bayesmeasure.integration.closed_form.integral import Integral, Polynomial, completed_square, value_at
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import build, exp, fold, power, substitute

_ZERO = sp.S.Zero


@INTEGRALS.rule(190)
def hyperbolic(integral: Integral) -> sp.Expr | None:
    """sinh, cosh and tanh are written with exp, and tan as a quotient."""
    nodes = {
        node: node.rewrite(sp.exp, deep=False)
        if node.func != sp.tan
        else sp.sin(*node.args) / sp.cos(*node.args)
        for piece in (*integral.powers, *integral.exponent)
        for node in piece.atoms(sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.tan)
        if integral.x in node.free_symbols
    }
    return integral.of(substitute(integral.integrand, nodes)) if nodes else None


@INTEGRALS.rule(200)
def wallis(integral: Integral) -> sp.Expr | None:
    """∫ sinᵖx cos^q x dx = B((p + 1)/2, (q + 1)/2)/2 over a quarter turn."""
    sine, cosine = sp.sin(integral.x), sp.cos(integral.x)
    if integral.exponent or not integral.powers.keys() <= {sine, cosine}:
        return None
    a, b = (fold((integral.powers.get(base, _ZERO) + 1) / 2) for base in (sine, cosine))
    quarters = {
        (0, sp.pi / 2): 1,
        (0, sp.pi): 2 * (cosine not in integral.powers),
        (-sp.pi / 2, sp.pi / 2): 2 * (sine not in integral.powers),
    }.get((integral.low, integral.high))
    if not quarters:
        return None
    return (
        quarters * beta_function(a, b) / 2 if integral.is_positive(a) and integral.is_positive(b) else sp.oo
    )


@INTEGRALS.rule(210)
def waves(integral: Integral) -> sp.Expr | None:
    """A product of sines and cosines is a sum of them: 2 cos A cos B = cos(A + B) + cos(A − B)."""
    factors = {base: p for base, p in integral.others.items() if isinstance(base, sp.sin | sp.cos)}
    if not factors or not all(p.is_Integer and p > 0 for p in factors.values()) or sum(factors.values()) > 12:
        return None
    spectrum = {(_ZERO, _ZERO): sp.S.One}
    for base, p in factors.items():
        if (line := linear(base.args[0], integral.x)) is None:
            return None
        w, phase = line[0], line[1] - (sp.pi / 2 if isinstance(base, sp.sin) else 0)
        for _ in range(p):
            earlier, spectrum = spectrum, {}
            for (v, psi), c in earlier.items():
                for side in (1, -1):
                    flip = -1 if (v + side * w).could_extract_minus_sign() else 1
                    key = (fold(flip * (v + side * w)), fold(flip * (psi + side * phase)))
                    spectrum[key] = spectrum.get(key, 0) + c / 2
    weight = integral.without(*factors)
    return sp.Add(*(c * _wave(weight, w, phase) for (w, phase), c in spectrum.items()))


def _primitive(p: Polynomial, b: sp.Expr, w: sp.Expr, phase: sp.Expr, t: sp.Expr) -> sp.Expr:
    """∫ p e^(bt) cos(wt + phase) dt, from ∫ p e^(λt) dt = e^(λt) Σ (−1)ʲ p⁽ʲ⁾/λʲ⁺¹ with λ = b + iw."""
    real, imaginary, scale = b, -w, 1 / (b**2 + w**2)  # of (−1)ʲ/λʲ⁺¹
    cosine = sine = _ZERO
    while p:
        cosine += value_at(p, t) * real * scale
        sine -= value_at(p, t) * imaginary * scale
        real, imaginary = sp.expand_mul(real * b + imaginary * w), sp.expand_mul(imaginary * b - real * w)
        p, scale = {k - 1: k * c for k, c in p.items() if k}, -scale / (b**2 + w**2)
    return exp(b * t) * (cosine * sp.cos(w * t + phase) + sine * sp.sin(w * t + phase))


def _wave(f: Integral, w: sp.Expr, phase: sp.Expr) -> sp.Expr:
    """∫ f(x) cos(wx + phase) dx, where ∫ |f| converges."""
    x, exponent = f.x, f.quadratic_exponent()
    if exponent is None:
        raise Declined
    a, b = exponent
    if w == 0 or (a == 0 and f.is_zero(b**2 + w**2)):
        if is_infinite(value := f.value()):
            raise Declined
        return sp.cos(phase) * value
    if not f.others and a != 0 and f.is_whole_line and f.is_positive(-a):

        def transform(b: sp.Expr) -> sp.Expr:
            return sp.sqrt(sp.pi / -a) * exp((w**2 - b**2) / (4 * a)) * sp.cos(phase - b * w / (2 * a))

        # Differentiating in b brings down x.
        return sp.Add(*(c * differentiated(transform, (b, k)) for k, c in f.polynomial().items()))
    ends = ((f.high, 1), (f.low, -1))
    if not f.others and a == 0 and all(not end.is_infinite or f.is_positive(-side * b) for end, side in ends):
        finite = ((end, side) for end, side in ends if not end.is_infinite)
        return sp.Add(*(side * _primitive(f.polynomial(), b, w, phase, end) for end, side in finite))
    if a == 0 and list(f.powers) == [x] and (f.low, f.high) == (0, sp.oo):
        if f.is_positive(s := fold(f.powers[x] + 1)) and f.is_positive(-b):
            return build(sp.gamma, s) * power(b**2 + w**2, -s / 2) * sp.cos(s * sp.atan(-w / b) + phase)
    elif not f.exponent and list(f.powers.values()) == [-1] and f.is_whole_line:
        square = completed_square(next(iter(f.powers)), x)
        if square and f.is_positive(square[0]) and f.is_positive(square[2]):
            scale = sp.sqrt(square[2] / square[0])
            return sp.pi * exp(-scale * sp.Abs(w)) * sp.cos(w * square[1] + phase) / (square[0] * scale)
    raise Declined
