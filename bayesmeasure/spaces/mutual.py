"""The mutual information I(X; Y) is the Kullback–Leibler divergence of the joint law from the product law.

Given Z it is averaged over Z. By the chain rule that is I(X; Y, Z) − I(X; Z), as long as I(X; Z) is finite.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

from bayesmeasure.answers import is_finite, present, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.measures import Measure
from bayesmeasure.measures.operations import integral, multiplied
from bayesmeasure.measures.summaries import cases_in, degenerate, kl
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import INFINITE, Case, facts_of
from bayesmeasure.samples.cases import as_formula, asked
from bayesmeasure.samples.design import Design, Irreducible
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.independence import independent
from bayesmeasure.spaces.information import Information, is_inexact, measurable_together, pieces_of, values_of
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes, Values
from bayesmeasure.spaces.sampled import Sampled
from bayesmeasure.spaces.sampled.knowledge import small_space
from bayesmeasure.spaces.variables import Event, RandomVariable
from bayesmeasure.symbolic import Numerical, substitute
from bayesmeasure.tables import divergences as of_tables

Informations: TypeAlias = Information | Sequence[Information]


def mutual_information(
    X: Informations, Y: Informations, given: Informations | None = None
) -> sp.Expr | float:
    """How much X tells about Y, in nats. It is ∞ unless their joint law is dominated by the product.

    Parameters
    ----------
    X, Y : RandomVariable, Event, SigmaAlgebra or a tuple of these
    given : the same, optional
        An event C stands for the probability ℙ( · | C). Over anything else the information is averaged.

    Examples
    --------
    >>> S = bm.joint(X=bm.Normal(0, 1), Y=lambda X: bm.Normal(X, 1))
    >>> bm.mutual_information(S.X, S.Y)
    log(2)/2
    """
    event = given if isinstance(given, Event) else None
    groups = [pieces_of(X), pieces_of(Y), [] if given is None else pieces_of(given)]
    everything = [piece for group in groups for piece in group]
    omega = measurable_together(*everything)
    inexact = omega.inexact or is_inexact(*everything)
    x, y, z = map(values_of, groups)
    z = () if event is not None else z
    if not (x and y):
        return present(sp.S.Zero, inexact)
    question = _Question(omega, x, y, z, None if event is None else event._condition, inexact)
    return present(question.answer(lambda: independent(X, Y, given).status == "proved"), inexact)


class _Question(NamedTuple):
    """I(x; y | z), for functions on a space, under the probability given an event if there is one."""

    omega: Outcomes
    x: Values
    y: Values
    z: Values
    event: Any
    inexact: bool

    def variable(self, values: Values) -> RandomVariable:
        return RandomVariable(self.omega, values, Name("X", "X"), self.inexact)

    def law(self, values: Values) -> Form:
        if self.event is None:
            return self.variable(values).law()._form  # type: ignore[union-attr]
        return self.omega.law(values, self.event, self.inexact)._form

    def between(self, a: Values, b: Values) -> sp.Expr:
        return _from_product(self.law(a + b), self.law(a), self.law(b))

    def parts(self) -> list[sp.Basic]:
        return [
            *(sp.Tuple(*part) for part in (self.x, self.y, self.z)),
            sp.true if self.event is None else self.event,
        ]

    def moved(self, omega: Outcomes, x: sp.Tuple, y: sp.Tuple, z: sp.Tuple, event: sp.Basic) -> "_Question":
        """The question about other `parts`."""
        return _Question(omega, x.args, y.args, z.args, None if event is sp.true else event, self.inexact)

    def at(self, values: dict[sp.Symbol, sp.Expr]) -> "_Question | None":
        """The question with a value for a symbol, if its space can be built again."""
        omega = self.omega
        if not omega.measure._form.parameters.isdisjoint(values):
            if not isinstance(old := omega, Charted):
                return None
            omega = Charted(Measure._of(old.measure._form.at(values)))
            values = values | dict(zip(old.coordinates, omega.coordinates, strict=True))
        return self.moved(omega, *(substitute(part, values) for part in self.parts()))

    def on_a_small_space(self, design: Design, *parts: sp.Basic) -> sp.Expr:
        """The answer about a sample, in one case of its lengths and indices."""
        *groups, event = parts
        omega, formulas = small_space(design, event, *chain(*groups))
        rest = iter(formulas[1:])
        x, y, z = (sp.Tuple(*islice(rest, len(group))) for group in groups)
        return self.moved(omega, x, y, z, formulas[0]).answer()

    def answer(self, are_independent: Callable[[], bool] = lambda: False) -> sp.Expr:
        """The information, also where the joint law is degenerate, as that of X₀ and Σ Xⱼ is for n = 1."""
        omega, x, y, z = self[:4]
        if type(omega) is Sampled:
            with suppress(Irreducible):
                found = asked(self.on_a_small_space, as_formula, omega.design, *self.parts())
                return sp.S.Zero if found.has(Numerical) and are_independent() else found
        joint = self.law(x + y + z)
        found = self._in_general(joint, are_independent)
        if not omega.has_formulas or not (joint.parameters or joint.conditions):
            return found
        alone = facts_of(c for part in (x, y, z) if part for c in self.law(part).conditions)
        needed = [c for c in joint.conditions if c.expr.is_integer and not alone.holds(c)]
        if found == 0 and needed and not z and not are_independent():
            raise UndecidedError(
                f"The joint law was found only where {needed[0].condition()}, as when two indices differ. "
                "Substitute numbers for the symbols."
            )
        # A law takes for granted that it is not degenerate, as tX does that t ≠ 0.
        allowed = omega.measure._form.facts
        taken = (c for c in (*joint.conditions, *alone.constraints) if c.relation in (">", "!="))
        for values, _ in degenerate.zeros(dict.fromkeys(c.expr for c in taken), allowed):
            if (there := self.at(values)) and not any(part.has(sp.zoo, sp.nan) for part in there.parts()):
                found = degenerate.with_special_value(found, values, there.answer())
        return found

    def _in_general(self, joint: Form, are_independent: Callable[[], bool]) -> sp.Expr:
        _, x, y, z, *_ = self
        if isinstance(joint, Listed) and not joint.rows.is_symbolic:
            places = range(joint.dimension)
            parts = places[: len(x)], places[len(x) : len(x + y)], places[len(x + y) :]
            return total([Case(of_tables.mutual_information(joint.rows, *parts))], joint.facts)
        found = self._by_chain_rule(joint) if z else _from_product(joint, self.law(x), self.law(y))
        if (found is None or found.has(Numerical)) and are_independent():
            return sp.S.Zero
        return self._fibre_by_fibre() if found is None else found

    def _by_chain_rule(self, joint: Form) -> sp.Expr | None:
        for a, b in ((self.x, self.y), (self.y, self.x)):
            if not (known := self.between(a, self.z)).has(*INFINITE) and is_finite(known) is not False:
                whole = cases_in(self.between(a, b + self.z), joint.facts)
                less = [Case(-value, where) for value, where in cases_in(known, joint.facts)]
                return total(whole + less, joint.facts)
        return None

    def _fibre_by_fibre(self) -> sp.Expr:
        """Where both variables share infinitely much with Z, the divergence is taken on each fibre of Z."""
        _, x, y, z, *_ = self
        fibres = self.variable(x + y).law(given=self.variable(z))

        def on_fibre(*point: Any) -> Any:
            pair: Any = fibres(point if len(point) > 1 else point[0])
            sides = pair.marginal(*range(len(x))), pair.marginal(*range(len(x), len(x + y)))
            return present(_from_product(pair._form, *(side._form for side in sides)), self.inexact)

        return integral(self.law(z), Function(on_fibre))


def _from_product(joint: Form, first: Form, second: Form) -> sp.Expr:
    apart = multiplied([first, second])
    return kl(joint, apart, joint.facts.given(*apart.conditions))
