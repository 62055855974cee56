"""Sums over a range of integers, in closed form."""

from bayesmeasure.integration.closed_form.series import hypergeometric, telescoping  # noqa: F401  (they enter their rules)
from bayesmeasure.integration.closed_form.series.sums import sum_of

__all__ = ["sum_of"]
