"""What a family has to say about itself: its valid parameters, its density, and how to spot its shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from textwrap import shorten
from typing import Any, ClassVar

import sympy as sp

from bayesmeasure.answers import agree, decide, formula
from bayesmeasure.callables import note, noting
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import OutOfRange, points
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.terms import FAMILIES, Form, Law, Member
from bayesmeasure.regions import (
    Constraint,
    Facts,
    Piece,
    Shape,
    alternatives,
    between,
    facts_of,
    integer,
    nonnegative,
    one_of,
    positive,
    without_null_powers,
)
from bayesmeasure.symbolic import (
    Continuous,
    Counted,
    Discrete,
    Variable,
    exact,
    fold,
    has_float,
    minus,
    substitute,
)
from bayesmeasure.symbolic.hidden import hidden

#: A constraint, the parameter that it is about, and what it asks in words.
Requirement = tuple[Constraint, str, str]
Params = dict[str, Any]


def positives(**params: sp.Expr) -> list[Requirement]:
    return [(positive(value), name, "be positive") for name, value in params.items()]


def counts(**params: sp.Expr) -> list[Requirement]:
    return [
        (c, name, "be a whole number ≥ 0") for name, n in params.items() for c in (integer(n), nonnegative(n))
    ]


def chance(p: sp.Expr, *, zero_allowed: bool = True) -> list[Requirement]:
    words = "lie in [0, 1]" if zero_allowed else "lie in (0, 1]"
    ends = (nonnegative(p) if zero_allowed else positive(p), nonnegative(minus(1, p)))
    return [(end, "p", words) for end in ends]


def read(shape: Shape, bases: Sequence[sp.Expr] = (), terms: Sequence[sp.Expr] = ()) -> list[sp.Expr] | None:
    """The exponents of these bases and the coefficients of these terms, if the shape has nothing else."""
    found = dict.fromkeys(range(len(bases)), sp.S.Zero)
    for base, exponent in shape.powers.items():
        i = next((i for i, wanted in enumerate(bases) if fold(sp.expand_mul(base - wanted)) == 0), None)
        if i is None or shape.x in exponent.free_symbols:
            return None
        found[i] += exponent
    if not shape.exponent.keys() <= set(terms):
        return None
    return [*found.values(), *(shape.exponent.get(term, sp.S.Zero) for term in terms)]


class Family(Measure):
    """A family of probability measures. To add one, subclass this and call `define` from ``__init__``.

    A family on the line gives `requirements`, `support` and `formula`, which take its parameters as SymPy
    expressions. Its moments, distribution function, draws and posteriors all come from those.

    Examples
    --------
    >>> class Ramp(bm.Family):
    ...     def __init__(self, top):
    ...         self.define(top=top)
    ...     requirements = staticmethod(lambda top: [top > 0])
    ...     support = staticmethod(lambda top: (0, top))
    ...     formula = staticmethod(lambda x, top: 2 * x / top**2)
    >>> Ramp(3).mean()
    2
    """

    variable: ClassVar[type[Variable] | None] = Continuous
    #: Whether the density is given at the lower end of the support, rather than only tending to 0 there.
    closed: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        if vars(cls).get("discrete"):
            cls.variable = Discrete
        if "requirements" in vars(cls) and not _is_built_in(cls):
            cls.requirements = staticmethod(partial(_from_conditions, cls.requirements))  # type: ignore[method-assign]
        if "__init__" in vars(cls) and (_is_built_in(cls) or "match" in vars(cls)):
            FAMILIES.append(cls)

    def define(self, **given: Any) -> None:
        """Check the parameters, and become the member that has them."""
        family = type(self)
        params = {name: self._exact(value, name) for name, value in given.items()}
        self._become(params, family.requirements(**params), params, has_float(*given.values()))
        if not _is_built_in(family):
            _require_mass_one(family, tuple(params))  # type: ignore[arg-type]

    def _exact(self, value: Any, name: str) -> Any:
        role = f"{type(self).__name__}: {name}"
        if self.variable is None and points.is_sequence(value):
            return tuple(
                self._exact(entry, name) for entry in (value.tolist() if hasattr(value, "tolist") else value)
            )
        if isinstance(value, sp.Expr) and value.args and getattr(value, "shape", (1, 1)) == (1, 1):
            value = hidden(value)
        if (number := exact(value, role)).is_Number and number.is_infinite:
            raise OutOfRange(f"{role} must be finite, not {value}.")
        return fold(number)

    def _become(self, params: Params, requirements: list[Requirement], shown: Params, inexact: bool) -> None:
        conditions: list[Constraint] = []
        for constraint, name, words in requirements:
            truth = (
                facts_of(conditions).holds(constraint) if constraint.expr.free_symbols else decide(constraint)
            )
            if truth is False:
                value = shown[name]
                written = text(formula(sp.Tuple(*value) if isinstance(value, tuple) else value, inexact))
                error = OutOfRange if constraint.expr == 0 else MeasureError
                raise error(
                    f"{type(self).__name__}: {name} must {words}, but {name} = {shorten(written, 160)}."
                )
            if truth is None:
                conditions.append(constraint)
        note(conditions)
        self.__dict__["_raw"] = Member(Law(type(self), params), tuple(conditions), inexact)

    @staticmethod
    def requirements(**params: Any) -> list[Requirement]:
        """What makes the parameters valid. A user's family gives SymPy conditions, such as ``sigma > 0``."""
        return []

    @staticmethod
    def support(**params: Any) -> tuple[Any, Any]:
        """The ends of the support."""
        return -sp.oo, sp.oo

    @staticmethod
    def formula(x: sp.Expr, **params: Any) -> sp.Expr:
        """The density or mass at a point of the support."""
        raise NotImplementedError

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        """The parameters for which the density is proportional to this shape on [low, high], if
        there are any.
        """
        return None

    #: draw(rng, n, **params) gives n draws, for parameters that are floats or arrays of n floats.
    draw: ClassVar[Any] = None

    @classmethod
    def pieces(cls, **params: Any) -> list[Piece]:
        assert cls.variable is not None
        x = cls.variable("k" if cls.variable is Discrete else "x")
        density, generic, names = _generic_formula(cls.formula, tuple(params))
        low, high = map(sp.S, cls.support(**params))
        where = (*between(low, x, sp.oo, strict=not cls.closed), *between(-sp.oo, x, high))
        return [
            without_null_powers(
                Piece(
                    (x,),
                    where,
                    substitute(density, {generic: x} | {names[k]: v for k, v in params.items()}),
                    (x,),
                )
            )
        ]

    @staticmethod
    def standard(params: Params, facts: Facts | None) -> Params:
        """The parameters under the names that `params` reports, for a family that also has others."""
        return params

    @staticmethod
    def width(**params: Any) -> int:
        """The number of coordinates."""
        return 1

    @staticmethod
    def shown(**params: Any) -> list[tuple[str, Any]]:
        """The arguments to print, each with its keyword if it needs one."""
        return [("", value) for value in params.values()]

    # Short cuts. Where a family has none, the general algorithm answers.

    @staticmethod
    def match_piece(piece: Piece, facts: Facts) -> tuple[Any, Params] | None:
        """The family and parameters of a piece with several variables or coordinates."""
        return None

    @staticmethod
    def marginal_of(indices: tuple[int, ...], **params: Any) -> Form | None:
        return None

    @staticmethod
    def mean_of(**params: Any) -> sp.Expr | None:
        return None

    @staticmethod
    def covariance_of(**params: Any) -> Sequence[Sequence[sp.Expr]] | None:
        return None

    @staticmethod
    def mode_of(**params: Any) -> tuple[sp.Expr, ...] | None:
        return None


