"""Ordered rules that may decline. A new rule is one decorated function, and nothing else changes."""

from bisect import insort
from collections.abc import Callable, Iterator
from typing import Any

Rule = Callable[[Any], Any]


class Rules:
    """Functions that return a value, or None to leave the problem to the next one."""

    def __init__(self) -> None:
        self._ranked: list[tuple[int, Rule]] = []

    def rule(self, rank: int) -> Callable[[Rule], Rule]:
        """A decorator that enters a rule. Lower ranks are tried first."""

        def enter(function: Rule) -> Rule:
            insort(self._ranked, (rank, function), key=lambda pair: pair[0])
            return function

        return enter

    def __iter__(self) -> Iterator[Rule]:
        return (function for _, function in self._ranked)


#: Ranks below 220 match the integrand's shape to a known integral. The higher ones turn it into other
#: integrals, by a substitution, by linearity or by parts, and so are the dearer way.
INTEGRALS = Rules()
#: Sums with an elementary value.
ELEMENTARY_SERIES = Rules()
#: Sums whose value is a special function. A short sum is added up instead.
SPECIAL_SERIES = Rules()
