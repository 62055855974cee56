"""Exact manipulation with bounded work: `tidy` writes an expression well, `is_zero` proves an identity."""

from bayesmeasure.calculus.tidy.identities import is_zero
from bayesmeasure.calculus.tidy.writing import tidy

__all__ = ["is_zero", "tidy"]
