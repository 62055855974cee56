"""Which models may have a vector or matrix as one variable, and so are worth trying in matrix form.

This only chooses a route. The package that knows matrices loads when a model first asks for it.
"""

from typing import Any

import sympy as sp

from bayesmeasure.callables import Reach, Snapshot, reaches
from bayesmeasure.core import Deferred
from bayesmeasure.measures.terms import Form
from bayesmeasure.measures.wrapped import Wrapped
from bayesmeasure.symbolic import Hidden, is_expression

matrices = Deferred("bayesmeasure.matrices")
_NAMES = {"MultivariateNormal", "MultivariateStudentT", "Wishart", "InverseWishart", "MatrixMeasure"}


def may_hold_matrices(*laws: Any) -> bool:
    """Whether one of some measures is in matrix form, or one of some kernels mentions such a family."""
    for law in laws:
        if isinstance(law, Wrapped):
            found = law._raw.is_whole
        else:
            function = law._function.function if hasattr(law, "_function") else law
            known = reaches(function) if isinstance(function, Snapshot) else [Reach(function)]
            found = any(not _NAMES.isdisjoint(reach.names) for reach in known)
        if found:
            return True
    return False


def holds_matrices(*values: Any) -> bool:
    """Whether one of some measures or formulas has a matrix expression in it."""
    for value in values:
        if isinstance(value, Wrapped):
            if value._raw.is_whole or has_hidden(value._raw):
                return True
        elif isinstance(value, sp.Basic | sp.MatrixBase) and any(
            map(is_expression, value.atoms(sp.MatrixExpr))
        ):
            return True
    return False


def has_hidden(form: Form) -> bool:
    """Whether a number made from matrix expressions stands in a measure."""
    formulas, forms = form._parts()
    return any(isinstance(e, sp.Basic) and e.has(Hidden) for e in formulas) or any(map(has_hidden, forms))
