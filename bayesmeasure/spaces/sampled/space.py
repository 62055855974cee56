"""The space of a `Design`. A function on it is a formula in scalars and in nodes of the vectors."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import formula, is_finite, present, sign
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import TOLERANCE, LimitError, MeasureError, NotIntegrableError, UndecidedError, Verdict
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import TexPrinter, text
from bayesmeasure.measures.operations import in_range
from bayesmeasure.measures.summaries import covariance_under, from_means
from bayesmeasure.measures.terms import Form, as_point
from bayesmeasure.regions import Constraint, Facts, facts_of
from bayesmeasure.samples.cases import as_form, as_formula, as_main, asked
from bayesmeasure.samples.design import Design, Irreducible, Plate
from bayesmeasure.samples.means import mean_of
from bayesmeasure.samples.powers import base_for, law_of
from bayesmeasure.samples.summary import INDEX, implied
from bayesmeasure.spaces import names
from bayesmeasure.spaces.charted import (
    FormulaFunction,
    Formulas,
    Generated,
    algebras,
    by_cases,
    functions,
    related,
)
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes, as_table, null_event_error
from bayesmeasure.spaces.sampled import knowledge, verdicts
from bayesmeasure.spaces.sampled.knowledge import Knowledge, small_space
from bayesmeasure.symbolic import (
    Entry,
    Opaque,
    Ranked,
    Total,
    Vector,
    entry_by_entry,
    listed,
    new_index,
    outermost,
    sequence,
    substitute,
)


class Sampled(Outcomes):
    """A probability space with a vector whose length is a symbol, random, infinite or very large."""

    has_formulas = True

    def __init__(self, design: Design, coordinates: Formulas, measure: Measure | None = None) -> None:
        super().__init__(Measure._of(design) if measure is None else measure)
        self.design, self.coordinates, self.own = design, coordinates, design.own
        self.whole, self.inexact = sp.true, design.inexact
        self.means: dict[sp.Expr, sp.Expr] = {}

    @classmethod
    def of_power(cls, measure: Measure) -> "Sampled":
        """The space of one vector."""
        power: Any = measure._form
        base = base_for("ω", power)
        return cls(Design(None, (), {base: Plate(power)}), (sequence(base, power.count),), measure)

    # Functions and sets are built as on a charted space.
    used = functions.used
    constant = functions.constant_on
    absolute = functions.absolute
    compare = functions.compare
    preimage = functions.preimage
    cases = functions.cases
    show_set = functions.show_set
    generate = algebras.generate
    generators = algebras.generators
    join = algebras.join
    completion = algebras.completion
    is_complete = algebras.is_complete
    show_algebra = algebras.show_algebra

    def _unlisted(self, *arguments: Any, **options: Any) -> NoReturn:
        raise LimitError("This needs the outcomes written out. Use a number for the length of each vector.")

    from_array = at = array = members = atoms = law_given_algebra = regular_conditional_steps = _unlisted

    def indices_of(self, values: Formulas) -> None:
        return None

    def is_random(self, length: Any) -> bool:
        return bool(self.used(sp.S(length)))  # type: ignore[misc]

    def operate(self, operator: str, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return entry_by_entry(lambda x, y: functions.operate(self, operator, x, y), a, b)  # type: ignore[arg-type]

    def call(self, f: Function, values: Formulas) -> Formulas:
        if len(values) == 1 and isinstance(values[0], Vector):
            with suppress(Untraceable, TypeError):
                return as_point(f.made_exact(f.traced(values)))
        if Vector in map(type, values := listed(values)):
            raise LimitError("A function of a vector of open length must use its methods, as in x.sum().")
        symbols = tuple(sp.Dummy("y", real=True, integer=value.is_integer or None) for value in values)
        meanings = dict(zip(symbols, values, strict=True))

        def justified(constraint: Constraint) -> bool:
            return self.almost_surely(constraint.at(meanings).condition()).status == "proved"

        try:
            formulas = as_point(f.made_exact(f.traced(symbols, justified)))
        except Untraceable:
            if (keys := self._finite_range(values)) is not None:
                formulas = functions._value_by_value(f, symbols, keys)
            elif f.is_table:
                raise MeasureError(
                    "A dict cannot list the infinitely many values here. Use a function."
                ) from None
            else:
                formulas = as_point(f.at(symbols, justified))
        return tuple(substitute(g, meanings) for g in formulas)

    def _finite_range(self, values: Formulas) -> list[Any] | None:
        with suppress(LimitError, UndecidedError):
            table = as_table(self.law(values, None, False), functions.MOST_TABULATED)
            return None if table is None else table.keys()
        return None

    def _name_of(self, node: Total | Ranked) -> Name | None:
        """sum(X), min(X) or max(X), for a statistic of a whole vector."""
        if not isinstance(entry := node.at(INDEX), Entry) or entry.index != INDEX:
            return None
        if (node.low, node.high) != (0, self.design.plates[entry.base].length):
            return None
        word = "sum" if isinstance(node, Total) else {node.length: "max", 1: "min"}.get(node.rank)
        return (
            names.applied(Name(word, rf"\operatorname{{{word}}}"), names.word(entry.base.name))
            if word
            else None
        )

    def written(self, expr: sp.Basic, inexact: bool = False) -> Name:
        whole = {node: name for node in outermost(expr, Total | Ranked) if (name := self._name_of(node))}
        printed = {x: names.word(x.name) for x in self.own} | whole
        symbols = {node: functions.Printed(name.text, name.latex) for node, name in printed.items()}
        plain = formula(expr, inexact or self.inexact).xreplace(symbols)
        return Name(text(plain), TexPrinter().doprint(plain), names.RELATION)

    def show_values(self, values: Formulas, name: Name, inexact: bool) -> Name:
        if "|" not in name.text or sum(map(sp.count_ops, values)) > names.SHOWN**2:
            return name
        return names.equation(name, names.of_names([self.written(value, inexact) for value in values]))

    # σ-algebras

    def meet(self, g: Generated, h: Generated) -> Generated:
        for smaller, larger in ((g, h), (h, g)):
            if self.included(smaller, larger).status == "proved":
                return smaller
        raise UndecidedError("No generators were found for the intersection of these σ-algebras.")

    def included(self, g: Generated, h: Generated) -> Verdict:
        verdict = self.measurable(g.formulas, h)
        if g.complete and not h.complete and verdict.status != "refuted":
            return Verdict("undecided", "Whether it holds every null event could not be decided.")
        return verdict

    def measurable(self, values: Formulas, algebra: Generated) -> Verdict:
        def work(design: Design, values: sp.Tuple, generators: sp.Tuple) -> Verdict:
            return verdicts.measurable(design, values.args, Generated(generators.args, algebra.complete))

        return verdicts.decided(work, self.design, sp.Tuple(*values), sp.Tuple(*algebra.formulas))

    def factor(self, values: Formulas, through: Formulas, inexact: bool) -> Callable[..., Any]:
        def work(design: Design, values: sp.Tuple, through: sp.Tuple) -> Callable[..., Any]:
            known = Knowledge(design, values.args, through.args)
            if None not in (found := tuple(map(known.rewriter.express, known.formulas))) and not known.seen:
                return FormulaFunction(known.rewriter.symbols, found, inexact)
            omega, formulas = small_space(design, *values, *through)
            return omega.factor(formulas[: len(values)], formulas[len(values) :], inexact)

        return asked(work, as_main, self.design, sp.Tuple(*listed(values)), sp.Tuple(*listed(through)))

    # Integrals

    def probability(self, condition: sp.Basic) -> sp.Expr:
        return in_range(self.mean(self.indicator(condition)), "A probability", 1)

    def _chance(self, event: sp.Basic) -> sp.Expr:
        if (chance := self.probability(event)) == 0 or (not chance.free_symbols and sign(chance) == 0):
            raise null_event_error()
        return chance

    def mean(self, value: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
        if isinstance(value, Vector):
            raise LimitError(
                "A vector of open length has no tuple of means. Ask about an entry, as in E(X[i])."
            )
        if given is None or given is sp.true:
            if value not in self.means:
                self.means[value] = asked(mean_of, as_formula, self.design, value)
            return self.means[value]
        share = (1 / self._chance(given)).xreplace({sp.zoo: sp.nan})
        part = self.mean(by_cases([(value, given), (sp.S.Zero, sp.true)]))
        return part if part.is_infinite else tidy(part * share, self._facts(value, given))

    def _facts(self, *exprs: sp.Basic) -> Facts:
        """What is known of the user's symbols, if the indices in some formulas lie inside their vectors."""
        return self.design.facts.given(
            *(c for c in implied(self.design, *exprs) if not c.involves(*self.own))
        )

    def covariance(self, a: sp.Expr, b: sp.Expr, given: sp.Basic | None = None) -> sp.Expr:
        if given is not None or Vector in (type(a), type(b)):
            return covariance_under(lambda value: self.mean(value, given), a, b, self._facts(a, b))

        def work(design: Design, a: sp.Expr, b: sp.Expr) -> sp.Expr:
            return covariance_under(lambda value: mean_of(design, value), a, b, design.facts)

        return asked(work, as_formula, self.design, a, b)

    def conditional_mean(self, value: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
        if isinstance(value, Vector):
            return value.each(lambda term: self.conditional_mean(term, algebra, on_null))
        with suppress(Irreducible):
            mean = sp.S.Zero if value.has(Opaque) else self.mean(value)
            while isinstance(mean, sp.Piecewise) and all(isinstance(c, sp.Eq) for _, c in mean.args[:-1]):
                mean = mean.args[-1].expr  # that of all sizes but the least
            if is_finite(mean) is False:
                present(mean)  # a mean of ±∞ will do, but ∞ − ∞ is refused
        return knowledge.conditional_mean(self.design, value, algebra.formulas, on_null)

    def conditional_covariance(self, a: sp.Expr, b: sp.Expr, algebra: Generated, on_null: sp.Expr) -> sp.Expr:
        both, first, second = (self.conditional_mean(x, algebra, sp.S.Zero) for x in (a * b, a, b))
        return from_means(both, first, second, facts_of(), variance=a == b)

    def mean_at(self, value: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        return self._at(knowledge.mean_at, [value], given, point)

    def covariance_at(self, a: sp.Expr, b: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        return self._at(knowledge.covariance_at, [a, b], given, point)

    def _at(
        self, moment: Callable[..., sp.Expr], values: Sequence[sp.Expr], given: Formulas, point: Any
    ) -> sp.Expr:
        def work(design: Design, *exprs: Any) -> sp.Expr:
            return moment(design, *exprs[:-2], exprs[-2].args, exprs[-1].args)

        return asked(
            work, as_formula, self.design, *values, sp.Tuple(*given), sp.Tuple(*points.coordinates(point))
        )

    def law(self, values: Formulas, given: sp.Basic | None, inexact: bool) -> Measure:
        def on_event(design: Design, event: sp.Basic, *values: sp.Expr) -> Form:
            omega, (condition, *formulas) = small_space(design, event, *values)
            return omega.law(tuple(formulas), condition, inexact)._form

        if given is not None:
            form = asked(on_event, as_form, self.design, given, *listed(values))
        else:
            form = law_of(self.design, *values)
        return Measure._of(form.marked(inexact=inexact))

    def law_given_values(self, values: Formulas, given: Formulas, inexact: bool) -> Kernel:
        def work(design: Design, *exprs: sp.Expr) -> Kernel:
            omega, formulas = small_space(design, *exprs)
            return omega.law_given_values(formulas[: -len(given)], formulas[-len(given) :], inexact)

        return asked(work, as_main, self.design, *listed(values), *given)

    # Verdicts that ignore null sets

    def everywhere(self, condition: sp.Basic) -> Verdict:
        return verdicts.decided(verdicts.everywhere, self.design, condition, claim=condition)

    def almost_surely(self, condition: sp.Basic) -> Verdict:
        return _witnessed(
            verdicts.decided(verdicts.almost_surely, self.design, condition, claim=condition), ~condition
        )

    def equal(self, a: sp.Expr, b: sp.Expr) -> Verdict:
        if isinstance(a, Vector) or isinstance(b, Vector):
            a, b = entry_by_entry(sp.Tuple, a, b).at(new_index())
        gap, size = (sp.Abs(x, evaluate=False) for x in (a - b, a))
        are_close = sp.Le(
            gap, sp.Rational(str(TOLERANCE)) * size, evaluate=False
        )  # floats may differ a little
        verdict = verdicts.decided(verdicts.equal, self.design, a, b, claim=are_close)
        return _witnessed(verdict, related(a, "!=", b))

    def integrable(self, value: sp.Expr) -> Verdict:
        try:
            mean = self.mean(value)
        except NotIntegrableError:
            mean = sp.nan
        except UndecidedError as error:
            return Verdict("undecided", str(error))
        if (
            finite := None if mean.has(sp.Piecewise) and mean.has(sp.oo, -sp.oo, sp.nan) else is_finite(mean)
        ) is None:
            return Verdict("undecided", "Whether its mean is finite depends on the parameters.")
        return (
            Verdict("proved", "Its mean is finite.")
            if finite
            else Verdict("refuted", "It has no finite mean.")
        )

    def compare_integrals(self, a: sp.Expr, relation: str, b: sp.Expr, algebra: Generated) -> Verdict:
        first, second = (self.conditional_mean(x, algebra, sp.S.Zero) for x in (a, b))
        verdict = (
            self.equal(first, second)
            if relation == "=="
            else self.almost_surely(related(first - second, relation, sp.S.Zero))
        )
        if verdict.status != "refuted":
            holds = "The conditional means compare so almost surely, and so do the integrals over each event."
            return replace(verdict, reason=holds) if verdict.status == "proved" else verdict
        above = related(first, ">", second)
        is_above = relation == "<=" or (relation == "==" and self.almost_surely(~above).status == "refuted")
        reason = "The integrals over an event of the σ-algebra do not compare so."
        return Verdict("refuted", reason, above if is_above else related(first, "<", second))

    def independent(self, g: Generated, h: Generated, given: Generated) -> Verdict:
        def work(design: Design, *sides: sp.Tuple) -> Verdict:
            return verdicts.independent(design, *(side.args for side in sides))

        return verdicts.decided(work, self.design, *(sp.Tuple(*side.formulas) for side in (g, h, given)))


def _witnessed(verdict: Verdict, event: sp.Basic) -> Verdict:
    return replace(verdict, witness=event if verdict.status == "refuted" else None)
