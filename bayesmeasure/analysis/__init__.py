"""Formulas on a region: their behaviour at an end, proofs of identities, and writing them well."""

from bayesmeasure.analysis.expansions import (
    LOG,
    UNIT,
    Expander,
    Monomial,
    Series,
    Split,
    Unknown,
    X,
    monomial_times,
)
from bayesmeasure.analysis.one_sided import approaching, limit_cases

__all__ = [
    "LOG", "UNIT", "Expander", "Monomial", "Series", "Split", "Unknown", "X", "approaching", "asymptotics",
    "large_index", "limit_cases", "monomial_times",
]  # fmt: skip
