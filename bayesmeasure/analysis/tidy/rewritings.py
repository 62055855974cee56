"""Identities that may shorten a finished answer. Each yields expressions equal to the one it is given.

They bring in functions, such as tanh and asin, that a reader likes and the rules of integration do not.
"""

from collections.abc import Iterator
from itertools import combinations

import sympy as sp

from bayesmeasure.analysis.tidy.writing import multiplied_out, tidy
from bayesmeasure.regions import NEGATIVE, POSITIVE, Facts, split_logs, terms_in
from bayesmeasure.symbolic import factored, has_infinity

Forms = Iterator[sp.Expr]
#: Pairs of functions are tried, so the work grows as the square of their number.
_MOST_FUNCTIONS = 6
#: A multiple of a logarithm goes inside it as a power up to this one, and log 2³⁰ is not written out.
_HIGHEST_POWER = 4


def _multiples(expr: sp.Expr, function: type) -> dict[sp.Expr, sp.Expr]:
    """{f(u): c} for the terms c·f(u) of `expr`."""
    found: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(multiplied_out(expr)):
        nodes = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, function)]
        if len(nodes) == 1:
            found[nodes[0]] = found.get(nodes[0], 0) + term / nodes[0]
    return found if len(found) <= _MOST_FUNCTIONS else {}


def _angle(x: sp.Expr, y: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The angle in (−π, π) of the point (x, y), if it is known to lie in one half plane."""
    x, y = factored(x), factored(y)
    if facts.is_positive(x):
        return sp.atan(tidy(y / x, facts))
    if (signs := facts.signs(y)) in (POSITIVE, NEGATIVE):
        return min(signs) * sp.pi / 2 - sp.atan(tidy(x / y, facts))
    return None


def arctangents(expr: sp.Expr, facts: Facts) -> Forms:
    """atan a + atan b is the angle of (1 + ia)(1 + ib), and atan a + atan(1/a) is ±π/2."""
    multiples = _multiples(expr, sp.atan)
    for node in multiples:
        if (signs := facts.signs(u := node.args[0])) in (POSITIVE, NEGATIVE):
            yield tidy(expr.xreplace({node: min(signs) * sp.pi / 2 - sp.atan(tidy(1 / u, facts))}), facts)
    for pair in combinations(multiples, 2):
        if (ratio := factored(multiples[pair[1]] / multiples[pair[0]])).is_Rational and ratio:
            first, second = pair if abs(ratio) >= 1 else pair[::-1]
            a, b = first.args[0], sp.sign(ratio) * second.args[0]
            if (both := _angle(1 - a * b, a + b, facts)) is not None:
                yield tidy(expr.xreplace({first: both - sp.sign(ratio) * second}), facts)


def _is_root(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp.q == 2)


def arcsines(expr: sp.Expr, facts: Facts) -> Forms:
    """atan u = asin(u/√(1 + u²)), which is ½ acos((1 − u²)/(1 + u²)) if u ≥ 0; and asin + acos = π/2."""
    for node in _multiples(expr, sp.atan):
        roots, others = sp.sift(sp.Mul.make_args(u := node.args[0]), _is_root, binary=True)
        if roots:
            square = factored(u**2)
            sine = sp.Mul(*others) * sp.sqrt(factored(sp.Mul(*roots) ** 2 / (1 + square)))
            form = tidy(expr.xreplace({node: sp.asin(tidy(sine, facts))}), facts)
            yield from (multiplied_out(form), form)
            if facts.is_nonnegative(sp.Mul(*others)):
                cosine = factored((1 - square) / (1 + square))
                yield tidy(expr.xreplace({node: sp.pi / 4 - sp.asin(cosine) / 2}), facts)
    for old, new in ((sp.asin, sp.acos), (sp.acos, sp.asin)):
        for node in _multiples(expr, old):
            yield tidy(expr.xreplace({node: sp.pi / 2 - new(node.args[0])}), facts)


def _with_exponent(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(c, p) with term = c·eᵖ."""
    found, others = sp.sift(sp.Mul.make_args(term), lambda f: f.as_base_exp()[0] is sp.E, binary=True)
    return sp.Mul(*others), sp.Add(*(factor.as_base_exp()[1] for factor in found))


def _sums_of_exponentials(expr: sp.Expr) -> dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]]:
    sums = {
        node: [*map(_with_exponent, node.args)]
        for node in sorted(expr.atoms(sp.Add), key=sp.default_sort_key)
    }
    return {node: terms for node, terms in sums.items() if len(terms) <= 4 and any(p != 0 for _, p in terms)}


