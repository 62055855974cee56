"""The mutual information I(X; Y) is the Kullback–Leibler divergence of the joint law from the product law.

Given Z it is averaged over Z. By the chain rule that is I(X; Y, Z) − I(X; Z), as long as I(X; Z) is finite.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import is_finite, present, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import in_front
from bayesmeasure.measures.operations import integral, multiplied
from bayesmeasure.measures.summaries import cases_in, degenerate, kl
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import INFINITE, Case, facts_of
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.independence import independent
from bayesmeasure.spaces.information import is_inexact, measurable_together, pieces_of, values_of
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes, Values
from bayesmeasure.spaces.sampled import Sampled
from bayesmeasure.spaces.variables import Event, RandomVariable
from bayesmeasure.symbolic import Numerical, substitute
from bayesmeasure.tables import divergences as of_tables


def mutual_information(X: Any, Y: Any, given: Any = None) -> Any:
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

    def at(self, values: dict[sp.Symbol, sp.Expr]) -> "_Question | None":
        """The question with a value for a symbol, if its space can be built again."""
        omega, renamed = self.omega, {}
        if type(omega) is Sampled:
            omega = Sampled(omega.design.at(values), substitute(sp.Tuple(*omega.coordinates), values).args)
        elif not omega.measure._form.parameters.isdisjoint(values):
            if not isinstance(old := omega, Charted):
                return None
            omega = Charted(Measure._of(old.measure._form.at(values)))
            renamed = dict(zip(old.coordinates, omega.coordinates, strict=True))
        x, y, z = (tuple(substitute(f, values | renamed) for f in part) for part in (self.x, self.y, self.z))
        event = None if self.event is None else substitute(self.event, values | renamed)
        return _Question(omega, x, y, z, event, self.inexact)

    def answer(self, are_independent: Callable[[], bool] = lambda: False) -> sp.Expr:
        """The information, also where the joint law is degenerate, as that of X₀ and Σ Xⱼ is for n = 1."""
        omega, x, y, z = self[:4]
        joint = self.law(x + y + z)
        if not omega.has_formulas or not joint.conditions:
            return self._in_general(joint, are_independent)
        allowed = omega.facts_for(*x, *y, *z) if type(omega) is Sampled else omega.measure._form.facts
        special = [c for c in joint.conditions if not allowed.holds(c)]
        found = self._in_general(joint, are_independent)
        if found == 0 and (whole := [c for c in special if c.expr.is_integer]) and not z:
            alone = facts_of(c for part in (x, y) for c in self.law(part).conditions)
            if (needed := [c for c in whole if not alone.holds(c)]) and not are_independent():
                raise UndecidedError(
                    f"The joint law was found only where {needed[0].condition()}, as when two indices "
                    "differ. Substitute numbers for the symbols."
                )
        gaps = (c.expr + 1 if c.relation == ">=" and c.expr.is_integer else c.expr for c in special)
        for values, _ in degenerate.zeros(gaps, allowed):
            ((symbol, value),) = values.items()
            if (there := self.at(values)) and (edge := there.answer()) != found.subs(values):
                found = in_front(edge, sp.Eq(symbol, value), found)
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
            pair = fibres(point if len(point) > 1 else point[0])
            sides = pair.marginal(*range(len(x))), pair.marginal(*range(len(x), len(x + y)))
            return present(_from_product(pair._form, *(side._form for side in sides)), self.inexact)

        return integral(self.law(z), Function(on_fibre))


def _from_product(joint: Form, first: Form, second: Form) -> sp.Expr:
    apart = multiplied([first, second])
    return kl(joint, apart, joint.facts.given(*apart.conditions))
