"""The rules by which measures use this package. Each loads its module when it is first needed."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from bayesmeasure.callables import METHODS, Untraceable, reaches
from bayesmeasure.core import MOST_COORDINATES, Deferred
from bayesmeasure.domains import Function
from bayesmeasure.measures.operations import OF_FORMULAS, OF_SETS, image, integral, stand_ins
from bayesmeasure.measures.terms import Form, Power, Product, Region
from bayesmeasure.regions import Case

_powers, _unequal = Deferred("bayesmeasure.samples.powers"), Deferred("bayesmeasure.samples.unequal")
_sums = Deferred("bayesmeasure.samples.sums")
#: A finite product with at most this many points is quickly listed.
_FEW_POINTS = 1000
#: From so many terms of these families on, writing their sum out would hide its family or be slow.
_KNOWN_SUMS = {"Bernoulli": 2, "Binomial": 2, "Uniform": 4}


def _is_short(form: Power) -> bool:
    """Whether its entries can be written out."""
    return bool(form.count.is_Integer and form.count <= MOST_COORDINATES)


def _is_about_statistics(form: Power, f: Function) -> bool:
    """Whether the entries cannot be written out, or need not be since f seems to use its point's methods."""
    if len(f.names) != 1 or f.variadic or form.factor.dimension != 1:
        return False
    if not _is_short(form):
        return True
    is_large = form.count > 2 and (form.size is None or form.size > _FEW_POINTS)
    return is_large and any(not METHODS.isdisjoint(reach.names) for reach in reaches(f.function))


@image.rule(14, on=Power)
def image_by_sum(form: Power, f: Function) -> Form | None:
    """However a sum of coins or of uniforms is written, it has the law that ``x.sum()`` is known to have."""
    law = form.factor.law
    if (
        not law
        or form.columns
        or not _is_short(form)
        or form.count < _KNOWN_SUMS.get(law.family.__name__, sp.oo)
    ):
        return None
    symbols = stand_ins(form.dimension)
    with suppress(Untraceable):
        if f.made_exact(f.traced(symbols)) == sp.Add(*symbols):
            found = _sums.convolved(law, lambda value: form.count * value) or _powers.image(
                form, Function(lambda x: x.sum())
            )
            return found and found.marked(form.conditions, form.inexact or f.inexact)
    return None


@image.rule(15, on=Power)
def image_by_statistics(form: Power, f: Function) -> Form | None:
    return _powers.image(form, f) if _is_about_statistics(form, f) else None


@integral.rule(15, on=Power)
def integral_by_statistics(form: Power, f: Function) -> sp.Expr | None:
    return _powers.integral(form, f) if _is_about_statistics(form, f) else None


@OF_SETS.rule(15, on=Power)
def measure_by_statistics(form: Power, region: Region) -> sp.Expr | None:
    is_asked = region.predicate is not None and _is_about_statistics(form, region.predicate)
    return _powers.integral(form, region.predicate, of_set=True) if is_asked else None


@OF_FORMULAS.rule(15, on=Product | Power)
def around_a_radius(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    return _unequal.around_a_radius(form, symbols, expr) if 2 < len(symbols) <= MOST_COORDINATES else None


@OF_FORMULAS.rule(18, on=Product | Power)
def by_cumulants(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    are_unequal = isinstance(form, Product) and len(set(map(id, form.factors))) > 2
    is_worthwhile = 4 < len(symbols) <= MOST_COORDINATES and (
        are_unequal or (isinstance(form, Power) and bool(form.columns))
    )
    return _unequal.by_cumulants(form, symbols, expr) if is_worthwhile else None


@OF_FORMULAS.rule(60, on=Product | Power)
def around_an_extreme(
    form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr
) -> list[Case] | None:
    is_about_extremes = len(symbols) > 3 and expr.has(sp.Max, sp.Min)
    return _unequal.around_an_extreme(form, symbols, expr) if is_about_extremes else None
