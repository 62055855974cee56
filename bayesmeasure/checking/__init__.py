"""Tools for a user's own statements: proving, trying instances, and searching for counterexamples."""

from bayesmeasure.checking.claims import assume
from bayesmeasure.checking.conclusions import (
    Relation,
    Undefined,
    at_most_checked,
    attempted,
    conjunction,
    first_decided,
    hypotheses_of,
    statement,
    undefined_if_invalid,
    verdict_of,
)
from bayesmeasure.checking.equality import equal
from bayesmeasure.checking.identities import probed_far_out, worked_out
from bayesmeasure.checking.integrands import (
    Formulas,
    Integrand,
    charged,
    finite_integral,
    integral_of,
    is_table,
    nonnegative_or_integrable,
    pieces_of,
)
from bayesmeasure.checking.ordering import less_equal
from bayesmeasure.checking.quantities import compare, same_integral, sum_of
from bayesmeasure.checking.ranges import for_all
from bayesmeasure.checking.search import falsify
from bayesmeasure.core import budget_each

__all__ = ["assume", "equal", "falsify", "for_all", "less_equal"]
budget_each(globals(), ["equal", "less_equal"])  # a search gives each instance a budget of its own

# What the package offers to the layers above, beside its public names.
__all__ += [
    "Formulas", "Integrand", "Relation", "Undefined", "at_most_checked", "attempted", "charged", "compare",
    "conjunction", "finite_integral", "first_decided", "hypotheses_of", "integral_of", "is_table",
    "nonnegative_or_integrable", "pieces_of", "probed_far_out", "same_integral", "statement", "sum_of",
    "undefined_if_invalid", "verdict_of", "worked_out",
]  # fmt: skip
