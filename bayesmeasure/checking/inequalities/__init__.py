"""a ≤ b for all values of some symbols: search for the least margin b − a, and then try to prove it ≥ 0.

`extents` lays coordinates on the region, and `margins` searches it. `boxes` proves by interval arithmetic,
and `calculus` by signs and derivatives. `verdicts` puts them together.
"""

from bayesmeasure.checking.inequalities.verdicts import at_most, difference

__all__ = ["at_most", "difference"]
