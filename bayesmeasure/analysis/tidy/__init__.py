"""Exact manipulation with bounded work.

`tidy` writes an expression well, `shortest` finishes it for a reader, and `is_zero` proves an identity.
"""

from bayesmeasure.analysis.tidy.identities import is_zero
from bayesmeasure.analysis.tidy.shortening import shortest
from bayesmeasure.analysis.tidy.writing import tidy

__all__ = ["is_zero", "shortest", "tidy"]
