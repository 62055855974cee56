"""The mutual information I(X; Y) is the Kullback–Leibler divergence of the joint law from the product law.

Given Z it is averaged over Z. By the chain rule that is I(X; Y, Z) − I(X; Z), as long as I(X; Z) is finite.
"""

from typing import Any

import sympy as sp

from bayesmeasure.answers import is_finite, present, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.measures.operations import multiplied
from bayesmeasure.measures.summaries import cases_in, kl
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import INFINITE, Case, facts_of
from bayesmeasure.spaces.independence import independent
from bayesmeasure.spaces.information import is_inexact, measurable_together, pieces_of, values_of
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Values
from bayesmeasure.spaces.variables import Event, RandomVariable
from bayesmeasure.symbolic import Numerical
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

    def variable(values: Values) -> RandomVariable:
        return RandomVariable(omega, values, Name("X", "X"), inexact)

    def law(values: Values) -> Form:
        return variable(values).law(event)._form  # type: ignore[union-attr]

    def information(a: Values, b: Values) -> sp.Expr:
        return _from_product(law(a + b), law(a), law(b))

    joint = law(x + y + z)
    parts_alone = facts_of(c for part in (x, y, z) if part and joint.conditions for c in law(part).conditions)
    special = [c for c in joint.conditions if c.expr.is_integer and not parts_alone.holds(c)]
    looks_independent = special and not z and _from_product(joint, law(x), law(y)) == 0
    if looks_independent and independent(X, Y, given).status != "proved":
        raise UndecidedError(
            f"The joint law was found only where {special[0].condition()}, as when two indices differ. "
            "Substitute numbers for the symbols."
        )
    if isinstance(joint, Listed) and not joint.rows.is_symbolic:
        places = range(joint.dimension)
        parts = places[: len(x)], places[len(x) : len(x + y)], places[len(x + y) :]
        return present(total([Case(of_tables.mutual_information(joint.rows, *parts))], joint.facts), inexact)
    found = None
    for a, b in ((x, y), (y, x)) if z else ():
        if not (known := information(a, z)).has(*INFINITE) and is_finite(known) is not False:
            whole = cases_in(information(a, b + z), joint.facts)
            less = [Case(-value, where) for value, where in cases_in(known, joint.facts)]
            found = total(whole + less, joint.facts)
            break
    found = found if z else _from_product(joint, law(x), law(y))
    if (found is None or found.has(Numerical)) and independent(X, Y, given).status == "proved":
        found = sp.S.Zero
    if found is not None:
        return present(found, inexact)
    # Both variables share infinitely much with Z, so the divergence is taken on each fibre of Z.
    fibres = variable(x + y).law(given=variable(z))

    def on_fibre(*point: Any) -> Any:
        pair = fibres(point if len(point) > 1 else point[0])
        sides = pair.marginal(*range(len(x))), pair.marginal(*range(len(x), len(x + y)))
        return present(_from_product(pair._form, *(side._form for side in sides)), inexact)

    return variable(z).law().integrate(on_fibre)  # type: ignore[union-attr]


def _from_product(joint: Form, first: Form, second: Form) -> sp.Expr:
    apart = multiplied([first, second])
    return kl(joint, apart, joint.facts.given(*apart.conditions))
