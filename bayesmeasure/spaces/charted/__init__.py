"""Spaces too large to list: a function is a formula in the coordinates, and a σ-algebra its generators."""

from bayesmeasure.spaces.charted.space import Charted

__all__ = ["Charted"]
