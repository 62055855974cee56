"""The Dirichlet process DP(α) is the law of a random probability measure P for which

    (P(A₁), …, P(Aₖ)) ~ Dirichlet(α(A₁), …, α(Aₖ))

on every partition. It is drawn by breaking a stick: P = Σ wᵢ δ_{Yᵢ}, where each wᵢ takes a Beta(1, α(Ω))
part of the mass that is left, and the Yᵢ are independent with the law α/α(Ω).
"""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import approximate, total
from bayesmeasure.core import MOST_OUTCOMES, LimitError, MeasureError, UndecidedError, Verdict
from bayesmeasure.domains import Function, Seed, indicator, points
from bayesmeasure.measures import Finite, Measure, Wrapped, form_of
from bayesmeasure.measures.interop.conversion import as_measure
from bayesmeasure.measures.kernels import binding
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.operations import (
    OF_FORMULAS,
    OF_SETS,
    combining,
    image,
    integral,
    marginal,
    normalising,
)
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Region, as_number, as_point, substituted
from bayesmeasure.nonparametric import singularity
from bayesmeasure.nonparametric.realisation import Reading, count_of_draws
from bayesmeasure.nonparametric.urn import OverBase, urn
from bayesmeasure.regions import Case
from bayesmeasure.symbolic import substitute

#: A draw is cut where this much of its mass is left.
LEFT_OVER = 1e-9


class Process(OverBase):
    """DP(α). Its one coordinate is a measure, so it is never written out."""

    dimension = 1

    def at(self, values: Mapping[Any, Any]) -> Form:
        return Process(self._base_at(values))

    def _written_out(self) -> NoReturn:
        raise UndecidedError(
            "The points of a Dirichlet process are measures, and this needs numbers. Take "
            "pushforward(lambda P: P(A)) for the shares of sets, or (lambda P: P ** n) @ process for draws."
        )


class Functional(OverBase):
    """The law of formulas in integrals ∫ g dP. It has moments and draws, but no density in closed form."""

    def __init__(self, reading: Reading, exprs: Sequence[sp.Expr]) -> None:
        super().__init__(reading.base.marked(inexact=reading.inexact))
        self.reading, self.exprs, self.dimension = reading, tuple(exprs), len(exprs)
        mentioned = sp.Tuple(*exprs, *reading.integrands.values()).free_symbols
        self.parameters = reading.base.parameters | mentioned - {*reading.x, *reading.integrands}

    def at(self, values: Mapping[Any, Any]) -> Form:
        reading = self.reading.at(self._base_at(values), values)
        return Functional(reading, [substitute(expr, values) for expr in self.exprs])

    def _written_out(self) -> NoReturn:
        raise UndecidedError(
            "Unless g is simple, the law of ∫ g dP has no closed form. Ask for its moments, or use sample()."
        )