def _is_built_in(family: type) -> bool:
    """Whether it is one of the library's own. An example that is typed into this module is not."""
    return family.__module__.startswith("bayesmeasure.") and family.__module__ != __name__


def _from_conditions(conditions: Callable[..., Sequence[sp.Basic]], **params: sp.Expr) -> list[Requirement]:
    """A user's conditions on the parameters, as requirements."""
    symbols = {name: sp.Symbol(name, real=True) for name in params}
    values = {symbols[name]: value for name, value in params.items()}
    return [
        (constraint.at(values), min(map(str, condition.free_symbols)), f"satisfy {condition}")
        for condition in conditions(**symbols)
        for constraint in one_of(alternatives(condition, facts_of()))
    ]


@cache
def _require_mass_one(family: type[Family], names: tuple[str, ...]) -> None:
    """Every result takes a member's mass for 1, so a user's formula is checked once."""
    params = {name: Counted(name) for name in names}
    valid = tuple(constraint for constraint, _, _ in family.requirements(**params))
    with noting():
        mass = mass_of(family.pieces(**params), facts_of(valid))
    members = Piece(tuple(params.values()), valid, point=tuple(params.values()))
    if (finding := agree(members, mass, sp.S.One, facts_of(), False)).status == "refuted":
        place = ", ".join(text(formula(value)) for value in finding.point)
        raise MeasureError(f"The formula of {family.__name__}({place}) does not have mass 1 on its support.")


@cache
def _generic_formula(
    density: Callable[..., sp.Expr], params: tuple[str, ...]
) -> tuple[sp.Expr, sp.Symbol, dict[str, sp.Symbol]]:
    """The density in symbols of its own. Substituting into it is quicker than building it anew."""
    x, names = sp.Dummy(real=True), {name: sp.Dummy(real=True) for name in params}
    return density(x, **names), x, names
