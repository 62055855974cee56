"""Results in the user's own symbols, such as x̄ for Σxᵢ/n. Putting the definitions back undoes it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import sympy as sp

from bayesmeasure.display.rewriting.definitions import Definitions
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Form, Law, Listed, Member, Mixture, Pieces, Power, Product
from bayesmeasure.regions import Conjunction, Piece, facts_of
from bayesmeasure.tables import Table

Result = TypeVar("Result")


def in_terms_of(obj: Result, definitions: Mapping[sp.Symbol | sp.MatrixSymbol, sp.Expr]) -> Result:
    """A formula or a measure, rewritten in symbols that you define.

    What the definitions cannot express stays as it was, and a measure keeps its family.

    Parameters
    ----------
    obj
        A formula, a matrix or a measure, or a tuple, list or dict of these.
    definitions
        Each new symbol with the formula that it stands for. A definition may use earlier symbols.

    Examples
    --------
    >>> n, i = sp.symbols("n i", integer=True, positive=True)
    >>> x, xbar = sp.IndexedBase("x", real=True), sp.Symbol("xbar", real=True)
    >>> posterior = bm.Model(bm.Normal(0, 1), lambda m: bm.Normal(m, 1) ** n).posterior(x)
    >>> bm.in_terms_of(posterior, {xbar: sp.Sum(x[i], (i, 0, n - 1)) / n})
    Normal(n*xbar/(n + 1), var=1/(n + 1))
    """
    if not isinstance(definitions, Mapping):
        raise TypeError("The definitions must be a dict from each new symbol to its formula.")
    return _rewritten(obj, Definitions(definitions))


def _rewritten(obj: Any, definitions: Definitions) -> Any:
    if isinstance(obj, Measure) and obj._form.is_whole and obj.params is not None:
        params = _rewritten(obj.params, definitions)
        return obj if params == obj.params else obj.family(**params)
    if isinstance(obj, Measure):
        form = _form(obj._form, definitions.rewritten)
        return obj if form is obj._form else Measure._of(form.marked(definitions.signs(form.parameters)))
    if isinstance(obj, sp.MatrixBase):
        return obj.applyfunc(definitions.rewritten)
    if isinstance(obj, sp.Basic):
        return definitions.rewritten(obj)
    if isinstance(obj, tuple | list):
        return (tuple if isinstance(obj, tuple) else list)(_rewritten(entry, definitions) for entry in obj)
    if isinstance(obj, Mapping):
        return {key: _rewritten(value, definitions) for key, value in obj.items()}
    if isinstance(obj, int | float | complex):
        return obj
    raise TypeError(f"in_terms_of takes a formula or a measure, and not {type(obj).__name__}.")


def _form(form: Form, rewrite: Callable[[Any], Any]) -> Form:
    """The form with each of its formulas rewritten."""

    def nested(value: Any) -> Any:
        return tuple(map(nested, value)) if isinstance(value, tuple) else rewrite(value)

    def constraints(where: Conjunction) -> Conjunction:
        rewritten = (c._replace(expr=rewrite(c.expr)) for c in where)
        return tuple(c for c in rewritten if not facts_of().holds(c))

    if not form.parameters:
        return form
    conditions, inexact, normalised = constraints(form.conditions), form.inexact, form.normalised
    if type(form) is Member:
        params = {name: nested(value) for name, value in form.law.params.items()}
        return Member(Law(form.law.family, params), conditions, inexact)
    if type(form) is Listed:
        keys = [points.key(nested(piece.point)) for piece in form.pieces]
        return Listed(
            Table.of(keys, [rewrite(p.weight) for p in form.pieces]), conditions, inexact, normalised
        )
    if type(form) is Mixture:
        terms = [(rewrite(c), _form(part, rewrite)) for c, part in form.terms]
        return Mixture(terms, conditions, inexact, normalised)
    if type(form) is Product:
        return Product([_form(factor, rewrite) for factor in form.factors], conditions, inexact, form.groups)
    if type(form) is Power:
        return Power(_form(form.factor, rewrite), form.count, form.columns, conditions, inexact, form.groups)
    if type(form) is Pieces:
        pieces = [
            Piece(p.variables, constraints(p.where), rewrite(p.weight), nested(p.point)) for p in form.pieces
        ]
        return Pieces(pieces, form.dimension, conditions, inexact, normalised).nested_as(form)
    return form
