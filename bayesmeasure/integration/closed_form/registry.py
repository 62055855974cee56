"""The lists into which the modules of this package enter their rules."""

from typing import Any

from bayesmeasure.core import Rules

#: Ranks below 220 match the integrand's shape to a known integral. The higher ones turn it into other
#: integrals, by a substitution, by linearity or by parts, and so are the dearer way.
INTEGRALS = Rules[Any]()
#: Sums with an elementary value.
ELEMENTARY_SERIES = Rules[Any]()
#: Sums whose value is a special function. A short sum is added up instead.
SPECIAL_SERIES = Rules[Any]()
