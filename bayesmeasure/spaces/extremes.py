"""max(X, Y) and min(X, Y), which Python's own functions cannot form: they would ask whether X < Y."""

from functools import partial, reduce
from typing import Any

from bayesmeasure.domains import Scalar
from bayesmeasure.spaces import names
from bayesmeasure.spaces.information import unpacked
from bayesmeasure.spaces.variables import RandomVariable, as_variable, vector
from bayesmeasure.symbolic import entry_by_entry


def _extreme(operator: str, variables: tuple[Any, ...]) -> RandomVariable:
    whole = vector(*variables)
    if len(variables) == 1 and whole._vector is not None:
        return getattr(whole, operator)()
    value = reduce(
        lambda a, b: entry_by_entry(partial(whole._outcomes.operate, operator), a, b), whole._values
    )
    shown = (as_variable(item, whole._outcomes)._name for item in unpacked(variables))
    name = names.applied(names.Name(operator, "\\" + operator), *shown)
    return RandomVariable(whole._outcomes, (value,), name, whole._inexact)


def maximum(*variables: RandomVariable | Scalar) -> RandomVariable:
    """The largest of some random variables and numbers, or of the coordinates of a random vector.

    Examples
    --------
    >>> bm.E(bm.maximum(*bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** 2).coordinates))
    161/36
    """
    return _extreme("max", variables)


def minimum(*variables: RandomVariable | Scalar) -> RandomVariable:
    """The smallest of some random variables and numbers, or of the coordinates of a random vector.

    Examples
    --------
    >>> bm.P(bm.minimum(bm.joint(T=bm.Exponential(1)).T, 2) == 2)
    exp(-2)
    """
    return _extreme("min", variables)
