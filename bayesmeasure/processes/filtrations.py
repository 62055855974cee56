"""A filtration is an increasing sequence of σ-algebras; T is a stopping time if each {T = n} is in Fₙ."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import or_
from typing import Any

import sympy as sp

from bayesmeasure.core import MeasureError, Provenance, UndecidedError, Verdict, all_of, provenance_of
from bayesmeasure.domains import SetLike, whole_number
from bayesmeasure.processes.paths import first_entry
from bayesmeasure.spaces import (
    Condition,
    Information,
    Name,
    RandomVariable,
    SigmaAlgebra,
    Values,
    almost_surely,
    as_variable,
    common_outcomes,
    is_inexact,
    minimum,
    names,
    region_of,
    sigma,
)

_F = Name("F", r"\mathcal{F}")


def process_of(Xs: object, *others: Any) -> list[RandomVariable]:
    """A list of random variables on one space. Numbers among them, such as a start, are constants."""
    if not isinstance(Xs, Iterable):
        raise TypeError(f"A process is a list of random variables, not {type(Xs).__name__}.")
    items = list(Xs)
    if not items:
        raise MeasureError("A process needs at least one random variable.")
    outcomes = common_outcomes(*items, *others)
    return [as_variable(item, outcomes) for item in items]


class Filtration(names.Shown):
    """σ-algebras F₀ ⊆ F₁ ⊆ … ⊆ F_N, indexed from 0.

    Parameters
    ----------
    algebras : list of SigmaAlgebra
        It is a `MeasureError` if they do not increase.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> F = bm.Filtration.natural([0, X, X + Y])
    >>> [len(G.atoms) for G in F]
    [1, 2, 4]
    """

    def __init__(self, algebras: Iterable[Any]) -> None:
        if isinstance(algebras, Information) or not isinstance(algebras, Iterable):
            raise TypeError("A filtration is made from a list of σ-algebras, or by Filtration.natural(Xs).")
        self._algebras = tuple(map(sigma, algebras))
        if not self._algebras:
            raise MeasureError("A filtration needs at least one σ-algebra.")
        for n, (G, H) in enumerate(pairwise(self._algebras)):
            if not (verdict := G <= H):
                raise MeasureError(
                    f"A filtration must increase, but F[{n}] is not in F[{n + 1}]. {verdict.reason}"
                )

    @classmethod
    def natural(cls, Xs: Iterable[Any]) -> "Filtration":
        """The filtration Fₙ = σ(X₀, …, Xₙ) of a process: a list, or an infinite sequence.

        Examples
        --------
        >>> S = bm.joint(X=bm.Normal(0, 1), Y=bm.Normal(0, 1))
        >>> bm.Filtration.natural([S.X, S.X + S.Y])[1] == bm.sigma(S.X, S.Y)
        True
        """
        if is_endless(Xs):
            return Endless(Xs)
        process = process_of(Xs)
        outcomes, inexact = process[0]._outcomes, is_inexact(*process)
        shown = [X._name for X in process]
        filtration = cls.__new__(cls)  # joins increase, so there is nothing to check
        filtration._algebras = tuple(
            SigmaAlgebra(outcomes, algebra, names.applied(names.SIGMA, *shown[: n + 1]), inexact)
            for n, algebra in enumerate(accumulate((X._algebra for X in process), outcomes.join))
        )
        return filtration

    def __len__(self) -> int:
        return len(self._algebras)

    def __iter__(self) -> Iterator[SigmaAlgebra]:
        return iter(self._algebras)

    def __getitem__(self, n: Any) -> Any:
        return Filtration(self._algebras[n]) if isinstance(n, slice) else self._algebras[n]

    @property
    def _provenance(self) -> Provenance:
        return provenance_of(self._algebras)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Filtration) and self._algebras == other._algebras

    def __hash__(self) -> int:
        return hash(self._algebras)

    def at(self, T: RandomVariable | int) -> SigmaAlgebra:
        """F_T = {A : A ∩ {T = n} ∈ Fₙ for each n}, what is known at the stopping time T.

        Examples
        --------
        >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
        >>> Xs = [0, X, X + Y]
        >>> bm.Filtration.natural(Xs).at(bm.hitting_time(Xs, {1})).atoms
        ({(-1, -1)}, {(-1, 1)}, {(1, -1), (1, 1)})
        """
        (T,) = process_of([T], self[0])
        if not (verdict := is_stopping_time(T, self)):
            failed = next(step for step in verdict.steps.values() if step.status == "refuted")
            raise MeasureError(f"{T.name} is not a stopping time. {verdict.reason} {failed.reason}")
        omega = T._outcomes
        # What generates Fₙ is known at time T exactly on {T ≥ n}.
        seen = list(T._values)
        earlier: Values = ()
        for n, G in enumerate(self):
            new = [value for value in G._values if not any(value is old for old in earlier)]
            seen += [omega.cases([(value, _when(T, ">=", n))], omega.constant(0)) for value in new]
            earlier = G._values
        algebra = omega.generate(tuple(seen))
        # A null event is in F_T if it is in Fₙ for each time n that T can be.
        complete = [omega.is_complete(G._algebra) for G in self]
        if any(complete) and not omega.everywhere(_when(T, "<", complete.index(True))):
            if not omega.everywhere(_when(T, ">=", complete.index(True))):
                raise UndecidedError("F_T holds only some of the null events. Complete each Fₙ, or none.")
            algebra = omega.completion(algebra)
        return SigmaAlgebra(omega, algebra, names.indexed(_F, T._name), is_inexact(T, *self))

    def _shown(self) -> Name:
        rows = [(names.of_value(n), G._shown()) for n, G in enumerate(self._algebras[: names.SHOWN])]
        return names.table([names.word("n"), names.indexed(_F, names.word("n"))], rows, len(self))


class Endless(Filtration):
    """The natural filtration of an infinite sequence. Its index may be a symbol."""

    def __init__(self, X: Any) -> None:
        self._sequence, self._algebras = X, (sigma(X[:1]),)

    def __len__(self) -> int:
        raise TypeError("This filtration has no end. Index it, as in F[n], or take a slice F[:n].")

    def __bool__(self) -> bool:
        return True

    __iter__ = None  # type: ignore[assignment]

    def __getitem__(self, n: Any) -> Any:
        if isinstance(n, slice):
            return Filtration([self[i] for i in range(len(self) if n.stop is None else n.stop)[n]])
        if whole_number(n, "A time").is_negative:
            raise IndexError("This filtration has no end to count from.")
        G = sigma(self._sequence[: n + 1])
        return SigmaAlgebra(G._outcomes, G._algebra, names.indexed(_F, names.of_value(n)), G._inexact)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Endless) and self._sequence._values == other._sequence._values

    __hash__ = Filtration.__hash__

    def at(self, T: Any) -> SigmaAlgebra:
        raise UndecidedError(
            "F_T needs a finite filtration, such as F[:n]. One can condition on T and on X[T]."
        )

    def _shown(self) -> Name:
        n = sp.Symbol("n", integer=True, nonnegative=True)
        return names.equation(self[n]._name, sigma(self._sequence[: n + 1])._name)


def is_endless(Xs: Any) -> bool:
    """Whether a process is an infinite vector."""
    return isinstance(Xs, RandomVariable) and Xs._length is sp.oo


def as_filtration(F: Any) -> Filtration:
    return F if isinstance(F, Filtration) else Filtration(F)


def _when(T: RandomVariable, relation: str, n: int) -> Condition:
    """The set {T = n}, {T ≥ n} or the like."""
    if len(T._values) != 1:
        raise TypeError(f"A time is a number, but {T.name} is a vector.")
    return T._outcomes.compare(relation, T._values[0], T._outcomes.constant(n))


def _moments(T: RandomVariable, count: int) -> tuple[list[Condition], Verdict]:
    """The sets {T = n} for n < count, and whether they cover Ω."""
    moments = [_when(T, "==", n) for n in range(count)]
    verdict = T._outcomes.everywhere(reduce(or_, moments))
    if verdict.status == "refuted":
        reason = f"{T.name} is not one of the times 0, …, {count - 1} at every outcome."
        return moments, Verdict("refuted", reason, verdict.witness)
    return moments, verdict


def is_stopping_time(T: RandomVariable | int, F: Filtration) -> Verdict:
    """Whether T takes its values among the times of F, and {T = n} is in F[n] for each n.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> F = bm.Filtration.natural([0, X, X + Y])
    >>> bm.is_stopping_time(1 + (X > 0).indicator, F).status
    'proved'
    """
    F = as_filtration(F)
    (T,) = process_of([T], F[0])
    omega = T._outcomes
    if isinstance(F, Endless):
        n = sp.Dummy("n", integer=True, nonnegative=True)
        is_time = T._values[0].is_integer and T._values[0].is_nonnegative
        steps = {
            "values": Verdict("proved", "It is a whole number ≥ 0, or ∞.")
            if is_time
            else almost_surely((T >= 0) & (T % 1 == 0)),
            "{T ≤ n} is in F[n]": (n >= T).indicator.is_measurable(F[n]),
        }
        return all_of(steps, "Whether T ≤ n is known at time n, for every n.")
    moments, covered = _moments(T, len(F))
    steps = {"values": covered}
    for n, (moment, G) in enumerate(zip(moments, F, strict=True)):
        steps[f"{{T = {n}}} is in F[{n}]"] = omega.measurable((omega.indicator(moment),), G._algebra)
    return all_of(steps, "Whether T = n is known at time n, for each n.")


def hitting_time(Xs: Iterable[Any], B: SetLike, start: int = 0) -> RandomVariable:
    """The first n ≥ `start` at which Xs[n] is in the set B.

    Parameters
    ----------
    Xs : list of RandomVariable, or an infinite sequence
        The sequence is a Markov chain, has independent entries of one law, or is their `cumsum`.
    B : set or predicate
    start : int
        With 1, it is the time of the first return.

    Returns
    -------
    RandomVariable
        If there is no such n, it is the last index of a list, and ``sp.oo`` for an infinite sequence.

    Examples
    --------
    >>> X, Y, Z = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 3).coordinates
    >>> T = bm.hitting_time([0, X, X + Y, X + Y + Z], {1})
    >>> T((1, -1, 1)), T((-1, 1, 1)), bm.E(T)
    (1, 3, 2)
    >>> walk = bm.joint(X=bm.MarkovChain(0, lambda s: bm.Finite([s - 1, s - 1, s + 1]))).X
    >>> bm.P(bm.hitting_time(walk, {3}) < sp.oo)
    1/8
    """
    if not (first := whole_number(start, "start")).is_Integer or first < 0:
        raise MeasureError(f"start must be a whole number ≥ 0, not {start}.")
    if is_endless(Xs):
        X: Any = Xs
        omega, time = first_entry(X, B, first)
        return RandomVariable(omega, (time,), names.word("T"), X._inexact or region_of(B).inexact)
    process = process_of(Xs)
    if first >= len(process):
        raise MeasureError(
            f"The process has the times 0, …, {len(process) - 1}, so it cannot start at {start}."
        )
    omega, hits = process[0]._outcomes, [X.isin(B) for X in process]
    branches = [(omega.constant(n), hit._condition) for n, hit in enumerate(hits[:-1]) if n >= first]
    time = omega.cases(branches, omega.constant(len(hits) - 1))
    return RandomVariable(omega, (time,), names.word("T"), is_inexact(*hits))


def _stopped_at(M: Any, T: RandomVariable, n: Any) -> RandomVariable:
    time = minimum(T, n)
    if is_endless(M):
        return M[time]
    k = sp.Dummy("k", integer=True, nonnegative=True)
    term = as_variable(M(k), T._outcomes)
    values = tuple(value.xreplace({k: time._values[0]}) for value in term._values)
    return RandomVariable(
        T._outcomes, values, names.indexed(names.word("M"), time._name), is_inexact(term, T)
    )


def stopped(Xs: Any, T: Any) -> Any:
    """The stopped process, X_{n∧T} for each n.

    For a list it is a list, whose last entry is X_T. For an infinite sequence, or a function of n, it is a
    function of n.

    Examples
    --------
    >>> X, Y = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 2).coordinates
    >>> Xs = [0, X, X + Y]
    >>> [M((1, -1)) for M in bm.stopped(Xs, bm.hitting_time(Xs, {1}))]
    [0, 1, 1]
    """
    if is_endless(Xs) or (callable(Xs) and not isinstance(Xs, RandomVariable)):
        return partial(_stopped_at, Xs, T)
    process = process_of(Xs, T)
    (T,) = process_of([T], process[0])
    if len({len(X._values) for X in process}) > 1:
        raise MeasureError("The terms of the process must all have one number of coordinates.")
    omega, last = T._outcomes, len(process) - 1
    moments = [_when(T, "==", n) for n in range(last)]
    if omega.everywhere(reduce(or_, moments, _when(T, ">=", last))).status == "refuted":
        raise MeasureError(f"{T.name} must take its values among the times 0, 1, 2, ….")
    result = []
    for n, X in enumerate(process):
        values = tuple(
            omega.cases([(process[k]._values[i], moments[k]) for k in range(n)], value)
            for i, value in enumerate(X._values)
        )
        name = names.indexed(names.word("X"), names.infix(names.of_value(n), "meet", T._name))
        result.append(RandomVariable(omega, values, name, is_inexact(T, *process)))
    return result
