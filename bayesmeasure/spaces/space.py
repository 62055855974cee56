"""A probability space is a set Ω, a σ-algebra of events, and a measure ℙ on them with ℙ(Ω) = 1."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.domains import Data, Function, Map, SetLike, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import names
from bayesmeasure.spaces.algebras import SigmaAlgebra, sigma, trivial
from bayesmeasure.spaces.hierarchy import listed, variable_of
from bayesmeasure.spaces.information import Information, common_outcomes, region_of
from bayesmeasure.spaces.kinds import outcomes_of
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.variables import Event, RandomVariable, as_variable
from bayesmeasure.symbolic import is_number


class ProbabilitySpace(names.Shown):
    """The space (Ω, F, ℙ) of a probability measure, whose declared support is Ω.

    Parameters
    ----------
    measure : Measure
        Of mass 1. It may be finite, countable, continuous or mixed.
    sigma_algebra : list of sets, optional
        Sets that generate F. Without it, F is all the Borel sets.

    Examples
    --------
    >>> S = bm.ProbabilitySpace(bm.Finite({"rain": 1, "cloud": 2, "sun": 5}).normalize())
    >>> X = S.variable({"rain": 10, "cloud": 4, "sun": 0}, name="X")
    >>> bm.E(X, given=bm.sigma(X > 0))
    ω      P    E[X | σ({X > 0})]
    rain   1/8  6
    cloud  1/4  6
    sun    5/8  0
    """

    def __init__(self, measure: Measure, sigma_algebra: Iterable[Any] | None = None) -> None:
        if not isinstance(measure, Measure):
            raise TypeError(f"A probability space needs a Measure, such as Finite(...), not {measure!r}.")
        self._outcomes = omega = outcomes_of(measure)
        if sigma_algebra is not None:
            if not isinstance(sigma_algebra, list | tuple | set | frozenset):
                raise TypeError(f"sigma_algebra is a list of generating sets, not {sigma_algebra!r}.")
            omega.coarse = sigma(self.trivial, [self.event(A) for A in sigma_algebra])._algebra

    @classmethod
    def _on(cls, outcomes: Outcomes) -> "ProbabilitySpace":
        space = cls.__new__(cls)
        space._outcomes = outcomes
        return space

    @property
    def measure(self) -> Measure:
        """The probability measure ℙ.

        Examples
        --------
        >>> bm.joint(x=bm.Beta(2, 3)).measure
        Beta(2, 3)
        """
        return self._outcomes.measure

    @cached_property
    def coordinates(self) -> tuple[RandomVariable, ...]:
        """The random variables ω ↦ ωᵢ, one for each coordinate.

        Examples
        --------
        >>> X, Y = bm.ProbabilitySpace(bm.Poisson(2) * bm.Exponential(1)).coordinates
        >>> X.law(), bm.E(X * Y)
        (Poisson(2), 2)
        """
        omega = self._outcomes
        pairs = zip(omega.coordinates, omega.coordinate_names(), strict=True)
        return tuple(
            RandomVariable(omega, (value,), name, getattr(value, "inexact", False)) for value, name in pairs
        )

    def __getattr__(self, name: str) -> RandomVariable:
        named = {} if name.startswith("_") else self._outcomes.named
        if name not in named:
            known = f" Its variables are {listed(named)}." if named else ""
            raise AttributeError(f"The space has no attribute or variable {name!r}.{known}")
        return variable_of(self._outcomes, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._outcomes.named]

    @cached_property
    def trivial(self) -> SigmaAlgebra:
        """The least σ-algebra, {∅, Ω}.

        Examples
        --------
        >>> bm.ProbabilitySpace(bm.Finite([1, 2, 3])).trivial.atoms
        ({1, 2, 3},)
        """
        return trivial(self._outcomes)

    @cached_property
    def sigma_algebra(self) -> SigmaAlgebra:
        """F, the σ-algebra of all events.

        Examples
        --------
        >>> bm.ProbabilitySpace(bm.Finite([1, 2, 3]), [{1}]).sigma_algebra.atoms
        ({1}, {2, 3})
        """
        return SigmaAlgebra(self._outcomes, self._outcomes.own_algebra(), Name("F", r"\mathcal{F}"))

    def variable(self, f: Map | Data, name: str | None = None) -> RandomVariable:
        """The random variable ω ↦ f(ω).

        Parameters
        ----------
        f : function, dict, array or number
            An array holds the values in the order of the points of a finite space.
        name : str, optional

        Examples
        --------
        >>> S = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2)
        >>> bm.E(S.variable(lambda u, v: u * v))
        1/4
        """
        omega, shown = self._outcomes, names.word("X" if name is None else name)
        if isinstance(f, RandomVariable | Event) or (is_number(f) and not callable(f)):
            common_outcomes(self.trivial, f)
            X = as_variable(f, omega)
            return X if name is None else X._renamed(shown)
        if points.is_sequence(f):
            values = omega.from_array(f)
            return RandomVariable(omega, values, shown, any(getattr(v, "inexact", False) for v in values))
        function = Function(f, "A random variable")
        values = omega.call(function, omega.coordinates)
        if name is None and (called := getattr(f, "__name__", "<")).isidentifier():
            shown = names.word(called)
        return RandomVariable(omega, values, shown, function.inexact)

    def event(self, A: SetLike, name: str | None = None) -> Event:
        """The event of the outcomes in A, which is a SymPy set, a Python set or a predicate.

        Examples
        --------
        >>> S = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2)
        >>> bm.P(S.event(lambda u, v: u + v < 1))
        1/2
        """
        omega = self._outcomes
        if isinstance(A, Event):
            common_outcomes(self.trivial, A)
            return A if name is None else Event(omega, A._condition, names.word(name), A._inexact)
        condition = omega.preimage(omega.coordinates, region := region_of(A))
        return Event(omega, condition, None if name is None else names.word(name), region.inexact)

    def regular_conditional(self, G: Information | Sequence[Information]) -> Kernel:
        """The kernel ω ↦ ℙ( · | G)(ω).

        Examples
        --------
        >>> S = bm.ProbabilitySpace(bm.Finite([1, 2, 3, 4]))
        >>> S.regular_conditional(bm.sigma(S.event({1, 2})))(1)({2})
        1/2
        """
        G = sigma(G)
        common_outcomes(self.trivial, G)
        G._require_measurable()
        return self._outcomes.law_given_algebra(self._outcomes.coordinates, G._algebra, G._inexact)

    def _shown(self) -> Name:
        variables = [names.word(name) for name, part in self._outcomes.named.items() if part != slice(0)]
        subject = names.listing(variables).within(names.ATOM) if variables else names.OMEGA
        law = Name(repr(self.measure), sp.latex(self.measure))
        shown = Name(f"{subject.text} ~ {law.text}", rf"{subject.latex} \sim {law.latex}")
        if self._outcomes.coarse is not None:
            shown = names.listing([shown, self.sigma_algebra._shown()])
        return shown.inside("ProbabilitySpace({})", r"\left(\Omega, \mathcal{F}, \mathbb{P}\right):\ {}")
