"""lim aₙ of numbers, and the weak limit of probability measures."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.answers import present, shortened, total
from bayesmeasure.answers.limits import Oscillates, by_signs, limit_of
from bayesmeasure.convergence.rescaling import NoLimit
from bayesmeasure.convergence.sums import worked_out
from bayesmeasure.convergence.tails import Invalid, Tail, Term, pins
from bayesmeasure.convergence.weak import common_limit, weak_limit
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import indicator, is_condition
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.summaries import is_probability
from bayesmeasure.measures.terms import Form, by_cases
from bayesmeasure.regions import Case, Conjunction, Constraint, Facts, facts_of, one_of, without
from bayesmeasure.spaces import Information
from bayesmeasure.symbolic import Label, substitute


def limit(f: Callable[[Any], Any]) -> Any:
    """The limit as n → ∞ of a sequence of numbers, or the weak limit of a sequence of probability measures.

    Parameters
    ----------
    f : callable
        The term for each whole number n. It need only be valid for large n.

    Returns
    -------
    number or Measure
        A number may be ±∞. A measure is a member of a family where it has the shape of one, and its
        `conditions` list what its symbols need for the limit to exist.

    Raises
    ------
    MeasureError
        If there is no limit, as when the terms swing or mass escapes to infinity.
    UndecidedError
        If the limit could be neither found nor ruled out.

    Examples
    --------
    >>> bm.limit(lambda n: (1 + 2 / n) ** n)
    exp(2)
    >>> bm.limit(lambda n: bm.Binomial(n, 3 / n))
    Poisson(3)
    >>> bm.limit(lambda n: bm.Poisson(n).pushforward(lambda k: (k - n) / sp.sqrt(n)))
    Normal(0, sd=1)
    """
    tail = Tail(f)

    def find(facts: Facts) -> Any:
        terms = tail.terms(facts)
        if any(isinstance(term.value, Information) for term in terms):
            raise TypeError(
                "limit takes numbers or measures. For random variables, use converges, or the limit of "
                "their laws."
            )
        if all(isinstance(term.value, Measure) for term in terms):
            return common_limit([weak_limit(law_in(term), tail.n, facts) for term in terms])
        return _of_numbers(tail, terms, facts)

    cases = where_it_exists(find, tail.facts, in_general=True)
    general = [value for value, _ in cases if not isinstance(value, MeasureError)]
    # A family serves for the general values of its symbols, and the special ones are then left out.
    if len(cases) > 1 and not (len(general) == 1 and isinstance(general[0], Form) and general[0].law):
        cases = where_it_exists(find, tail.facts)
    found = [case for case in cases if not isinstance(case[0], MeasureError)]
    doubts = [error for error, _ in cases if isinstance(error, UndecidedError)]
    if not found or (doubts and not isinstance(found[0][0], Form)):
        raise (*doubts, cases[0][0])[0]
    if isinstance(found[0][0], Form):
        return Measure._of(_one_measure(found, len(found) == len(cases), tail))
    entries = [_one_number(cases, i, tail) for i in range(len(found[0][0]))]
    return entries[0] if len(entries) == 1 else tuple(entries)


def where_it_exists(
    find: Callable[[Facts], Any], facts: Facts, in_general: bool = False
) -> list[tuple[Any, Conjunction]]:
    """The limit in each case of the user's symbols, or the error that says why there is none to give.

    `in_general` skips the cases in which the symbols meet an equation.
    """
    doubt = UndecidedError("The limit could be neither found nor ruled out.")

    def attempt(known: Facts) -> Any:
        if in_general and any(c.relation == "==" for c in known.constraints[len(facts.constraints) :]):
            return NoLimit()
        try:
            return find(known)
        except (NoLimit, Invalid) as failure:
            return failure
        except Unknown:
            return doubt

    try:
        return by_signs(attempt, facts)
    except Unknown:
        return [(doubt, ())]


def law_in(term: Term) -> Form:
    """The form of a term that is a measure."""
    form = term.value._form
    if not is_probability(form):
        raise MeasureError("A weak limit is for probability measures, and these do not have mass 1.")
    return form.marked(inexact=term.inexact).changed(normalised=True)


def _of_numbers(tail: Tail, terms: list[Term], facts: Facts) -> tuple[sp.Expr, ...]:
    """The limit of each coordinate."""
    if any(isinstance(term.value, Measure) for term in terms):
        raise TypeError("The terms of the sequence must be all numbers or all measures.")
    rows = [_numbers_in(tail, term) for term in terms]
    if len(set(map(len, rows))) > 1:
        raise MeasureError("The terms of the sequence have different numbers of coordinates.")
    found = []
    for column in zip(*rows, strict=True):
        formulas = [worked_out(substitute(value, pins(facts.constraints)), tail.n, facts) for value in column]
        try:
            values = {limit_of(value, tail.n, facts) for value in formulas}
            found.append(limit_of(_in_turn(list(values), tail.n), tail.n, facts))
        except Oscillates as swing:
            shown = " and ".join(str(present(value, tail.f.inexact)) for value in swing.values[:2])
            raise NoLimit(f"There is no limit, since the terms keep coming near both {shown}.") from None
        if found[-1].has(sp.nan, sp.zoo):
            raise Invalid("The terms are undefined for large n.")
    return tuple(found)


def _in_turn(values: list[sp.Expr], n: sp.Symbol) -> sp.Expr:
    """The sequence that runs through some values again and again."""
    *first, last = sp.ordered(values)
    return sp.Piecewise(*((v, sp.Eq(n % len(values), r)) for r, v in enumerate(first)), (last, True))


def _numbers_in(tail: Tail, term: Term) -> tuple[sp.Expr, ...]:
    result = tail.f.made_exact(term.value)
    entries = result if isinstance(result, tuple) else (result,)
    if any(isinstance(entry, Label) for entry in entries):
        raise TypeError(f"The terms of the sequence must be numbers or measures, not {term.value!r}.")
    return tuple(sp.S(indicator(entry)) if is_condition(entry) else entry for entry in entries)


def _one_number(cases: list[tuple[Any, Conjunction]], i: int, tail: Tail) -> Any:
    """The limit as one formula, which is NaN where it does not exist."""
    values = [Case(sp.nan if isinstance(v, MeasureError) else v[i], where) for v, where in cases]
    return present(total(values, tail.facts), tail.f.inexact)


def _closed(constraint: Constraint) -> Constraint:
    return constraint._replace(relation=">=") if constraint.relation == ">" else constraint


def _one_measure(found: list[tuple[Form, Conjunction]], everywhere: bool, tail: Tail) -> Form:
    """The limit as one measure, whose symbols are taken to lie where it exists."""
    regions = [shortened(where, tail.facts) for _, where in found]
    bounds = dict.fromkeys(c for where in regions for c in (*where, *map(_closed, where)))
    hull = tuple(c for c in bounds if all(tail.facts.given(*where).holds(c) for where in regions))
    needed = one_of(regions) if without([hull], regions, tail.facts) else hull
    taken = shortened(tail.conditions + (() if everywhere else needed), facts_of())
    for form, _ in found:  # one formula may serve in all the cases
        plain = form.changed(conditions=taken)
        if all(
            comparison.equal(plain.marked(w), other).status == "proved"
            for other, w in found
            if other is not form
        ):
            return plain
    return by_cases(regions, [form for form, _ in found]).marked(taken)
