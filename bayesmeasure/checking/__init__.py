"""Tools for a user's own statements: proving, trying instances, and searching for counterexamples."""

from bayesmeasure.checking.claims import assume
from bayesmeasure.checking.equality import equal
from bayesmeasure.checking.ordering import less_equal
from bayesmeasure.checking.ranges import for_all
from bayesmeasure.checking.search import falsify
from bayesmeasure.core.budget import budget_each

__all__ = ["assume", "equal", "falsify", "for_all", "less_equal"]
budget_each(globals(), ["equal", "less_equal"])  # a search gives each instance a budget of its own
