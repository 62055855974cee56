"""Data that need no random numbers, and the link that turns them into chances."""

import math

import numpy as np
import sympy as sp
from scipy import special


def normal_scores(n):
    """The standard normal quantiles at the middles of n cells of equal probability."""
    return special.ndtri((np.arange(n) + 0.5) / n)


def scattered(n, k):
    """The fractional parts of the first n multiples of √k, which fill (0, 1) evenly."""
    return np.arange(1, n + 1) * math.sqrt(k) % 1


def logistic(t):
    return 1 / (1 + sp.exp(-t))
