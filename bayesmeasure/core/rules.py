"""An operation is a ranked list of rules that may decline. A new rule is one decorated function."""

from bisect import insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

Result = TypeVar("Result")
Rule = TypeVar("Rule", bound=Callable[..., Any])


class _Entry(NamedTuple):
    rank: int
    terms: Any
    function: Callable[..., Any]


class Rules(Generic[Result]):
    """Functions that return a result, or None to leave the problem to the next one.

    Examples
    --------
    >>> half = Rules()
    >>> @half.rule(10, on=int)
    ... def of_even(n):
    ...     return None if n % 2 else n // 2
    >>> @half.rule(100)
    ... def in_general(x):
    ...     return x / 2
    >>> half(4), half(5)
    (2, 2.5)
    """

    def __init__(self) -> None:
        self._ranked: list[_Entry] = []

    def rule(self, rank: int, on: Any = object) -> Callable[[Rule], Rule]:
        """A decorator that enters a rule for problems whose first argument is of the class `on`.

        Lower ranks are tried first.
        """

        def enter(function: Rule) -> Rule:
            insort(self._ranked, _Entry(rank, on, function), key=lambda entry: entry.rank)
            return function

        return enter

    def __iter__(self) -> Iterator[Callable[..., Any]]:
        return (entry.function for entry in self._ranked)

    def __call__(self, term: Any, *problem: Any) -> Result:
        """The result of the first rule that does not decline. It is None only if all do."""
        for _, terms, function in self._ranked:
            if isinstance(term, terms) and (result := function(term, *problem)) is not None:
                return result
        return None  # type: ignore[return-value]

    @contextmanager
    def without(self, *functions: Callable[..., Any]) -> Iterator[None]:
        """Set some rules aside, so that a test can compare a short route with the general one."""
        kept = self._ranked
        self._ranked = [entry for entry in kept if entry.function not in functions]
        try:
            yield
        finally:
            self._ranked = kept