def hyperbolic(expr: sp.Expr, facts: Facts) -> Forms:
    """eᵖ ± eᵠ is 2e^((p + q)/2) times the cosh or sinh of (p − q)/2."""
    pairs = {}
    for node, terms in _sums_of_exponentials(expr).items():
        for (a, p), (b, q) in combinations(terms, 2):
            if a in (b, -b) and (len(terms) == 2 or p == -q):
                wave = (sp.cosh if a == b else sp.sinh)(tidy(factored((p - q) / 2), facts))
                pairs[node] = node - a * sp.exp(p) - b * sp.exp(q) + 2 * a * sp.exp((p + q) / 2) * wave
    if pairs:
        form = tidy(expr.xreplace(pairs), facts)
        ratios = {node: sp.tanh(*node.args) * sp.cosh(*node.args) for node in form.atoms(sp.sinh)}
        if not form.has(sp.exp):  # e⁻ˣ cosh x would overflow where the sum does not
            yield from (f for f in (form, form.xreplace(ratios)) if not _divides_by_half_angle(f))


def _divides_by_half_angle(expr: sp.Expr) -> bool:
    """Whether `expr` holds a power of 1/cosh(x/2), which books write with eˣ, as in the logistic density."""
    below = (p.base for p in expr.atoms(sp.Pow) if p.exp.is_negative and isinstance(p.base, sp.cosh))
    return any(node.args[0].as_content_primitive()[0].q % 2 == 0 for node in below)


def logistic(expr: sp.Expr, facts: Facts) -> Forms:
    """A fraction with both its parts divided by an exponential, as in eᵖ/(eᵖ + eᵠ) = 1/(1 + eᵠ⁻ᵖ)."""
    sums = _sums_of_exponentials(expr)
    below = [node for node in sums if any(p.base == node and p.exp.is_negative for p in expr.atoms(sp.Pow))]
    for _, common in sums[below[0]] if len(below) == 1 else ():
        if common != 0:
            divided = {
                node: sp.exp(common)
                * sp.Add(*(c * sp.exp(tidy(factored(p - common), facts)) for c, p in terms))
                for node, terms in sums.items()
            }
            yield tidy(expr.xreplace(divided), facts)


def factored_exponentials(expr: sp.Expr, facts: Facts) -> Forms:
    """A sum of exponentials, factored as a rational function of eᵗ."""
    nodes = expr.atoms(sp.exp)
    if not 2 <= len(nodes) <= _MOST_FUNCTIONS or not _sums_of_exponentials(expr):
        return
    terms = {node: sp.expand_mul(node.exp).as_coefficients_dict() for node in nodes}
    multiples: dict[sp.Expr, list[sp.Expr]] = {}
    for t, c in (item for table in terms.values() for item in table.items()):
        multiples.setdefault(t, []).append(c)
    units = {t: (sp.Dummy(positive=True), sp.gcd_list(cs)) for t, cs in sorted(multiples.items(), key=str)}
    degrees = [abs(c / units[t][1]) for t, cs in multiples.items() for c in cs]
    if len(units) <= 3 and all(n.is_Integer and n <= _HIGHEST_POWER for n in degrees):
        powers = {n: sp.Mul(*(units[t][0] ** (c / units[t][1]) for t, c in terms[n].items())) for n in nodes}
        forms = [ratio := factored(expr.xreplace(powers))]
        (u, _), *others = units.values()
        if not others and sp.denom(ratio).has(u):
            far = factored(ratio.xreplace({u: 1 / u})).xreplace({u: 0})  # the limit as eᵗ grows
            forms += [] if has_infinity(far) else [far + factored(ratio - far)]
        for form in forms:
            yield sp.powsimp(form.xreplace({u: sp.exp(c * t) for t, (u, c) in units.items()}), combine="exp")