def broken_sticks(base: Form, n: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """The points and weights of n draws. The last point of each takes what was left."""
    mass, depth = float(approximate(base.mass).centre), -math.log(LEFT_OVER)
    if n * (1 + mass * depth) > MOST_OUTCOMES:
        raise LimitError(
            f"A draw has about {depth:.0f} atoms for each unit of the base's mass, and one call of sample is "
            f"limited to {MOST_OUTCOMES:,} atoms."
        )
    # −log(mass left) moves by Exponential(α(Ω)) steps, so the breaks are a Poisson process.
    counts = rng.poisson(mass * depth, size=n)
    places = draws(normalising.normalised(base), int(counts.sum()) + n, rng)
    lefts = (np.exp(-np.sort(np.append(rng.uniform(0, depth, k), [0, np.inf]))) for k in counts)
    weights = [-np.diff(left) for left in lefts]
    return list(zip(np.split(places, np.cumsum(counts + 1)[:-1]), weights, strict=True)) if n else []


class DirichletProcess(Measure):
    """The Dirichlet process, a law whose points are probability measures.

    A function of its point P may ask for ``P(A)``, ``P.cdf(x)``, ``P.integrate(g)``, ``P.mean()`` and
    ``P.variance()``, and a kernel may draw from it, as ``lambda P: P ** n`` does.

    Parameters
    ----------
    base : Measure
        A finite measure α other than 0. The mean of P is α/α(Ω), and a larger mass α(Ω) keeps P closer to it.

    Examples
    --------
    >>> prior = bm.DirichletProcess(4 * bm.Uniform(0, 1))
    >>> prior.pushforward(lambda P: P.cdf(sp.Rational(1, 4)))
    Beta(1, 3)
    >>> bm.Model(prior, lambda P: P**2).posterior([1, 1])
    DirichletProcess(4·Uniform(0, 1) + 2·Dirac(1))
    """

    _raw: Process

    def __init__(self, base: Measure) -> None:
        form = as_measure(base)._form
        if isinstance(form, Process):
            raise TypeError("The base must be a measure on points, and not on measures.")
        try:
            _, taken = normalising.normaliser([Case(form.mass)], form.facts)
        except normalising.Degenerate as error:
            raise MeasureError(
                "The base of a Dirichlet process must have a finite mass other than 0, and this one has mass "
                f"{'∞' if error.infinite else 0}."
            ) from None
        self.__dict__.update(Measure._of(Process(form.marked(taken))).__dict__)

    @staticmethod
    def _of(form: Any) -> Measure:
        measure = Measure._of(form)
        if isinstance(form, Process):
            object.__setattr__(measure, "__class__", DirichletProcess)
        return measure

    @property
    def _base(self) -> Measure:
        return Measure._of(self._raw.base.marked(self._raw.conditions, self._raw.inexact))

    @property
    def family(self) -> Any:
        """`DirichletProcess`."""
        return DirichletProcess

    @property
    def params(self) -> dict[str, Any]:
        """``{"base": α}``."""
        return {"base": self._base}

    def mean(self) -> Measure:
        """The measure A ↦ E[P(A)] = α(A)/α(Ω), which is also the law of one draw from P.

        Examples
        --------
        >>> bm.DirichletProcess(3 * bm.Normal(0, 1)).mean()
        Normal(0, sd=1)
        """
        return self._base.normalize()

    def sample(self, n: int, rng: Seed = None) -> list[Measure]:  # type: ignore[override]
        """A list of n draws, each a `Finite` measure that is cut where 10⁻⁹ of the mass is left.

        Examples
        --------
        >>> [P] = bm.DirichletProcess(bm.Normal(0, 1)).sample(1, rng=0)
        >>> round(P(P.atoms), 8)
        1.0
        """
        if not isinstance(n, Integral) or isinstance(n, bool):
            raise TypeError(f"n must be an integer, not {n!r}.")
        if n < 0:
            raise MeasureError(f"n must not be negative, but n = {n}.")
        base = self._probability("sample", numeric=True).base
        return [
            Finite(places[:, 0] if base.dimension == 1 else list(map(tuple, places.tolist())), weights)
            for places, weights in broken_sticks(base, int(n), np.random.default_rng(rng))
        ]

    def __lshift__(self, other: Measure) -> Verdict:
        return singularity.absolutely_continuous(self._base, _base_of(other))

    def is_singular(self, other: Measure) -> Verdict:
        """Whether two Dirichlet processes live on disjoint sets of measures.

        Examples
        --------
        >>> bm.DirichletProcess(bm.Normal(0, 1)).is_singular(bm.DirichletProcess(2 * bm.Normal(0, 1))).status
        'proved'
        """
        return singularity.singular(self._base, _base_of(other))

    def equals(self, other: Measure) -> Verdict:
        """Whether two Dirichlet processes are one, which they are if their bases are.

        Examples
        --------
        >>> bm.DirichletProcess(bm.Beta(1, 1)).equals(bm.DirichletProcess(bm.Uniform(0, 1))).status
        'proved'
        """
        return singularity.equal(self._base, _base_of(other))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DirichletProcess) and self.equals(other).status == "proved"

    __hash__ = Measure.__hash__


def _base_of(other: Any) -> Measure:
    if not isinstance(other, DirichletProcess):
        error = MeasureError if isinstance(other, Measure) else TypeError
        raise error("A Dirichlet process is a law on measures, and can be compared only with another one.")
    return other._base


def _base_in(form: Process) -> Form:
    return form.base.marked(form.conditions, form.inexact)


@NOTATIONS.rule(20, on=Process)
def _process_written(form: Process, notation: Notation) -> str:
    return notation.call("DirichletProcess", notation.measure(form.base))


@NOTATIONS.rule(20, on=Functional)
def _functional_written(form: Functional, notation: Notation) -> str:
    reading = form.reading
    x = {old: sp.Symbol("x" if len(reading.x) == 1 else f"x_{i + 1}") for i, old in enumerate(reading.x)}
    integrals = {symbol: sp.Function("P")(g.xreplace(x)) for symbol, g in reading.integrands.items()}
    point = notation.point(tuple(expr.xreplace(integrals) for expr in form.exprs))
    return (
        notation.words("law of ") + point + notation.words(" under ") + notation.measure(Process(form.base))
    )


