"""Any result as LaTeX."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import Typeset, in_ascii, latex_text
from bayesmeasure.measures.notation.printers import TexPrinter, compact
from bayesmeasure.measures.notation.printing import Notation
from bayesmeasure.symbolic import Estimate


def latex(obj: object) -> str:
    r"""A result as a book prints it, to paste between dollar signs. It needs `amsmath` and `amssymb`.

    A normal law has its variance, error functions are written with Φ, and squares in exponents are
    completed. Data are counted from 1, so ``x[0]`` is x₁, unless the formula already sums from 1 to n.

    Parameters
    ----------
    obj
        A number, formula, matrix, set, measure, kernel, model, random variable, verdict or derivation,
        or a tuple, list or dict of these.

    Examples
    --------
    >>> m, s = sp.Symbol("m", real=True), sp.Symbol("s", positive=True)
    >>> print(bm.latex(bm.Normal(m, s)))
    \mathcal{N}\left(m, s^{2}\right)
    >>> print(bm.latex(bm.Normal(0, s).cdf(m)))
    \Phi\left(\frac{m}{s}\right)
    """
    return in_ascii(_written(obj))


def _written(obj: Any) -> str:
    if isinstance(obj, np.ndarray | np.generic):
        is_matrix = obj.ndim in (1, 2) and obj.dtype.kind in "iuf"
        return _written(sp.Matrix(obj.tolist()) if is_matrix else obj.tolist())
    if isinstance(obj, str | bool | None):
        return latex_text(str(obj))
    if isinstance(obj, Estimate):
        return rf"{_written(float(obj))} \pm {_written(float(f'{obj.error:.1e}'))}"
    if isinstance(obj, Mapping):
        rows = (rf"{_written(key)} \mapsto {_written(value)}" for key, value in obj.items())
        return rf"\left\{{{', '.join(rows)}\right\}}"
    if isinstance(obj, set | frozenset):
        members = sorted(
            obj, key=lambda member: (0, member) if isinstance(member, int | float) else (1, str(member))
        )
        return rf"\left\{{{', '.join(map(_written, members))}\right\}}" if obj else r"\emptyset"
    if isinstance(obj, tuple | list) and not isinstance(obj, Typeset):
        return Notation(latex=True).bracketed(", ".join(map(_written, obj)))
    if isinstance(obj, Number):
        obj = sp.sympify(obj)
    if not (isinstance(obj, sp.Basic | sp.MatrixBase) or hasattr(obj, "_latex")):
        raise TypeError(
            f"latex takes a result, such as a formula or a measure, and not {type(obj).__name__}."
        )
    return str(TexPrinter().doprint(compact(obj) if isinstance(obj, sp.Set) else obj))
