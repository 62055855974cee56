"""Spaces that hold a sample. Each question is reduced to a few statistics, and put to a small charted space."""

from bayesmeasure.spaces.sampled.drawn import Drawn
from bayesmeasure.spaces.sampled.space import Sampled

__all__ = ["Drawn", "Sampled"]
