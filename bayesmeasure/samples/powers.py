"""f_*(μⁿ) and ∫ f dμⁿ for any n, where f uses the methods of its point, as ``lambda x: x.mean()`` does."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.callables import Untraceable, noting
from bayesmeasure.core import MOST_VARIABLES, LimitError, Rules
from bayesmeasure.domains import Function
from bayesmeasure.measures.terms import Form, Power, as_number, as_point
from bayesmeasure.samples.cases import as_form, as_formula, asked
from bayesmeasure.samples.design import Design, Irreducible, Plate
from bayesmeasure.samples.means import mean_of
from bayesmeasure.samples.reduction import reduced
from bayesmeasure.samples.summary import INDEX, span_of
from bayesmeasure.symbolic import Entry, Vector, listed, sequence


def base_for(name: str, power: Power) -> sp.Symbol:
    """A symbol for a vector with this law."""
    is_whole = all(piece.point[0].is_integer for piece in power.factor.pieces)
    return sp.Dummy(name, real=True, integer=is_whole or None)


def is_plate(form: Form) -> bool:
    """Whether it is a product of probability measures on the line, with one formula for them all."""
    if not isinstance(form, Power) or form.factor.dimension != 1:
        return False
    return (not form.columns or isinstance(form.columns[0], sp.Range)) and form.factor.mass == 1


def is_open_plate(form: Form) -> bool:
    """Whether it is a plate whose length is no number, or is too large for a symbol for each entry."""
    return (not isinstance(form.dimension, int) or form.dimension > MOST_VARIABLES) and is_plate(form)


#: law_of(design, *formulas) is their joint law.
law_of = Rules[Form]()


@law_of.rule(10)
def of_a_vector(design: Design, vector: sp.Expr, *others: sp.Expr) -> Form | None:
    """The law of (g(Xⱼ))ⱼ for independent entries is a product."""
    if others or not isinstance(vector, Vector) or vector.has(*design.symbols):
        return None
    with suppress(Irreducible):
        span = span_of(vector)
        plates = [design.plates[base] for base in span.bases]
        if any(not design.own.isdisjoint(plate.power.parameters) for plate in plates):
            return None
        if len(plates) == 1 and vector == sequence(span.bases[0], plates[0].length):
            return plates[0].power
        rest = span.term.xreplace({Entry(base, INDEX): sp.Dummy() for base in span.bases})
        if all(plate.is_iid for plate in plates) and not rest.has(INDEX, *design.own):
            return Power(law_of(design, vector.at(0)), vector.length)
    return None


@law_of.rule(100)
def by_reduction(design: Design, *exprs: sp.Expr) -> Form:
    def work(narrower: Design, *exprs: sp.Expr) -> Form:
        found = reduced(narrower, exprs)
        return found.chart.law(found.formulas)._form

    with noting():  # what each case takes for granted holds in that case only
        return asked(work, as_form, design, *listed(exprs))


def _through(form: Power, f: Function, answer: Callable[[Design, Any], Any]) -> Any:
    if not is_plate(form):
        return None
    design = Design(None, (), {(base := base_for("x", form)): Plate(form)})
    design.is_written_out = bool(form.count.is_Integer)
    try:
        result = f.made_exact(f.traced((sequence(base, form.count),), facts=form.facts))
        return None if form.count.is_Integer and isinstance(result, Vector) else answer(design, result)
    except (Untraceable, Irreducible, TypeError) as error:
        if form.count.is_Integer:
            return None
        if isinstance(error, Untraceable):
            raise LimitError(
                f"On {form.count} coordinates, a function must use the methods of its point, as in "
                "lambda x: x.sum(). Or substitute a number for the length."
            ) from None
        raise


def image(form: Power, f: Function) -> Form | None:
    """f_*μ, or None where it is left to the rules that write the entries out."""
    found = _through(form, f, lambda design, result: law_of(design, *as_point(result)))
    return found and found.marked(inexact=f.inexact)


def integral(form: Power, f: Function, *, of_set: bool = False) -> sp.Expr | None:
    """∫ f dμ, or μ(f ≠ 0) for a predicate, or None likewise."""

    def mean(design: Design, result: Any) -> sp.Expr:
        value = as_number(sp.Ne(result, 0) if of_set and isinstance(result, sp.Expr) else result, f)
        return asked(mean_of, as_formula, design, value)

    with noting():
        return _through(form, f, mean)
