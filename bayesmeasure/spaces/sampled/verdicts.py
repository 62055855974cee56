"""Verdicts about a sample, for every length: by algebra, on a small space, or at small lengths."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import decide
from bayesmeasure.core import LimitError, NotIntegrableError, UndecidedError, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.regions import Facts, alternatives, at
from bayesmeasure.samples.cases import asked, at_edge
from bayesmeasure.samples.counterexamples import Search, scales_in
from bayesmeasure.samples.design import Design, Irreducible, Side
from bayesmeasure.samples.invariance import is_ancillary_beside_sum
from bayesmeasure.samples.moments import by_moments
from bayesmeasure.samples.reduction import collected
from bayesmeasure.samples.summary import Summary, implied, is_bounded, nodes_in
from bayesmeasure.spaces.charted import Generated
from bayesmeasure.spaces.outcomes import weakest
from bayesmeasure.spaces.parameters import fails_for, holds_for_all
from bayesmeasure.spaces.sampled.knowledge import Knowledge, given_the_scalars, small_space
from bayesmeasure.symbolic import Entry, Vector, listed, substitute

#: The lengths and indices at which a claim is tried where it cannot be reduced, and how many such trials.
_SMALL, _TRIALS = (2, 3, 1, 0), 2


def _both(main: Side, other: Side, facts: Facts) -> Verdict:
    if (first := main.result()).status == "refuted" or (second := at_edge(other)) is None:
        return first
    return weakest(
        [
            replace(second, reason=f"{second.reason} {fails_for(other.values)}")
            if second.status == "refuted"
            else second
        ],
        first,
    )


def _instances(design: Design, exprs: Sequence[Any]) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    ends = [
        [node.index] if isinstance(node, Entry) else node.args[1 : node._heading] for node in nodes_in(*exprs)
    ]
    sizes = list(sp.ordered(sp.Tuple(*(end for some in ends for end in some)).free_symbols - design.own))
    for values in product(map(sp.Integer, _SMALL), repeat=len(sizes)) if sizes else ():
        trial = dict(zip(sizes, values, strict=True))
        conditions = at(design.conditions + implied(design, *exprs), trial)
        if all(sp.check_assumptions(v, x) for x, v in trial.items()) and False not in map(decide, conditions):
            yield trial


def decided(
    work: Callable[..., Verdict], design: Design, *exprs: Any, claim: sp.Basic | None = None
) -> Verdict:
    """A verdict for all values of the symbols. Where the general case resists, small ones are tried.

    If it is about a condition on the outcomes, that is the `claim`, and samples of all lengths are searched.
    """
    try:
        verdict = asked(work, _both, design, *exprs)
    except Irreducible as error:
        if design.is_written_out:
            raise
        verdict = Verdict("undecided", str(error))
    if verdict.status != "undecided":
        return verdict
    tried = []
    for trial in islice(_instances(design, exprs), _TRIALS):
        with suppress(UndecidedError, LimitError):
            found = asked(work, _both, design.at(trial), *(substitute(expr, trial) for expr in exprs))
            if found.status == "refuted":
                return replace(found, reason=f"{found.reason} {fails_for(trial)}")
            if found.status != "undecided":
                tried.append(", ".join(f"{x} = {value}" for x, value in trial.items()))
    reason = f"It holds for {', and for '.join(tried)}."
    if claim is None or design.is_written_out:
        # Short samples say nothing of what begins at a larger constant, as Σ Xⱼ > 20 · max Xⱼ does.
        is_telling = all(scale <= max(_SMALL) for scale in scales_in(*exprs))
    else:
        search = Search(design, claim)
        if (values := search.counterexample()) is not None:
            return Verdict("refuted", f"It is false with positive probability. {fails_for(values)}".strip())
        is_telling = search.trials > 0
        reason += f" A search of {search.trials:,} samples, short and long, found no violation."
    return Verdict("checked", reason) if len(tried) == _TRIALS and is_telling else verdict


def almost_surely(design: Design, condition: sp.Basic) -> Verdict:
    with suppress(Irreducible):
        if not alternatives(~Summary(design, [condition]).formulas[0], design.known):
            return Verdict("proved", "Its complement is null.")
    omega, (formula,) = small_space(design, condition)
    return omega.almost_surely(formula)


def everywhere(design: Design, condition: sp.Basic) -> Verdict:
    omega, (formula,) = small_space(design, condition)
    return replace(omega.everywhere(formula), witness=None)


def equal(design: Design, a: sp.Expr, b: sp.Expr) -> Verdict:
    with suppress(Irreducible):
        x, y = Summary(design, [a, b]).formulas
        if x == y or is_zero(x - y, design.known):
            return Verdict("proved", "They agree almost surely.")
    try:
        omega, formulas = small_space(design, a, b)
    except Irreducible:
        if (found := _is_null(design, by_moments(design, (a - b) ** 2))).status == "undecided":
            raise
        return replace(
            found, reason=f"Their mean squared difference is {'0' if found else 'not 0'}. {found.reason}"
        )
    return omega.equal(*formulas)


def _is_null(design: Design, number: sp.Expr | None) -> Verdict:
    if number is None or not is_bounded(number):
        return Verdict("undecided", "")
    return holds_for_all(number, "==", Measure._of(design))


def measurable(design: Design, values: Sequence[Any], algebra: Generated) -> Verdict:
    design, generators = given_the_scalars(design, algebra.formulas)
    knowledge = Knowledge(design, values, generators)
    if all(map(knowledge.knows, knowledge.formulas)):
        return Verdict("proved", "It is a function of the generators.")
    knowledge = Knowledge(design, values := listed(values), generators)
    given = [knowledge.summary.restored(g) for g in (*knowledge.generators, *knowledge.given)]
    omega, formulas = small_space(design, *values, *given)
    seen = Generated(omega.generate(formulas[len(values) :]).formulas, algebra.complete)
    if (verdict := omega.measurable(formulas[: len(values)], seen)).status == "refuted":
        return Verdict("refuted", "It tells two outcomes apart, and the σ-algebra does not.")
    return verdict


def _sources(summary: Summary, formulas: Sequence[Any]) -> set[Any]:
    """The segments on which some formulas depend, with "scalars" if they depend on any of those."""
    used = set().union(*(f.free_symbols for f in formulas))
    found: set[Any] = {s for f in formulas if isinstance(f, Vector) for s in summary.within(f)}
    if any(isinstance(f, Vector) and len(f.args) > 4 for f in formulas):  # its term holds more than entries
        found |= {*summary.segments, "scalars"}
    for _ in summary.segments:  # a term may hold other statistics
        found |= {segment for segment in summary.segments if not used.isdisjoint(segment.symbols)}
        for segment in found - {"scalars"}:
            used |= sp.Tuple(segment.low, segment.high, *(s.term for s in segment.statistics)).free_symbols
    used = used.union(*(segment.row.parameters for segment in found - {"scalars"}))
    return found | ({"scalars"} if used & set(summary.design.symbols) else set())


def _correlated(design: Design, a: sp.Expr, b: sp.Expr) -> Verdict | None:
    """A refutation of independence, if the variables or their squares are correlated."""
    for x, y in ((a, b), (a**2, b), (a, b**2)):
        with suppress(NotIntegrableError):
            if None in (means := [by_moments(design, value) for value in (x * y, x, y)]):
                return None
            if (found := _is_null(design, means[0] - means[1] * means[2])).status == "refuted":  # type: ignore[operator]
                subject = "They are" if (x, y) == (a, b) else "One of them and the square of the other are"
                return Verdict("refuted", f"{subject} correlated. {found.reason}".strip())
    return None


def independent(design: Design, g: Sequence[Any], h: Sequence[Any], given: Sequence[Any]) -> Verdict:
    design, given = given_the_scalars(design, given)
    summary = Summary(design, [*g, *h, *given])
    formulas = [f if isinstance(f, Vector) else collected(f, summary.symbols) for f in summary.formulas]
    first, second, third = (
        _sources(summary, some)
        for some in (formulas[: len(g)], formulas[len(g) : len(g) + len(h)], formulas[len(g) + len(h) :])
    )
    if first.isdisjoint(second | third) or second.isdisjoint(first | third):
        return Verdict("proved", "They depend on different entries of independent sequences.")
    g, h, given = listed(g), listed(h), listed(given)
    if not given and (is_ancillary_beside_sum(design, g, h) or is_ancillary_beside_sum(design, h, g)):
        return Verdict("proved", "One is a function of the sum, and the other is ancillary (Basu's theorem).")
    try:
        omega, found = small_space(design, *g, *h, *given)
    except Irreducible:
        is_plain = len(g) == len(h) == 1 and not given and not sp.Tuple(*g, *h).has(Vector)
        if not is_plain or (refutation := _correlated(design, *g, *h)) is None:
            raise
        return refutation
    a, b, c = map(
        omega.generate, (found[: len(g)], found[len(g) : len(g) + len(h)], found[len(g) + len(h) :])
    )
    return replace(omega.independent(a, b, c), witness=None)