def error_functions(expr: sp.Expr, facts: Facts) -> Forms:
    """erf + erfc = 1 and erfc(−z) = 2 − erfc z. No tail is left as a difference, which loses digits."""
    nodes = expr.atoms(sp.erf, sp.erfc)
    if len(nodes) <= _MOST_FUNCTIONS:
        for function in (sp.erf, sp.erfc):
            values = {node: function(sp.signsimp(tidy(node.args[0], facts))) for node in nodes}
            form = expr.xreplace({n: v if isinstance(n, function) else 1 - v for n, v in values.items()})
            form = tidy(multiplied_out(form), facts)
            if not any(total.has(function) for total in form.atoms(sp.Add)):
                yield form


def logarithms(expr: sp.Expr, facts: Facts) -> Forms:
    """log ab = log a + log b, read in either direction."""
    nodes = expr.atoms(sp.log)
    if not 2 <= len(nodes) <= 2 * _MOST_FUNCTIONS:
        return
    if (apart := expr.xreplace({node: split_logs(node, facts) for node in nodes})) != expr:
        yield tidy(multiplied_out(apart), facts)
    multiples = _multiples(expr, sp.log)
    for unit in dict.fromkeys(
        -c if c.could_extract_minus_sign() else c for c in multiples.values() if c != 0
    ):
        ratios = {node: factored(c / unit) for node, c in multiples.items()}
        powers = {node: n for node, n in ratios.items() if n.is_Integer and 0 < abs(n) <= _HIGHEST_POWER}
        if len(powers) > 1:
            rest = multiplied_out(expr) - sp.Add(*(multiplied_out(multiples[node] * node) for node in powers))
            if not (rest := tidy(rest, facts)).has(*powers):
                inside = sp.Mul(*(node.args[0] ** n for node, n in powers.items()))
                yield rest + unit * sp.log(tidy(inside, facts))


def single_logarithms(expr: sp.Expr, facts: Facts) -> Forms:
    """log(1/u) = −log u and log(u·eᵖ) = log u + p."""
    for node in _multiples(expr, sp.log):
        u, p = _with_exponent(node.args[0])
        if p != 0:
            yield tidy(multiplied_out(expr.xreplace({node: sp.log(u) + p})), facts)
        elif sp.numer(u) == 1 and u.free_symbols:
            yield expr.xreplace({node: -sp.log(1 / u)})


def conjugates(expr: sp.Expr, facts: Facts) -> Forms:
    """(a − b)ᵖ(a + b)ᵖ = (a² − b²)ᵖ, and the multiples of its root collected."""
    squares = set()

    def merged(*factors: sp.Expr) -> sp.Expr:
        for f, g in combinations(factors, 2):
            (u, p), (v, q) = f.as_base_exp(), g.as_base_exp()
            alike = p == q and p.is_Rational and u.is_Add and v.is_Add and len(u.args) == len(v.args) == 2
            if alike and len(sp.Add.make_args(u + v)) == len(sp.Add.make_args(u - v)) == 1:
                squares.add(square := sp.expand_mul(u * v))
                return sp.Mul(square**p, *(factor for factor in factors if factor not in (f, g)))
        return sp.Mul(*factors)

    if not _has_conjugates(expr):
        return
    form = expr.replace(sp.Mul, merged)
    yield form
    for square in squares if len(squares) == 1 else ():
        root = sp.Dummy(positive=True)
        roots = {
            f: root * square ** (f.exp - sp.S.Half)
            for f in form.atoms(sp.Pow)
            if _is_root(f) and f.base == square
        }
        if len(roots) > 1:
            yield tidy(form.xreplace(roots), facts).xreplace({root: sp.sqrt(square)})