def _law(reading: Reading, exprs: Sequence[sp.Expr]) -> Form:
    return (reading.law(exprs) or Functional(reading, exprs)).marked(inexact=reading.inexact)


@image.rule(10, on=Process)
def of_shares(form: Process, f: Function) -> Form:
    reading = Reading(_base_in(form), f)
    if isinstance(reading.result, Wrapped):
        if count_of_draws(reading.result._raw) != 1:
            raise UndecidedError("The image of a Dirichlet process is found only for a map to numbers.")
        return form
    return _law(reading, as_point(f.made_exact(reading.result)))


@image.rule(10, on=Functional)
def of_functional(form: Functional, f: Function) -> Form:
    return Functional(form.reading, as_point(f.at(form.exprs))).marked(form.conditions, f.inexact)


@marginal.rule(20, on=Functional)
def of_some_functionals(form: Functional, indices: Sequence[int]) -> Form:
    return Functional(form.reading, [form.exprs[i] for i in indices]).marked(form.conditions, form.inexact)


@integral.rule(10, on=Process)
def over_shares(form: Process, f: Function) -> sp.Expr:
    reading = Reading(_base_in(form), f)
    f.inexact |= reading.inexact
    return total(reading.mean_cases(as_number(f.made_exact(reading.result), f)), form.facts)


@integral.rule(10, on=Functional)
def over_functional(form: Functional, f: Function) -> sp.Expr:
    return total(form.reading.mean_cases(f.number_at(form.exprs)), form.facts)


@OF_FORMULAS.rule(10, on=Functional)
def by_the_urn(form: Functional, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case]:
    return form.reading.mean_cases(substitute(expr, dict(zip(symbols, form.exprs, strict=True))))


@OF_SETS.rule(10, on=Process)
def of_event_in_shares(form: Process, region: Region) -> sp.Expr:
    if region.predicate is None:
        raise TypeError("A set of measures is given by a predicate, such as lambda P: P.cdf(0) > 1/2.")
    reading = Reading(_base_in(form), region.predicate)
    region.predicate.inexact |= reading.inexact
    holds = region.predicate.made_exact(reading.result)
    return total(reading.mean_cases(sp.S(indicator(holds))), form.facts)


@draws.rule(20, on=Functional)
def from_sticks(form: Functional, n: int, rng: np.random.Generator) -> np.ndarray:
    reading, sticks = form.reading, broken_sticks(form.base, n, rng)
    integrands = [quadrature.function(g, reading.x) for g in reading.integrands.values()]
    integrals = [np.array([np.sum(w * g(*y.T.astype(float))) for y, w in sticks]) for g in integrands]
    values = (quadrature.function(expr, tuple(reading.integrands))(*integrals) for expr in form.exprs)
    return np.column_stack([np.broadcast_to(column, n) for column in values])


class _AtShares:
    """A measure in the integrals of P, as a kernel of the shares of a partition."""

    def __init__(self, form: Form, symbols: Sequence[sp.Symbol], integrals: dict[sp.Symbol, sp.Expr]) -> None:
        self.form, self.symbols, self.integrals = form, symbols, integrals

    def __call__(self, *shares: Any) -> Measure:
        values = dict(zip(self.symbols, points.coordinates(shares), strict=True))
        pairs = [(symbol, substitute(value, values)) for symbol, value in self.integrals.items()]
        return Measure._of(substituted(self.form, pairs))


def mixed(reading: Reading) -> Form:
    """∫ K(P) DP(dP), for the reading of a kernel K."""
    value = form_of(reading.result)
    if (count := count_of_draws(value)) is not None:
        return urn(reading.base.marked(value.conditions), count)
    if reading.shares is None:
        raise UndecidedError("A kernel may depend on ∫ g dP only for a simple g, as it does on P(A).")
    law, symbols, integrals = reading.shares
    return binding.mixture(law, binding.bind(law, Function(_AtShares(value, symbols, integrals))))


@binding.MIXTURES.rule(10, on=Process)
def over_process(form: Process, kernel: Function) -> Form:
    return mixed(Reading(_base_in(form), kernel))


def with_atoms(base: Form, atoms: Form) -> DirichletProcess:
    """DP(α + Σ δ_{xᵢ}), the posterior."""
    return DirichletProcess._of(Process(combining.summed([base, atoms])))  # type: ignore[return-value]
