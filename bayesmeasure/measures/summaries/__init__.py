"""What only a probability measure has: moments, quantiles, a mode and draws."""

from bayesmeasure.measures.summaries.divergences import cases_in, kl
from bayesmeasure.measures.summaries.largest_ratio import largest_log_ratio
from bayesmeasure.measures.summaries.moments import (
    covariance_under,
    from_means,
    is_probability,
    require_probability,
)
from bayesmeasure.measures.summaries.sampling import draws

__all__ = [
    "cases_in", "covariance_under", "credible", "cumulative", "degenerate", "divergences", "draws",
    "from_means", "generators", "is_probability", "kl", "largest_log_ratio", "modes", "moments",
    "quantiles", "require_probability", "sampling", "standardised", "tails", "transforms",
]  # fmt: skip
