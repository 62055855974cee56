"""lim sup Aₙ = ⋂ₘ ⋃ₙ≥ₘ Aₙ is the event that infinitely many of the Aₙ occur.

By the lemmas of Borel and Cantelli it is null if Σ P(Aₙ) < ∞, and else sure if they are independent.
Events that are independent given some variables θ so recur on {Σ P(Aₙ | θ) = ∞}.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.analysis import Split, Unknown
from bayesmeasure.answers.limits import Oscillates, by_signs, diverges, truths
from bayesmeasure.convergence.laws_of_sums import Sample
from bayesmeasure.convergence.tails import Tail, eventually
from bayesmeasure.convergence.views import view_of
from bayesmeasure.core import LimitError, Rules, UndecidedError
from bayesmeasure.domains import indicator
from bayesmeasure.regions import Facts, as_condition, linear, nonnegative
from bayesmeasure.spaces import Event, Outcomes, common_outcomes
from bayesmeasure.symbolic import Continuous, Entry, Ranked, Total, outermost, substitute

#: What a theorem raises where it does not apply, or where a formula is out of reach.
OUT_OF_REACH = (Unknown, Oscillates, UndecidedError, LimitError)

#: How far inside and outside its ends the swing of a sum is tried.
_MARGIN = sp.Rational(1, 10**9)

#: RECURRENCES(sample, Aₙ) is a condition free of n that is almost surely lim sup Aₙ. These may all decline.
RECURRENCES = Rules[sp.Basic | None]()


def _where(holds: Callable[[Facts], bool], sample: Sample) -> sp.Basic:
    """The condition on all the symbols under which something holds. A null case may be left open."""

    def decided(known: Facts) -> bool:
        try:
            return holds(known)
        except Unknown:
            if (where := known.constraints[len(sample.known.constraints) :]) and sample.is_null(where):
                return False
            raise

    return as_condition(where for truth, where in by_signs(decided, sample.known) if truth)


def _with_symbols(condition: sp.Basic, sample: Sample) -> tuple[sp.Basic, dict[sp.Symbol, sp.Expr]]:
    """The condition with a symbol for each entry or statistic that stays, and what those stand for."""
    fixed = {node: sp.Dummy(real=True) for node in outermost(condition) if not sample.is_moving(node)}
    return substitute(condition, fixed), {symbol: node for node, symbol in fixed.items()}


def recurs(omega: Outcomes, condition: Any, n: sp.Symbol, facts: Facts) -> Any:
    """The condition for lim sup Aₙ, up to a null set, or `Unknown`."""
    if not omega.has_formulas or n not in condition.free_symbols:
        return condition
    try:
        view = view_of(omega, condition, n)
        plain = (sample := Sample(view.design, n, facts)).linear(view.formula)
        for find in RECURRENCES:
            try:
                if (found := find(sample, plain)) is not None and not found.has(*view.own):
                    return found
            except (*OUT_OF_REACH, Split):
                continue
    except OUT_OF_REACH:
        pass
    if isinstance(condition, sp.Or):
        return sp.Or(*(recurs(omega, part, n, facts) for part in condition.args))
    chance = omega.probability(condition)
    if any(found for found, _ in by_signs(lambda known: diverges(chance, n, known), facts)):
        raise Unknown
    return sp.false


@RECURRENCES.rule(10)
def by_independence(sample: Sample, condition: sp.Basic) -> sp.Basic | None:
    """Each entry enters a bounded number of the events, so they split into a few independent sequences."""
    n, entries = sample.n, sample.moving(condition)
    if not entries or not all(isinstance(e, Entry) and _is_one_to_one(e.index, sample) for e in entries):
        return None
    plain, meanings = _with_symbols(condition, sample)
    chance = sample.mean(sp.S(indicator(plain)))
    return substitute(_where(lambda known: diverges(chance, n, known), sample), meanings)


def _is_one_to_one(index: sp.Expr, sample: Sample) -> bool:
    step = substitute(index, {sample.n: sample.n + 1}) - index
    is_fixed = sample.design.own.isdisjoint(index.free_symbols)
    return is_fixed and eventually(nonnegative(step - 1), sample.n, sample.facts)


@RECURRENCES.rule(20)
def along_each_path(sample: Sample, condition: sp.Basic) -> sp.Basic:
    """Where nothing random moves with n, this is exact at every outcome."""
    plain, meanings = _with_symbols(sample.pathwise(condition), sample)
    return substitute(_where(lambda known: True in truths(plain, sample.n, known), sample), meanings)


def _solved(condition: sp.Basic, sample: Sample) -> tuple[Any, sp.Expr, sp.Expr] | None:
    """(S, a, c), if the condition compares a·(S − c) with 0 for its one statistic S."""
    if not isinstance(condition, sp.Rel) or len(nodes := outermost(condition)) != 1:
        return None
    left, right = condition.args if isinstance(condition, sp.Eq | sp.Ne) else (condition.gts, condition.lts)
    line = linear(substitute(left - right, {nodes[0]: (s := sp.Dummy(real=True))}), s)
    if line is None or isinstance(nodes[0], Entry) or sample.is_moving(nodes[0].low):
        return None
    return nodes[0], line[0], -line[1] / line[0]


@RECURRENCES.rule(30)
def by_records(sample: Sample, condition: sp.Basic) -> sp.Basic | None:
    """The maximum passes a rising bound again and again exactly when the latest term does."""
    if isinstance(condition, sp.Eq | sp.Ne) or (solved := _solved(condition, sample)) is None:
        return None
    (node, slope, bound), n = solved, sample.n
    if not isinstance(node, Ranked) or node.rank not in (1, node.length) or (node.high - n).has(n):
        return None
    side, term = -1 if node.rank == 1 else 1, sample.term_of(node)
    rise = substitute(bound, {n: n + 1}) - bound
    if sample.is_moving(term) or not all(
        eventually(nonnegative(side * e), n, sample.known) for e in (slope, rise)
    ):
        return None
    end = sample.limit(bound)  # no one term may pass all the bounds
    if end is not side * sp.oo and sample.mean(sp.S(indicator(side * (term - end) >= 0))) != 0:
        return None
    return by_independence(sample, substitute(condition, {node: node.at(node.high - 1)}))


@RECURRENCES.rule(40)
def by_the_iterated_logarithm(sample: Sample, condition: sp.Basic) -> sp.Basic | None:
    """The events recur where some part of a sum's swing brings them about, and not where none of it does."""
    swing, n = Continuous("swing"), sample.n
    is_linear = _solved(condition, sample) is not None and not isinstance(condition, sp.Eq | sp.Ne)
    for swung in sample.along_swings(condition, swing):
        if outermost(swung):
            return None

        def happens(part: sp.Expr, swung: sp.Basic = swung) -> sp.Basic:
            ends = [substitute(swung, {swing: end}) for end in (part, -part)]
            return _where(lambda known: any(True in truths(end, n, known) for end in ends), sample)

        inside = happens(1 - _MARGIN)
        # A comparison that is linear in the sum fails throughout if it fails at both ends.
        if inside is sp.true or (is_linear and inside == happens(1 + _MARGIN)):
            return inside
    return None


