"""Spaces too large to list: a function is a formula in the coordinates, and a σ-algebra its generators.

The class is built up one module at a time: `functions`, `algebras`, `integrals`, `checks`,
`independence`, `regular`.
"""

from bayesmeasure.spaces.charted.regular import Charted

__all__ = ["Charted"]
