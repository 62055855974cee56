"""Finite spaces whose outcomes are listed: a function is a column, and a σ-algebra a partition.

The class is built up one module at a time: `functions`, `algebras`, `integrals`, `checks`, `regular`.
"""

from bayesmeasure.spaces.listed.regular import Listed

__all__ = ["Listed"]
