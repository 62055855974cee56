"""The search for data at which a candidate is not the posterior of Bayes' formula.

The two are compared at symbolic data, or else at every outcome, or else at draws from the marginal.
A set of probability p escapes N independent draws with probability (1 − p)ᴺ < exp(−N·p).
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import compress, product, takewhile
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_finite, values_in
from bayesmeasure.bayes import Model
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    LimitError,
    MeasureError,
    NullSetError,
    UndecidedError,
    allowance,
    count,
    spent,
)
from bayesmeasure.core.budget import budget
from bayesmeasure.domains import granted, points
from bayesmeasure.measures import Measure, total_variation
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.operations import stand_ins
from bayesmeasure.statistics import instances
from bayesmeasure.symbolic import meant

Values = dict[sp.Symbol, sp.Expr]
#: The most outcomes that are gone through, and the most coordinates that are taken as symbols.
_MOST_OUTCOMES, _MOST_SYMBOLS = 5000, 200
#: The draws from the marginal, and the further data: moderate ones, and counts at their extremes.
_DRAWS, _MODERATE, _EXTREMES = 1000, 20, 60
#: The steps after which no more data are begun, and those for a call of the candidate and for each datum.
_STEPS, _FOR_CALL, _FOR_DATUM = 8e6, 500, 20
#: How many data are taken into the tails, by which factors, and how far off a probability must be there.
_FAR_DRAWS, _FACTORS, _FAR_OFF = 2, (7, 53, 1009), 1e-3
#: exp(−7) is below one in a thousand.
_SURE = 7


class Search(NamedTuple):
    """What was shown of a candidate, in words, or data x and values of the symbols at which it is wrong."""

    shown: str
    x: Any = None
    values: Values = {}  # noqa: RUF012  it is never changed


def at_values(model: Model, candidate: Kernel | None, values: Values) -> tuple[Model, Any]:
    """The model and the candidate, with values for some of their symbols."""
    if candidate is not None and values:
        candidate = Kernel(instances.Substituted(candidate, values))
    return instances.with_values(model, values), candidate


def searched(model: Model, candidate: Kernel) -> Search:
    """The search on a model, for several numbers of observations if that is a symbol."""
    sizes = list(instances.sizes(model, instances.counts_for(candidate._function, model)))
    shown: dict[str, list[str]] = {}
    for seed, size in enumerate(sizes, start=1):
        with suppress(IndexError), budget():  # the candidate may need more data than these
            found = _for_size(*at_values(model, candidate, size), seed, 1 / len(sizes))
            if found.x is not None:
                return found._replace(values=size | found.values)
            shown.setdefault(found.shown, []).extend(map(str, list(size.values())[:1]))
    return Search(
        " ".join(f"For {', '.join(ns)} observations: {words}" if ns else words for words, ns in shown.items())
    )


def _for_size(model: Model, candidate: Kernel, seed: int, share: float) -> Search:
    """The search for one number of observations, with a `share` of the draws and of the work."""
    rng = np.random.default_rng(seed)
    x: tuple[sp.Symbol, ...] = ()
    hint: Values = {}
    if (size := model._likelihood.dimension) <= _MOST_SYMBOLS:
        with suppress(MeasureError, Untraceable), allowance(share * FOR_CLOSED_FORM / 2):
            x = stand_ins(size)
            guess = candidate._function.traced(x, granted)
            verdict = _at_symbols(guess, model.posterior(x if size > 1 else x[0]))
            if verdict is None:
                return Search("The candidate is Bayes' formula at all data.")
            hint = verdict
    symbols = instances.symbols_of(model)
    values = {s: hint[s] for s in symbols} if symbols <= hint.keys() else instances.some_values(model, seed)
    model, candidate = at_values(model, candidate, values)
    trial = _Trial(model, candidate, share * _STEPS)
    pool = list(instances.draws(model, _MODERATE, rng))
    suspects = _around([hint.get(entry) for entry in x], pool[0], rng) if hint else ()
    outcomes = instances.outcomes(model, _MOST_OUTCOMES)
    ends = (draw.point for draw in (*instances.extremes(pool, _EXTREMES), *pool))
    for data in (suspects, ends, outcomes or ()):
        trial.compared = 0
        if (wrong := trial.first_wrong(data)) is not None:
            return Search("", wrong, values)
    if (wrong := trial.first_far_off(_in_the_tails(pool[:_FAR_DRAWS]))) is not None:
        return Search("", wrong, values)
    some = " For the symbols, one choice of values was tried." * bool(values)
    if outcomes is not None and trial.compared == len(outcomes):
        return Search(f"The candidate is Bayes' formula at every outcome.{some}")
    trial = _Trial(model, candidate, share * _STEPS)
    proper, draws = is_finite(model.prior._form.mass), int(share * _DRAWS)
    moderate = (draw.point for draw in instances.draws(model, draws, rng))
    drawn = instances.from_marginal(model, draws, rng) if proper else moderate
    diffuse = list(map(all, zip(*(draw.diffuse for draw in pool), strict=True)))
    if (wrong := trial.first_wrong(x for x in drawn if not _is_rounded(x, diffuse))) is not None:
        return Search("", wrong, values)
    if not proper or trial.compared <= _SURE:
        return Search(
            f"The candidate is Bayes' formula at {trial.compared} more data, and untried at others.{some}"
        )
    return Search(
        f"The candidate is Bayes' formula at {trial.compared:,} draws from the marginal, so it may still be "
        f"wrong on a set of probability below {_SURE / trial.compared:.1g}.{some}"
    )


def _at_symbols(guess: Any, posterior: Measure) -> Values | None:
    """None if the two are shown to be equal at all data, and else values at which they seem to differ."""
    if not isinstance(guess, Measure):
        return {}
    taken = posterior._form.facts
    if not all(taken.holds(c) for c in guess._form.conditions):  # there the candidate is no measure
        return {}
    verdict = comparison.equal(guess._form, posterior._form)
    return None if verdict.status == "proved" else values_in(verdict)


def _around(entries: list[Any], like: instances.Draw, rng: np.random.Generator) -> Iterator[Any]:
    """Data at a suspect point, with its continuous entries moved a little, since one point may be null."""
    for reach in (1e-2, 1e-6):
        yield points.key(
            [
                drawn if entry is None else float(entry) + reach * rng.normal() if diffuse else entry
                for entry, drawn, diffuse in zip(entries, like.entries, like.diffuse, strict=True)
            ]
        )


def _in_the_tails(pool: list[instances.Draw]) -> Iterator[Any]:
    for x, factor in product(pool, _FACTORS):
        yield from (far.point for far in instances.further_out(x, factor))


def _is_rounded(x: Any, diffuse: list[bool]) -> bool:
    """Whether a continuous entry is a whole number. It has then been rounded, perhaps onto a null set."""
    return any(entry % 1 == 0 for entry in compress(points.flatten(x), diffuse))


class _Trial:
    """The candidate against Bayes' formula at one x after another, for a model without symbols."""

    def __init__(self, model: Model, candidate: Kernel, steps: float) -> None:
        self.model, self.candidate, self.end = model, candidate, spent() + steps
        self.exchangeable = instances.is_exchangeable(model)
        self.posteriors: dict[Hashable, Measure] = {}
        self.compared = 0

    def first_wrong(self, data: Iterable[Any]) -> Any:
        for x in data:
            if spent() > self.end:
                break
            count(_FOR_CALL + _FOR_DATUM * self.model._likelihood.dimension)
            with suppress(UndecidedError, LimitError, ArithmeticError):  # such data show nothing
                if not self._holds(x):
                    # The rounding in the candidate's own arithmetic must not count against it.
                    exact = points.key([meant(e) if isinstance(e, float) else e for e in points.flatten(x)])
                    self.posteriors.clear()
                    if not self._holds(exact):
                        return exact
                self.compared += 1
        return None

    def first_far_off(self, data: Iterable[Any]) -> Any:
        """In the tails a candidate's own floats may overflow or round to 1, so only a large gap counts."""
        for x in takewhile(lambda _: spent() < self.end, data):
            with suppress(ValueError, ArithmeticError, LookupError):
                right, guess = self.model.posterior(x), self.candidate(x)
                verdict = guess.equals(right)
                if verdict.status == "refuted" and total_variation(guess, right) > _FAR_OFF:
                    return x
        return None

    def _holds(self, x: Any) -> bool:
        key = frozenset(Counter(points.flatten(x)).items()) if self.exchangeable else x
        try:
            if key not in self.posteriors:
                self.posteriors[key] = self.model.posterior(x)
        except NullSetError:
            return True
        try:
            guess = self.candidate(x)
        except MeasureError as error:
            if type(error) is not MeasureError:
                raise
            return False  # it is no measure there
        return bool(guess.equals(self.posteriors[key]))
