"""σ(X) = {X⁻¹(B) : B Borel} is the least σ-algebra for which X is measurable."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from bayesmeasure.core import Verdict
from bayesmeasure.spaces import names
from bayesmeasure.spaces.information import (
    Information,
    algebra_of,
    common_outcomes,
    is_inexact,
    pieces_of,
    region_of,
)
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Algebra, Condition, Outcomes, Values
from bayesmeasure.spaces.variables import Event


class SigmaAlgebra(Information):
    """A sub-σ-algebra of a probability space. It comes from `sigma`.

    ``G | H`` is the join σ(G ∪ H) and ``G & H`` the meet G ∩ H. ``G <= H`` is a verdict, while
    ``G == H`` and ``A in G`` are plain truth values. All of them see null outcomes.

    Examples
    --------
    >>> X = bm.joint(X=bm.Finite([-1, 0, 1, 2])).X
    >>> G = bm.sigma(X**2)
    >>> G
    σ(X^2) = σ({-1, 1}, {0}, {2})
    >>> (X != 0) in G, (X > 0) in G
    (True, False)
    >>> (G | bm.sigma(X > 0)) == bm.sigma(X)
    True
    """

    def __init__(self, outcomes: Outcomes, algebra: Algebra, name: Name, inexact: bool = False) -> None:
        self._outcomes, self._algebra, self._name, self._inexact = outcomes, algebra, name, inexact

    @property
    def _values(self) -> Values:  # type: ignore[override]
        return self._outcomes.generators(self._algebra)

    @cached_property
    def atoms(self) -> tuple[Event, ...]:
        """The smallest nonempty events, where they are finitely many and so generate it.

        Examples
        --------
        >>> bm.sigma(bm.joint(X=bm.DiscreteUniform(1, 6)).X % 3).atoms
        ({1, 4}, {2, 5}, {3, 6})
        """
        atoms = self._outcomes.atoms(self._algebra)
        return tuple(_Atom(self, atoms, i) for i in range(len(atoms)))

    def completion(self) -> "SigmaAlgebra":
        """The σ-algebra with the null events of the space added.

        Examples
        --------
        >>> S = bm.ProbabilitySpace(bm.Finite({"a": 1, "b": 0, "c": 0}))
        >>> len(S.trivial.atoms), len(S.trivial.completion().atoms)
        (1, 3)
        """
        name = self._name.inside("completion({})", r"\overline{{}}")
        return SigmaAlgebra(self._outcomes, self._outcomes.completion(self._algebra), name, self._inexact)

    def named(self, name: str) -> "SigmaAlgebra":
        """The same σ-algebra, printed under another name.

        Examples
        --------
        >>> X = bm.joint(X=bm.Uniform(-1, 1)).X
        >>> bm.E(X, given=bm.sigma(X**2).named("G")).name
        'E[X | G]'
        """
        return SigmaAlgebra(self._outcomes, self._algebra, names.word(name), self._inexact)

    def _with(self, operator: str, other: "SigmaAlgebra") -> "SigmaAlgebra":
        outcomes = common_outcomes(self, other)
        algebra = (outcomes.join if operator == "join" else outcomes.meet)(self._algebra, other._algebra)
        name = names.infix(self._name, operator, other._name)
        return SigmaAlgebra(outcomes, algebra, name, is_inexact(self, other))

    def __or__(self, other: Any) -> "SigmaAlgebra":
        return self._with("join", sigma(other))

    def __and__(self, other: Any) -> "SigmaAlgebra":
        return self._with("meet", sigma(other))

    def __le__(self, other: Any) -> Verdict:
        return common_outcomes(self, other).included(self._algebra, sigma(other)._algebra)

    def __ge__(self, other: Any) -> Verdict:
        return sigma(other) <= self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SigmaAlgebra) or other._outcomes.identity != self._outcomes.identity:
            return False
        verdicts = (self <= other, other <= self)
        return all(verdict.status != "refuted" for verdict in verdicts) and all(verdicts)

    def __hash__(self) -> int:
        return hash(self._outcomes.identity)

    def __contains__(self, A: Any) -> bool:
        if isinstance(A, Information) and not isinstance(A, Event):
            raise TypeError("The members of a σ-algebra are events. Use X.is_measurable(G) or H <= G.")
        outcomes = common_outcomes(self, A)
        condition = (
            A._condition if isinstance(A, Event) else outcomes.preimage(outcomes.coordinates, region_of(A))
        )
        return bool(outcomes.measurable((outcomes.indicator(condition),), self._algebra))

    def _shown(self) -> Name:
        return self._outcomes.show_algebra(self._algebra, self._name)


class _Atom(Event):
    """An atom, whose set is only written out when it is used: there may be a million of them."""

    def __init__(self, G: SigmaAlgebra, atoms: Sequence[Condition], index: int) -> None:
        super().__init__(G._outcomes, None, None, G._inexact)
        self._atoms, self._index = atoms, index

    @property
    def _condition(self) -> Condition:
        return self._atoms[self._index]


def sigma(*generators: Information | Sequence[Information]) -> SigmaAlgebra:
    """The least σ-algebra that holds some events and σ-algebras and makes some random variables measurable.

    Parameters
    ----------
    *generators : Event, RandomVariable, SigmaAlgebra, or lists of these

    Examples
    --------
    >>> S = bm.ProbabilitySpace(bm.Finite(range(6)))
    >>> bm.sigma(S.event({0, 1, 2}), S.event({2, 3})).atoms
    ({0, 1}, {2}, {3}, {4, 5})
    """
    pieces = [piece for generator in generators for piece in pieces_of(generator)]
    if len(pieces) == 1 and isinstance(pieces[0], SigmaAlgebra):
        return pieces[0]
    if not pieces:
        raise TypeError("sigma needs a generator to know its space. The σ-algebra of none is S.trivial.")
    outcomes = common_outcomes(*pieces)
    name = names.applied(names.SIGMA, *(piece._name.braced() for piece in pieces))
    return SigmaAlgebra(outcomes, algebra_of(outcomes, pieces), name, is_inexact(*pieces))


def trivial(outcomes: Outcomes) -> SigmaAlgebra:
    """{∅, Ω}."""
    return SigmaAlgebra(outcomes, outcomes.generate(()), Name("{∅, Ω}", r"\{\emptyset, \Omega\}"))
