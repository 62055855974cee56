"""Independent normal responses, one for each row of some covariates, as one normal vector.

⊗ᵢ N(Σⱼ gⱼ(xᵢ)·wⱼ, h(xᵢ)·v) is N(Gw, v·diag h), where G holds each gⱼ on all the rows.
"""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.matrices.algebra import Reader, Words
from bayesmeasure.matrices.laws import Normal, NoShape
from bayesmeasure.measures.terms import Power


def _separated(expr: sp.Expr, form: Power) -> dict[sp.Expr, np.ndarray]:
    """The formula as Σ g(row)·c: for each factor c that is free of the covariates, g on all the rows."""
    count = int(form.count)
    columns = dict(zip(form.symbols, form.covariates(count), strict=True))
    parts: dict[sp.Expr, Any] = {}
    for term in sp.Add.make_args(sp.expand_mul(expr)):
        others = term.free_symbols - columns.keys()
        of_row, rest = term.as_independent(*others, as_Add=False) if others else (term, sp.S.One)
        if not rest.free_symbols.isdisjoint(columns):
            raise NoShape("In matrix form, the mean of a row must be linear in the variables.")
        used = tuple(of_row.free_symbols)
        found = (
            columns[of_row]
            if of_row in columns
            else quadrature.function(of_row, used)(*(columns[s] for s in used))
        )
        parts[rest] = parts[rest] + found if rest in parts else np.broadcast_to(found, count)
    return parts


def as_one_vector(form: Power) -> Normal:
    """A product of normal laws over columns of floats."""
    assert form.factor.law is not None
    params, reader = form.factor.law.params, Reader()
    cov = Words.zero(form.count, form.count)
    for c, diagonal in _separated(params["sd"] ** 2, form).items():
        cov += reader.matrix(diagonal, diagonal=True) * reader.scalar(c)
    return Normal(reader.combination(_separated(params["mean"], form)), cov)