def _has_conjugates(expr: sp.Expr) -> bool:
    """Whether a − b and a + b occur in a root or logarithm, or hold exponentials. Elsewhere books factor."""
    inside = [node.args[0] for node in expr.atoms(sp.Pow, sp.log) if _is_root(node) or not node.is_Pow]
    inside += [node for node in expr.atoms(sp.Add) if node.has(sp.exp)]
    sums = {node for part in inside for node in part.atoms(sp.Add) if len(node.args) == 2}
    return any(u - v in sums or v - u in sums for u, v in (node.args for node in sums))


def common_exponents(expr: sp.Expr, facts: Facts) -> Forms:
    """aᵐᵗ bⁿᵗ = (aᵐbⁿ)ᵗ for positive a and b."""

    def merged(*factors: sp.Expr) -> sp.Expr:
        groups: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
        others = []
        for factor in factors:
            if factor.is_Pow and factor.exp.free_symbols and facts.is_positive(factor.base):
                n, t = factor.exp.primitive()
                n, t = (-n, -t) if t.could_extract_minus_sign() else (n, t)
                if abs(n.p) <= _HIGHEST_POWER:
                    groups.setdefault(t / n.q, []).append((factor.base, n.p))
                    continue
            others.append(factor)
        if all(len(group) == 1 for group in groups.values()):
            return sp.Mul(*factors)
        return sp.Mul(*others, *(sp.Mul(*(b**n for b, n in group)) ** t for t, group in groups.items()))

    if sum(bool(node.exp.free_symbols) for node in expr.atoms(sp.Pow)) > 1:
        yield expr.replace(sp.Mul, merged)


def under_one_root(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """√a/√b = √(a/b) for positive a and b, which stays real where both are negative."""

    def merged(*factors: sp.Expr) -> sp.Expr:
        roots = [f for f in factors if _is_root(f) and f.free_symbols and facts.is_positive(f.base)]
        inside = factored(sp.Mul(*(root.base**root.exp.p for root in roots)))
        return sp.Mul(sp.sqrt(inside), *(factor for factor in factors if factor not in roots))

    return expr.replace(sp.Mul, merged)


def partial_quotients(expr: sp.Expr, facts: Facts) -> Forms:
    """(cx + d)/e = (c/e)x + d/e, where the sums in c/e cancel, as in E[X | min(X, Y)] = min(X, Y) + d/e."""
    below, above = sp.sift(sp.Mul.make_args(expr), lambda f: f.is_Pow and f.exp == -1, binary=True)
    sums = [factor for factor in above if factor.is_Add]
    if len(sums) != 1 or len(sums[0].args) > _MOST_FUNCTIONS or not (common := sp.Mul(*below)).has(sp.Add):
        return
    for x in sorted(sums[0].free_symbols - common.free_symbols, key=str):
        terms = terms_in(sums[0], x)
        if len(terms) == 2 and x in terms and not factored(terms[x] * common).has(sp.Add):
            yield sp.Add(*(tidy(expr / sums[0] * c, facts) * part for part, c in terms.items()))


#: Each rewriting, after the functions without which it has nothing to do.
REWRITINGS = (
    ((sp.atan,), arctangents),
    ((sp.atan, sp.asin, sp.acos), arcsines),
    ((sp.exp,), hyperbolic),
    ((sp.exp,), logistic),
    ((sp.exp,), factored_exponentials),
    ((sp.erf, sp.erfc), error_functions),
    ((sp.log,), logarithms),
    ((sp.log,), single_logarithms),
    ((sp.Pow, sp.log, sp.exp), conjugates),
    ((sp.Pow,), common_exponents),
    ((sp.Add,), partial_quotients),
)
