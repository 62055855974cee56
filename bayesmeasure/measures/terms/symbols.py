"""A claim about measures with symbols is one about all the values at which both measures exist."""

from collections.abc import Callable, Iterator
from functools import wraps

import sympy as sp

from bayesmeasure.answers import Substitution, for_all_data, over_data, real_where
from bayesmeasure.core import Verdict
from bayesmeasure.domains import points
from bayesmeasure.measures.terms.forms import Form, Listed, Mixture, Power, Product
from bayesmeasure.symbolic import Variable

Question = Callable[[Form, Form], Verdict]


def _formulas(form: Form) -> Iterator[tuple[sp.Expr, bool]]:
    """The formulas that a measure is made of, each with whether it counts at all values of the symbols."""
    if form.law is not None:
        yield from ((sp.S(value), True) for value in points.flatten(list(form.law.params.values())))
    elif isinstance(form, Power):
        yield from ((e, always and not form.columns) for e, always in _formulas(form.factor))
    elif isinstance(form, Product):
        for factor in form.factors:
            yield from _formulas(factor)
    elif isinstance(form, Mixture):
        for coefficient, part in form.terms:
            yield coefficient, True
            yield from _formulas(part)
    elif not isinstance(form, Listed) or form.parameters:
        for piece in form.pieces:
            yield from ((e, not (piece.where or e.has(Variable))) for e in piece.expressions)


def for_all_symbols(question: Question) -> Question:
    """The question where the parameters of both measures are real, and for any number of symbolic data."""

    def where_real(mu: Form, nu: Form) -> Verdict:
        formulas = (e for form in (mu, nu) for e, always in _formulas(form) if always and not e.is_Atom)
        real = tuple(c for e in formulas for c in real_where(e))
        return question(mu.marked(real), nu.marked(real))

    @wraps(question)
    def asked(mu: Form, nu: Form) -> Verdict:
        if mu is nu:
            return question(mu, nu)
        formulas = [e for form in (mu, nu) for e, _ in _formulas(form) if not e.is_Atom]
        conditions = mu.conditions + nu.conditions
        if not any(node.has(sp.Indexed) for node in over_data([*formulas, *(c.expr for c in conditions)])):
            return where_real(mu, nu)
        kept = {s: s for e in formulas for s in e.free_symbols}  # a table looks only for symbols to replace

        def after(values: Substitution) -> Verdict:
            return where_real(mu.at(kept | values), nu.at(kept | values))

        return for_all_data(after, formulas, conditions)

    return asked
