"""A version of the posterior kernel: the posterior off C₀ ∪ C∞, and any probability measure on it."""

from collections.abc import Callable
from typing import Any

from bayesmeasure.callables import noting
from bayesmeasure.core import NullSetError
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Pieces
from bayesmeasure.regions import Piece, facts_of, without
from bayesmeasure.symbolic import Variable


class Version:
    """x ↦ the posterior, completed on the null sets."""

    def __init__(self, posterior: Callable[[Any], Measure], on_null: Measure | None) -> None:
        self.posterior, self.on_null = posterior, on_null

    def __call__(self, x: Any) -> Measure:
        if self.on_null is None:
            return self.posterior(x)
        try:
            with noting():  # a version is defined everywhere, so it takes nothing for granted about x
                return _completed(self.posterior(x), self.on_null)
        except NullSetError:
            return self.on_null


def _completed(posterior: Measure, on_null: Measure) -> Measure:
    """The posterior at a variable of integration, which cannot be taken to avoid the null sets."""
    form, other = posterior._form, on_null._form
    avoided = tuple(c for c in form.conditions if c.expr.has(Variable) and c.expr.free_symbols)
    if not avoided:
        return posterior
    conditions = tuple(c for c in form.conditions if c not in avoided) + other.conditions
    pieces = [Piece((), avoided).then(piece) for piece in form.pieces]
    for where in without([()], [avoided], facts_of(conditions)):
        pieces += [Piece((), where).then(piece) for piece in other.pieces]
    inexact = form.inexact or other.inexact
    return Measure._of(Pieces(pieces, form.dimension, conditions, inexact, normalised=True))