@RECURRENCES.rule(50)
def by_recurrence_of_the_walk(sample: Sample, condition: sp.Basic) -> sp.Basic | None:
    """A walk on a lattice whose steps have mean 0 comes back to 0 again and again (Chung and Fuchs)."""
    if not isinstance(condition, sp.Eq) or (solved := _solved(condition, sample)) is None:
        return None
    node, _, level = solved
    if not isinstance(node, Total) or not sample.is_stationary(term := sample.term_of(node)):
        return None
    is_regular = (node.length - sample.n).is_Integer or (node.length / sample.n).is_Integer
    if not (is_regular and term.is_integer and len({e.index for e in outermost(term)}) == 1):
        return None
    mean = sample.mean(term)
    if mean == 0 and level.is_Integer and (node.length - sample.n).is_Integer:
        has_unit_steps = sample.known.is_positive(sample.mean(sp.S(indicator(sp.Eq(term**2, 1)))))
        if has_unit_steps:  # then it comes to every integer
            return sp.true
    return sp.true if mean.is_Rational and sp.expand(level - node.length * mean) == 0 else None


def infinitely_often(A: Callable[[Any], Event]) -> Event:
    """The event lim sup Aₙ, that infinitely many of the events A₁, A₂, … occur.

    Where the events look at ever later entries of a sequence, the result is right up to a null set.

    Parameters
    ----------
    A : callable
        The event for each n = 1, 2, ….

    Raises
    ------
    UndecidedError
        If no theorem settles it. A divergent Σ P(Aₙ) is not enough, unless the events are independent.

    Examples
    --------
    >>> U = bm.joint(U=bm.Uniform(0, 1) ** sp.oo).U
    >>> bm.P(bm.infinitely_often(lambda n: U[n] < 1 / n)), bm.P(bm.infinitely_often(lambda n: U[0] < 1 / n))
    (1, 0)
    """
    tail = Tail(A, "The sequence of events")
    try:
        terms = tail.terms(tail.facts)
        if not all(isinstance(term.value, Event) for term in terms):
            raise TypeError("infinitely_often takes a function from n to an event, as in lambda n: X[n] > n.")
        omega = common_outcomes(*(events := [term.value for term in terms]))
        first, *others = (recurs(omega, event._condition, tail.n, tail.facts) for event in events)
    except (Unknown, Oscillates, Split):
        raise UndecidedError(
            "No theorem was found that tells when these events occur infinitely often."
        ) from None
    for other in others:
        first = first | other
    name = events[0]._name.braced().inside("lim sup {}", r"\limsup_n {}") if len(events) == 1 else None
    return Event(omega, first, name, tail.f.inexact or any(event._inexact for event in events))
