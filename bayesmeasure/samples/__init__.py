"""Samples of any size. A question about n variables is reduced to one about a few of their statistics.

- `design`: the measure, as some scalar variables and plates of entries that are independent given those.
- `summary`: formulas cut into the statistics of disjoint segments of the plates.
- `moments`: the mean of a polynomial in sums, by partitions of its indices.
- `sums`, `ranks`: the joint law of the sums, or of the order statistics, of one segment.
- `means`: the routes to a mean, in order.
- `reduction`: those laws put together, as a measure in few coordinates.
- `folding`: sums and maxima that are written out, read back as statistics.
- `powers`: images and integrals under μ ** n.
- `conditioning`: freezing, symmetry and sufficiency. `cases`: results that depend on the symbols.
- `counterexamples`: a search for long samples on which a claim fails.
- `invariance`: independence by Basu's theorem.
- `unequal`: extremes and sums of squares of coordinates that are written out, with unequal laws.
"""

from bayesmeasure.samples import rules  # noqa: F401  (it enters its rules)

__all__ = [
    "cases", "conditioning", "counterexamples", "design", "folding", "invariance", "means", "moments",
    "powers", "reduction", "summary",
]  # fmt: skip
