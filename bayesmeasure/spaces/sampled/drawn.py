"""A charted space some of whose coordinates are a sample. Questions about its statistics go the short way."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, wraps
from itertools import groupby
from typing import Any

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.core import LimitError, UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.measures.operations import multiplied
from bayesmeasure.measures.terms import Form, Power
from bayesmeasure.regions import Case
from bayesmeasure.samples.counterexamples import Search
from bayesmeasure.samples.design import Design, Irreducible, Plate
from bayesmeasure.samples.folding import FEWEST_TERMS, folded, unfolded
from bayesmeasure.samples.powers import base_for
from bayesmeasure.samples.summary import is_bounded, nodes_in
from bayesmeasure.spaces.charted import MOST_TABULATED, Charted, Formulas, Generated
from bayesmeasure.spaces.parameters import fails_for
from bayesmeasure.spaces.sampled.space import Sampled
from bayesmeasure.symbolic import (
    Entry,
    Ranged,
    Ranked,
    Smallest,
    Total,
    by_extremes,
    new_index,
    substitute,
    times,
)
from bayesmeasure.tables import Table

#: A sum or an extreme of fewer terms than this is as quick when it is written out.
MANY_TERMS = 5


def _each_formula(change: Callable[[Any], Any], item: Any) -> Any:
    """An argument or a result of a primitive, with each formula in it changed."""
    if isinstance(item, Generated):
        return item._replace(formulas=_each_formula(change, item.formulas))
    if isinstance(item, Verdict):
        return replace(item, witness=_each_formula(change, item.witness))
    if isinstance(item, tuple):
        return tuple(_each_formula(change, entry) for entry in item)
    return change(item) if isinstance(item, sp.Basic) else item


def _by_statistics(primitive: Callable[..., Any], *, only_for_ranks: bool = False) -> Any:
    """A primitive of `Charted` that first tries the one of `Sampled`."""
    name = primitive.__name__

    @wraps(primitive)
    def method(self: "Drawn", *arguments: Any, **options: Any) -> Any:
        arguments += tuple(options.values())
        formulas: list[sp.Basic] = []
        _each_formula(formulas.append, arguments)
        has_ranks = any(formula.has(Smallest) for formula in formulas)
        if has_ranks or (not only_for_ranks and self._may_be_quicker(formulas)):
            sample, entries = self.sample
            with suppress(Irreducible):
                short = {formula: folded(formula, entries) for formula in formulas}
                if has_ranks or self._is_quicker(
                    name, [n for n in nodes_in(*short.values()) if isinstance(n, Ranged)]
                ):
                    found = getattr(sample, name)(*_each_formula(short.get, arguments))
                    if not isinstance(found, Verdict) or found.status != "undecided":
                        return _each_formula(lambda formula: unfolded(formula, entries), found)
        return primitive(self, *(_each_formula(by_extremes, arguments) if has_ranks else arguments))

    return method


class Drawn(Charted):
    """A charted space that knows which of its coordinates are a sample, given the others."""

    @cached_property
    def sample(self) -> tuple[Sampled, dict[sp.Symbol, Any]]:
        """The same space with plates, by default its runs of factors, and what each coordinate is there."""
        entries: dict[sp.Symbol, Any] = {}
        plates, others = {}, list[Form]()
        for _, group in groupby(self.chart.factors, key=lambda factor: id(factor[0])):
            forms, places = zip(*group, strict=True)
            symbols = self.coordinates[places[0].start : places[-1].stop]
            if len(forms) == len(symbols) >= FEWEST_TERMS:
                power = Power(forms[0], sp.Integer(len(forms)))
                plates[base := base_for("x", power)] = Plate(power)
                entries |= {x: Entry(base, i) for i, x in enumerate(symbols)}
            else:
                others += forms
        scalars = [x for x in self.coordinates if x not in entries]
        design = Design(multiplied(others), scalars, plates, self.measure._form.conditions, self.inexact)
        return as_sample(design), entries

    def _may_be_quicker(self, formulas: list[sp.Basic]) -> bool:
        """What can be told of `_is_quicker` before the formulas are searched for statistics."""
        is_convolved = self.measure._form.size is not None and not any(f.has(sp.Pow) for f in formulas)
        return not is_convolved and len(self.used(*formulas)) >= FEWEST_TERMS and bool(self.sample[1])

    def _is_quicker(self, question: str, nodes: list[Ranged]) -> bool:
        """Whether a question is better put to the statistics than to the coordinates."""
        is_long = any(node.length >= MANY_TERMS for node in nodes)
        if self.measure._form.size is None:
            return is_long or len({node.rank == 1 for node in nodes if isinstance(node, Ranked)}) > 1
        # Tables are convolved, which serves for all but the moments of sums of powers.
        powers = all(isinstance(node, Total) for node in nodes) and any(
            n.at(new_index()).is_Pow for n in nodes
        )
        return is_long and powers and question in ("mean", "covariance")

    def ranked(self, values: Formulas, k: int) -> sp.Expr:
        return Smallest(k, *values)

    def _index_in(self, formula: sp.Basic) -> tuple[sp.Symbol, Table] | None:
        """An independent coordinate with few values that chooses among many entries, and its law."""
        tests = Counter(self.used(test) for test in formula.atoms(sp.Rel))
        for (x,) in (used for used, count in tests.items() if len(used) == 1 and count >= MANY_TERMS):
            form = self.chart.factors[self.chart.factor_of[x]][0]
            is_few = form.dimension == 1 and form.size is not None and form.size <= MOST_TABULATED
            if is_few and len(self.used(formula)) > MANY_TERMS:
                return x, form.table.positive()  # type: ignore[union-attr]
        return None

    def _by_index(self, question: Callable[[Any], sp.Expr], formula: sp.Basic) -> sp.Expr:
        """A mean or a probability, found for each value of a random index in turn."""
        if (index := self._index_in(formula)) is not None:
            x, law = index
            parts = [question(substitute(formula, {x: points.coordinates(key)[0]})) for key in law.keys()]  # noqa: SIM118
            if all(map(is_bounded, parts)):
                return total([Case(sp.Add(*map(times, law.weights_list(), parts)))], self.measure._form.facts)
        return question(formula)

    def probability(self, condition: sp.Basic) -> sp.Expr:
        return self._by_index(self._probability, condition)

    def mean(self, value: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
        return self._by_index(self._mean, value) if given is None else self._mean(value, given)

    def conditional_mean(self, value: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
        found = self._conditional_mean(value, algebra, on_null)
        self.known_to.setdefault(found, set()).add(algebra.formulas)
        return found

    def almost_surely(self, condition: sp.Basic) -> Verdict:
        """In many coordinates a violation is found by a search long before it is by cases."""
        if len(self.used(condition)) >= MANY_TERMS and self.measure._form.size is None:
            sample, entries = self.sample
            with suppress(UndecidedError, LimitError):
                if (values := Search(sample.design, folded(condition, entries)).counterexample()) is not None:
                    return Verdict(
                        "refuted", f"Its complement is not null. {fails_for(values)}".strip(), ~condition
                    )
        return self._almost_surely(condition)

    _conditional_mean = _by_statistics(Charted.conditional_mean)
    _probability = _by_statistics(Charted.probability)
    _mean = _by_statistics(Charted.mean)
    covariance = _by_statistics(Charted.covariance)
    mean_at = _by_statistics(Charted.mean_at)
    covariance_at = _by_statistics(Charted.covariance_at)
    law = _by_statistics(Charted.law)
    law_given_values = _by_statistics(Charted.law_given_values)
    independent = _by_statistics(Charted.independent)
    _almost_surely = _by_statistics(Charted.almost_surely, only_for_ranks=True)
    call = _by_statistics(Charted.call, only_for_ranks=True)
    compare_integrals = _by_statistics(Charted.compare_integrals, only_for_ranks=True)
    conditional_covariance = _by_statistics(Charted.conditional_covariance, only_for_ranks=True)
    equal = _by_statistics(Charted.equal, only_for_ranks=True)
    everywhere = _by_statistics(Charted.everywhere, only_for_ranks=True)
    factor = _by_statistics(Charted.factor, only_for_ranks=True)
    integrable = _by_statistics(Charted.integrable, only_for_ranks=True)
    measurable = _by_statistics(Charted.measurable, only_for_ranks=True)


def as_sample(design: Design) -> Sampled:
    """The space of a design whose entries are also written out elsewhere."""
    return Sampled(design.changed(is_written_out=True), ())  # type: ignore[arg-type]
