"""A signed measure is a difference s = s⁺ − s⁻ of two measures, of which at least one is finite."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula, is_finite, present, total
from bayesmeasure.core import (
    MeasureError,
    NotIntegrableError,
    Provenance,
    Typeset,
    UndecidedError,
    Verdict,
    provenance_of,
)
from bayesmeasure.domains import Function, Result, SetLike, SetResult
from bayesmeasure.integration import safe_to_add
from bayesmeasure.measures.densities import comparison, excess, hahn_set, split_by_sign
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.operations import combining, images, integrals
from bayesmeasure.measures.summaries import cases_in
from bayesmeasure.measures.terms import Form, Listed, Pieces, Region
from bayesmeasure.measures.wrapped import Wrapped
from bayesmeasure.regions import INFINITE, Case, Facts
from bayesmeasure.symbolic import Numerical, exact, has_float, is_number

Pair = tuple[Form, Form]


class SignedMeasure(Typeset):
    """The signed measure f·μ, for a real function f. The difference ``mu - nu`` of two measures is one too.

    Signed measures can be added, subtracted and multiplied by numbers, and ``abs(s)`` is the measure s⁺ + s⁻.

    Raises
    ------
    NotIntegrableError
        If the positive and negative parts are both infinite.

    Examples
    --------
    >>> s = bm.SignedMeasure(lambda x: x - 1, bm.Uniform(0, 4))
    >>> s(sp.Interval(0, 1)), abs(s).mass, s.hahn()
    (-1/8, 5/4, Interval.Lopen(1, 4))
    """

    __array_ufunc__ = None  # so that np.float64(3) * s comes to us
    #: Two forms whose difference it is, and the function that makes a `Measure` of a form.
    _pair: Pair
    _measure: Callable[[Form], Any]
    #: f and μ, if it was given as f·μ.
    _weighted: tuple[Function, Form] | None = None

    def __init__(self, f: Callable[..., Any], mu: Wrapped) -> None:
        if not isinstance(mu, Wrapped):
            raise TypeError(f"mu must be a measure, not {type(mu).__name__} {mu!r}.")
        pair = split_by_sign(mu._form, density := Function(f, "The density"))
        self.__dict__.update(_pair=pair, _measure=mu._of, _jordan=pair, _weighted=(density, mu._form))
        self._require_finite_part()

    @classmethod
    def _of(cls, plus: Form, minus: Form, measure: Callable[[Form], Any]) -> "SignedMeasure":
        comparison.same_space(plus, minus)
        s = object.__new__(cls)
        s.__dict__.update(_pair=(plus, minus), _measure=measure)
        if all(map(_is_infinite, s._pair)):  # the infinite masses may cancel
            s.__dict__["_pair"] = s._jordan
            s._require_finite_part()
        return s

    def _require_finite_part(self) -> None:
        if all(map(_is_infinite, self._pair)):
            raise NotIntegrableError("The positive and negative parts are both infinite, which leaves ∞ − ∞.")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A signed measure is immutable.")

    def __getstate__(self) -> dict[str, Any]:
        """The pair is all of it, so it can be pickled even if its density is a lambda."""
        return {name: self.__dict__[name] for name in ("_pair", "_measure")}

    @cached_property
    def _facts(self) -> Facts:
        return comparison.same_space(*self._pair)

    @property
    def _inexact(self) -> bool:
        return any(form.inexact for form in self._pair)

    @property
    def _provenance(self) -> Provenance:
        return provenance_of(self._pair)

    @cached_property
    def _jordan(self) -> Pair:
        plus, minus = self._pair
        return excess(plus, minus, self._facts), excess(minus, plus, self._facts)

    # Measuring and integrating

    def _directly(self, g: Function | None, region: Region | None) -> sp.Expr | None:
        """∫ g·f dμ over a set, if it is a closed form. That does not need to know where f changes sign."""
        if self._weighted is None:
            return None
        f, form = self._weighted
        form = form.marked(self._facts.constraints)
        integrand = f if g is None else Function(_Product(f, g), g.role)
        try:
            value = integrals.integral(
                form if region is None else combining.restricted(form, region), integrand
            )
        except (NotIntegrableError, UndecidedError):
            return None
        if g is not None:
            g.inexact |= integrand.inexact
        return None if value.has(Numerical, *INFINITE) else value

    def _difference(
        self, quantity: Callable[[Form], sp.Expr], g: Function | None = None, region: Region | None = None
    ) -> sp.Expr:
        """quantity(s⁺) − quantity(s⁻), for the quantity that integrates g over the region.

        Any other pair gives the same, as long as both numbers are finite.
        """
        if (found := self._directly(g, region)) is not None:
            return found
        try:
            values = list(map(quantity, self._pair))
        except NotIntegrableError:
            values = [sp.nan]
        if any(value.has(*INFINITE) or is_finite(value) is False for value in values):
            values = list(map(quantity, self._jordan))
        sides = zip((1, -1), values, strict=True)
        cases = [Case(side * v, where) for side, value in sides for v, where in cases_in(value, self._facts)]
        return total(safe_to_add(cases, self._facts), self._facts)

    def __call__(self, A: SetLike) -> Result:
        """s(A), for a SymPy set, a Python set or a predicate."""
        region = Region(A)
        region.require_shape(list(self._pair))
        value = self._difference(lambda form: integrals.measure_of(form, region), None, region)
        return present(value, self._inexact or region.inexact)

    @property
    def mass(self) -> Result:
        """The signed measure of the whole space."""
        return present(self._difference(lambda form: form.mass), self._inexact)

    def integrate(self, f: Callable[..., Any], over: SetLike | None = None) -> Result:
        """∫ f ds⁺ − ∫ f ds⁻ for a real function f, over a set if one is given."""
        g, region = Function(f, "The integrand"), None if over is None else Region(over)

        def integral(form: Form) -> sp.Expr:
            return integrals.integral(form if region is None else combining.restricted(form, region), g)

        value = self._difference(integral, g, region)
        return present(value, self._inexact or g.inexact or bool(region and region.inexact))

    # Decompositions

    def jordan(self) -> tuple[Any, Any]:
        """The mutually singular measures ``(positive part, negative part)`` whose difference it is.

        Examples
        --------
        >>> (bm.Uniform(0, 2) - bm.Dirac(1)).jordan()
        (Uniform(0, 2), Dirac(1))
        """
        return self._measure(self._jordan[0]), self._measure(self._jordan[1])

    def __abs__(self) -> Any:
        plus, minus = self._jordan
        if type(plus) is not Pieces or type(minus) is not Pieces:
            return self._measure(combining.summed(self._jordan))
        return self._measure(
            Pieces(plus.pieces + minus.pieces, plus.dimension, self._facts.constraints, self._inexact)
        )

    def hahn(self) -> SetResult:
        """A set on whose subsets s ≥ 0, and off which s ≤ 0. It is unique up to null sets of \\|s\\|."""
        return hahn_set(*self._jordan, self._facts)

    # New signed measures

    def _each(self, operation: Callable[[Form], Form]) -> "SignedMeasure":
        return self._of(operation(self._pair[0]), operation(self._pair[1]), self._measure)

    def restrict(self, A: SetLike) -> "SignedMeasure":
        """The signed measure B ↦ s(A ∩ B)."""
        region = Region(A)
        region.require_shape(list(self._pair))
        return self._each(lambda form: combining.restricted(form, region))

    def pushforward(self, f: Callable[..., Any]) -> "SignedMeasure":
        """The image B ↦ s(f ∈ B)."""
        function = Function(f, "The map")
        return self._each(lambda form: images.image(form, function))

    def subs(self, *args: Any) -> "SignedMeasure":
        """The signed measure with values for its free symbols, given as to SymPy's `subs`."""
        return self._each(lambda form: self._measure(form).subs(*args)._form)

    def __neg__(self) -> "SignedMeasure":
        return self._of(self._pair[1], self._pair[0], self._measure)

    def __add__(self, other: Any) -> "SignedMeasure":
        if type(other) is int and other == 0:  # so that sum() works
            return self
        if (theirs := _pair_of(other)) is None:
            return NotImplemented
        plus, minus = (combining.summed(forms) for forms in zip(self._pair, theirs, strict=True))
        return self._of(plus, minus, self._measure)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "SignedMeasure":
        theirs = _pair_of(other)
        return NotImplemented if theirs is None else self + self._of(theirs[1], theirs[0], self._measure)

    def __rsub__(self, other: Any) -> "SignedMeasure":
        return (-self).__add__(other)

    def __mul__(self, c: Any) -> "SignedMeasure":
        if not is_number(c):
            return NotImplemented
        factor = exact(c, "A multiple")
        if self._facts.is_nonnegative(factor):
            return self._each(lambda form: combining.scaled(form, factor, has_float(c)))
        if not self._facts.is_nonnegative(-factor):
            raise MeasureError(
                f"The sign of the multiple {formula(factor)} must be known. Declare its symbols."
            )
        return -self * -c

    __rmul__ = __mul__

    def __truediv__(self, c: Any) -> "SignedMeasure":
        if is_number(c) and (c == 0 or exact(c).is_infinite):
            raise MeasureError(f"A signed measure cannot be divided by {c}.")
        return self * (1 / sp.S(c)) if is_number(c) else NotImplemented

    # Comparing

    def equals(self, other: Any) -> Verdict:
        """Whether it gives every set the same value as another signed measure, or a measure."""
        if (theirs := _pair_of(other)) is None:
            raise TypeError(f"A measure or a signed measure is needed here, not {other!r}.")
        left, right = (combining.summed([self._pair[i], theirs[1 - i]]) for i in (0, 1))
        return comparison.equal(left, right)

    def __eq__(self, other: object) -> bool:
        return NotImplemented if _pair_of(other) is None else self.equals(other).status == "proved"

    def __hash__(self) -> int:
        return hash(self._pair[0].dimension)

    def __lshift__(self, nu: Wrapped) -> Verdict:
        """Whether \\|s\\| ≪ ν."""
        return abs(self) << nu

    def _written(self, latex: bool) -> str:
        plus, minus = (self._measure(form)._form for form in self._pair)
        first, second = (Notation(latex=latex).measure(form) for form in (plus, minus))
        if minus.law is not None or isinstance(minus, Listed):
            return f"{first} {'-' if latex else '−'} {second}"
        return rf"{first} - \left({second}\right)" if latex else f"{first} − ({second})"

    def __repr__(self) -> str:
        return self._written(latex=False)

    def _latex(self, printer: Any) -> str:
        return self._written(latex=True)


class _Product:
    """The product of two functions of one point."""

    def __init__(self, f: Function, g: Function) -> None:
        self.f, self.g = f, g

    @property
    def calls(self) -> tuple[Any, ...]:
        return self.f.function, self.g.function

    def __call__(self, *point: Any) -> Any:
        return self.f.function(*self.f.arguments(point)) * self.g.function(*self.g.arguments(point))


def _pair_of(other: object) -> Pair | None:
    if isinstance(other, Wrapped):
        return other._form, Pieces((), other._form.dimension)
    return other._pair if isinstance(other, SignedMeasure) else None


def _is_infinite(form: Form) -> bool:
    return is_finite(form.mass) is False
