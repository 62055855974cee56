"""Integrals, sums, inequalities and inverses of expressions: exact first, then numerical."""

from typing import TYPE_CHECKING

from bayesmeasure.deferred import Deferred

if not TYPE_CHECKING:
    numeric = Deferred(f"{__name__}.numeric")
