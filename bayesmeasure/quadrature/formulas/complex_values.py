"""Re z, Im z and |z|, for a z that may leave the real line.

Arrays hold real numbers, and NaN where a value is not one. There z is taken in FLINT's complex balls.
"""

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas.arithmetic import ZERO, Formula, Frame, Logged, Node
from bayesmeasure.quadrature.formulas.compiler import Compiler, rule
from bayesmeasure.quadrature.formulas.foreign import by_mpmath
from bayesmeasure.symbolic import may_be_complex, numerical_parts


@rule(sp.re, sp.im, sp.Abs)
def _part(compile: Compiler, expr: sp.Expr) -> Node:
    z = compile(expr.args[0])
    size = Formula(lambda frame: np.abs(z.value(frame)), lambda frame: (1.0, z.log(frame)[1]), True)
    on_the_line = {sp.re: z, sp.im: ZERO, sp.Abs: size}[expr.func]
    if not may_be_complex(expr):
        return on_the_line
    leaves = {leaf: compile(leaf) for leaf in (*compile.symbols(expr), *numerical_parts(expr))}

    def log(frame: Frame) -> Logged:
        if not np.any(off := np.isnan(z.value(frame))):
            return on_the_line.log(frame)
        values = (node.value(frame) for node in leaves.values())
        off, sign, log, *points = map(np.array, np.broadcast_arrays(off, *on_the_line.log(frame), *values))
        sign[off], log[off] = by_mpmath(expr, {leaf: x[off] for leaf, x in zip(leaves, points, strict=True)})
        return sign, log

    return Formula(log=log, nonnegative=isinstance(expr, sp.Abs))
