"""E f = E[E[f | h]] holds where E|f| < ∞, or f has one sign. Elsewhere signs may cancel at each h.

A mean that is taken in stages is therefore checked by means of nonnegative formulas, for which the order
does not matter: first a sum of powers that bounds |f|, and if its mean diverges, f⁺ and f⁻.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

import sympy as sp

from bayesmeasure.analysis import asymptotics
from bayesmeasure.answers import is_finite, total
from bayesmeasure.core import LimitError, UndecidedError
from bayesmeasure.hierarchies.factors import Support
from bayesmeasure.regions import INFINITE, Case, Conjunction, Facts, disjoint, without
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Entry, Pending, Total, apart, numerical_parts

#: The sign of a formula is sought, and a sum is bounded term by term, up to this many variables.
_FEW = 4
_BOUNDED = (sp.sin, sp.cos, sp.tanh, sp.atan, sp.erf, sp.erfc, sp.sign, sp.Heaviside)
#: The index of the term that stands for all those of a sum.
_ANY_ROW = sp.Dummy("j", integer=True, nonnegative=True)


def absolutely(
    mean: Callable[[sp.Expr], sp.Expr], f: sp.Expr, supports: Mapping[sp.Symbol, Support], facts: Facts
) -> sp.Expr:
    """E f, which is NaN where it is ∞ − ∞. `mean` integrates in stages over the variables of `supports`."""
    value = mean(f)
    if value is sp.nan or not (powers := _majorants(f, sp.S.One, supports)) or _has_sign(f, supports, facts):
        return value
    # Even powers are quicker to integrate. Absolute values are sharper, and still need no law of a sum.
    even = sp.Add(*(g ** (p if _is_positive(g, supports) else 2 * sp.ceiling(p / 2)) for g, p in powers))
    terms = ((term, p) for g, p in powers for term in sp.Add.make_args(g))
    for bound in dict.fromkeys([even, sp.Add(*(sp.Abs(g) ** p for g, p in terms))]):
        with suppress(UndecidedError, LimitError):  # a bound is only a short cut
            if not _divergence(mean(bound), facts):
                return value
    above, below = (_divergence(mean(sp.Piecewise((g, g > 0), (0, True))), facts) for g in (f, -f))
    if not (doubtful := disjoint([*above, *below], facts)):
        return value
    cases = [Case(v, w) for v, where in _cases(value, facts) for w in without([where], doubtful, facts)]
    cases += [Case(sp.oo, where) for where in above] + [Case(-sp.oo, where) for where in below]
    return total(cases, facts)


def _has_sign(f: sp.Expr, supports: Mapping[sp.Symbol, Support], facts: Facts) -> bool:
    f = apart(f, *supports)[1]
    if f.is_Pow and f.exp.is_even:
        return True
    if len(held := [x for x in supports if f.has(x)]) > _FEW:
        return bool(f.is_nonnegative)
    facts = facts.given(*(c for x in held if not f.has(Entry) for c in supports[x].bounds(x)))
    return facts.is_nonnegative(f) or facts.is_nonnegative(-f)


def _majorants(f: sp.Expr, p: sp.Expr, supports: Mapping[sp.Symbol, Support]) -> set[tuple[sp.Expr, sp.Expr]]:
    """Pairs (g, q) such that f is in Lᵖ if each g is in Lq, by Minkowski's and Hölder's inequalities."""
    held = [supports[x] for x in f.free_symbols if x in supports]
    is_confined = all(s.low.is_finite and s.high.is_finite for s in held)
    is_simple = isinstance(f, sp.Symbol | Entry) or all(s.kind("k").is_integer for s in held)
    if (is_confined and is_simple) or isinstance(f, _BOUNDED):
        return set()
    if f.is_Add and p <= 2 and len(held) > _FEW and all(apart(t, *supports)[1].is_Atom for t in f.args):
        return {(f, p)} if not is_confined else set()
    if isinstance(f, sp.Add | sp.Abs | sp.Max | sp.Min | sp.Piecewise):
        parts = [value for value, _ in f.args] if f.is_Piecewise else f.args
        return set().union(*(_majorants(part, p, supports) for part in parts))
    if isinstance(f, Total):
        return _majorants(f.at(_ANY_ROW), p, supports)
    if f.is_Mul:
        parts = [part for part in f.args if _majorants(part, p, supports)]
        return set().union(*(_majorants(part, p * len(parts), supports) for part in parts))
    if f.is_Pow and f.exp.is_Rational and f.exp > 0:
        return _majorants(f.base, p * f.exp, supports)
    return {(f, p)}


def _is_positive(f: sp.Expr, supports: Mapping[sp.Symbol, Support]) -> bool:
    return bool(f.is_nonnegative or (f in supports and supports[f].low.is_nonnegative))


def _cases(mean: sp.Expr, facts: Facts) -> list[Case]:
    is_split = mean.has(*INFINITE) and mean.has(sp.Piecewise)
    return list(branches(mean, mean.free_symbols, facts)) if is_split else [Case(mean)]


def _divergence(mean: sp.Expr, facts: Facts) -> list[Conjunction]:
    """The values of the user's symbols for which the mean of a nonnegative formula is ∞."""
    found: list[Conjunction] = []
    for value, where in _cases(mean, facts):
        if (finite := is_finite(value)) is False:
            found.append(where)
        elif finite is None:
            # A normaliser is finite wherever there is a posterior.
            normalisers = {power.base for power in value.atoms(sp.Pow) if power.exp.is_negative}
            for part in numerical_parts(value):
                if isinstance(part, Pending) and part not in normalisers:
                    found += [where + more for more in _diverges(part, facts.given(*where))]
    return disjoint(found, facts)


def _diverges(integral: Pending, facts: Facts) -> list[Conjunction]:
    if not integral.free_symbols:
        return [] if is_finite(integral) else [()]
    axis, *others = integral.cell
    found = None if others else asymptotics.diverges(integral.weight * integral.factor, axis, facts)
    if found is None:
        raise UndecidedError(
            "This mean exists only if its positive or its negative part is finite, and it could not be "
            "worked out where they are. Substitute numbers for the symbols."
        )
    return found
