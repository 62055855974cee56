"""A claim about every number of observations: one argument may prove it, and one number refutes it."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.answers import written_out
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import LimitError, MeasureError, UndecidedError, Verdict, all_of
from bayesmeasure.domains import Function, points
from bayesmeasure.measures.terms import as_point
from bayesmeasure.samples.counterexamples import numbers_in
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.experiment import Experiment
from bayesmeasure.symbolic import exact, sequence, substitute

#: Past this many observations, a size is tried only by a route that asks for it.
_FEW = 7


class _Data:
    """Symbolic data. Python's `sum` would run through a plain `IndexedBase` for ever."""

    def __getitem__(self, index: Any) -> sp.Indexed:
        return sp.IndexedBase("x")[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UndecidedError(
            f"A statistic with a symbolic rank or index cannot be tried if it also uses .{name}()."
        )

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("A statistic that indexes the data by a symbol cannot also loop over them.")


class _OnFew:
    """A statistic of a symbolic number of observations, on a given number of them."""

    def __init__(self, T: Function, values: dict[sp.Symbol, sp.Expr]) -> None:
        self.T, self.values = T, values

    def __call__(self, *x: Any) -> Any:
        try:
            result = self.T.function(*self.T.arguments(x))
        except TypeError:  # it indexes the data by a symbol, as in sp.Sum(x[i], (i, 0, n - 1))
            return tuple(substitute(self.formula, {datum: exact(x[i]) for datum, i in self.places.items()}))
        return tuple(e.subs(self.values) if isinstance(e, sp.Basic) else e for e in points.flatten(result))

    @cached_property
    def formula(self) -> sp.Tuple:
        return written_out(sp.Tuple(*points.flatten(self.T.function(_Data()))), self.values)

    @cached_property
    def places(self) -> dict[sp.Indexed, int]:
        return {datum: int(datum.indices[0]) for datum in self.formula.atoms(sp.Indexed)}


def on_few(T: Function, values: dict[sp.Symbol, sp.Expr]) -> Function:
    """A statistic with numbers for the symbols in the sample size."""
    return Function(_OnFew(T, values), T.role)


def _past_its_constants(T: Function, experiment: Experiment) -> list[int]:
    """The sizes at which a statistic's largest constant begins to matter, as 100 does in Σ xⱼ > 100."""
    largest = 0
    with suppress(Untraceable, TypeError, MeasureError):
        data = sequence(sp.Dummy("x", real=True), experiment.dimension)
        largest = math.floor(max(numbers_in(*as_point(T.made_exact(T.traced((data,))))), default=0))
    instances.require_few_observations(largest)
    return [largest + 1, largest] if largest >= max(instances.FEW) else []


def _sizes_to_try(
    T: Function, experiment: Experiment, counts: list[int]
) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Small sizes go first, since they may refute a claim whose constants are too large to reach."""
    yield from instances.sizes(experiment.model, tuple(dict.fromkeys(counts)))
    yield from instances.sizes(
        experiment.model, tuple(k for k in _past_its_constants(T, experiment) if k not in counts)
    )


def for_every_size(
    T: Function,
    experiment: Experiment,
    for_one: Callable[[Function, Experiment], Verdict | None],
    for_all: Callable[[Function, Experiment], Verdict | None],
    most: float = _FEW,
) -> Verdict:
    """The verdict of `for_one`, or for a symbolic size that of `for_all`, or else that of some sizes.

    Sizes past `most` are tried only if the statistic names a number that large. `for_one` may skip one.
    """
    steps: dict[str, Verdict] = {}
    try:
        if isinstance(experiment.dimension, int):
            verdict = for_one(T, experiment)
            return Verdict("undecided", "No route was found to settle it.") if verdict is None else verdict
        with suppress(UndecidedError, LimitError):
            if (verdict := for_all(T, experiment)) is not None:
                return verdict
        counts = instances.counts_for(T, experiment.model)
        kept = [k for k in counts if k <= most or k not in instances.MORE]
        for values in _sizes_to_try(T, experiment, kept):
            name = ", ".join(f"{symbol} = {count}" for symbol, count in values.items())
            try:
                step = for_one(on_few(T, values), experiment.sized(values))
            except IndexError:  # the statistic needs more data than these
                continue
            if step is not None and (steps := steps | {name: step}) and step.status == "refuted":
                return replace(step, reason=f"It fails for {name}. {step.reason}", steps=steps)
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))
    if not steps:
        return Verdict("undecided", "It could be settled for none of the numbers of observations tried.")
    verdict = all_of(steps, "It holds for the numbers of observations tried.")
    return replace(verdict, status="checked") if verdict.status == "proved" else verdict
