"""The class `Measure`: every public operation on a measure, each handed on to the module that does it."""

from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import sympy as sp

from bayesmeasure.calculus.algebra import fold
from bayesmeasure.calculus.constraints import integer, nonnegative
from bayesmeasure.calculus.facts import narrowed
from bayesmeasure.calculus.numbers import exact, has_float, is_number
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.results import formula, present
from bayesmeasure.callables import note
from bayesmeasure.errors import MeasureError, NotIntegrableError, NullSetError
from bayesmeasure.measures import applying, bases, comparison, images, integration, normalising, operations
from bayesmeasure.measures.components import components
from bayesmeasure.measures.data import require_digits
from bayesmeasure.measures.density import density
from bayesmeasure.measures.disintegration import Disintegration, TableDisintegration
from bayesmeasure.measures.finite import Table
from bayesmeasure.measures.forms import Form, Listed, Power, Product
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.pointwise import Pointwise
from bayesmeasure.measures.reference import Reference
from bayesmeasure.measures.sets import Region
from bayesmeasure.measures.substitution import substituted
from bayesmeasure.measures.summaries import Summaries
from bayesmeasure.verdict import Verdict


class Measure(Summaries):
    """A measure on numbers, labels or tuples of these.

    Measures come from the constructors (`Lebesgue`, `Finite`, `Normal`, …) and from operations on
    other measures: ``mu + nu``, ``c * mu``, ``mu * nu``, ``mu ** n``, ``mu * K`` and the methods below.

    Examples
    --------
    >>> mu = bm.Dirac(0) / 2 + bm.Uniform(0, 2) / 2
    >>> mu
    1/2·Dirac(0) + 1/2·Uniform(0, 2)
    >>> mu(sp.Interval(0, 1)), mu.mean()
    (3/4, 1/2)
    """

    def __init__(self) -> None:
        raise TypeError("Build a measure with a constructor such as bm.Finite, bm.Lebesgue or bm.Normal.")

    @staticmethod
    def _of(form: Form | Table) -> "Measure":
        measure = object.__new__(Measure)
        measure.__dict__["_raw"] = Listed(form) if isinstance(form, Table) else form
        note(measure._raw.conditions)
        return measure

    @property
    def _table(self) -> Table | None:
        return self._form.table

    # Measuring and integrating

    def __call__(self, A: Any) -> Any:
        """The measure of a set: a SymPy set, a Python set or a predicate."""
        region = Region(A)
        region.require_shape([self._raw])
        return present(integration.measure_of(self._form, region), self._raw.inexact or region.inexact)

    @property
    def mass(self) -> Any:
        """The measure of the whole space."""
        return present(self._raw.mass, self._raw.inexact)

    @property
    def dimension(self) -> Any:
        """The number of coordinates of a point."""
        return self._raw.dimension

    def integrate(self, f: Any, over: Any = None, *, digits: int | None = None) -> Any:
        """∫ f dμ, over a set if one is given, and to `digits` correct digits if that is.

        Examples
        --------
        >>> bm.Exponential(2).integrate(lambda x: x**2)
        1/2
        >>> bm.Lebesgue().integrate(lambda x: 1 / x, over=sp.Interval(0, 1))
        oo
        """
        function = Function(f, "The integrand")
        form = self._form if over is None else self.restrict(over)._raw
        require_digits(digits, form.facts.is_rounded)
        return present(integration.integral(form, function), form.inexact or function.inexact, digits)

    # New measures

    def __add__(self, other: Any) -> "Measure":
        if type(other) is int and other == 0:  # so that sum() works
            return self
        return (
            self._of(operations.summed([self._form, other._form]))
            if isinstance(other, Measure)
            else NotImplemented
        )

    __radd__ = __add__

    def __mul__(self, other: Any) -> "Measure":
        if isinstance(other, Measure):
            return self._of(operations.multiplied([self._form, other._form]))
        if is_number(other) and not isinstance(other, sp.Lambda):
            return self.__rmul__(other)
        return (
            Kernel(other).__rmul__(self) if callable(other) or isinstance(other, Mapping) else NotImplemented
        )

    def __rmul__(self, c: Any) -> "Measure":
        return (
            self._of(operations.scaled(self._form, exact(c, "A multiple"), has_float(c)))
            if is_number(c)
            else NotImplemented
        )

    def __truediv__(self, c: Any) -> "Measure":
        if not is_number(c):
            return NotImplemented
        if (divisor := exact(c, "A divisor")) == 0 or divisor.is_infinite:
            raise MeasureError(f"A measure cannot be divided by {c}.")
        return self._of(operations.scaled(self._form, fold(1 / divisor), has_float(c)))

    def __rmatmul__(self, kernel: Any) -> "Measure":
        return Kernel(kernel) @ self

    def __pow__(self, n: Any) -> "Measure":
        count = exact(n, "The number of factors")
        conditions = (
            None if count.is_infinite else narrowed([integer(count), nonnegative(count)], self._form.facts)
        )
        if conditions is None:
            raise MeasureError(f"The number of factors must be a whole number ≥ 0, not {n}.")
        form = self._form
        groups: tuple[sp.Expr, ...] = ()
        if count == 1 and not isinstance(form, Product | Power):
            return self
        if count in (0, 1):
            return self._of(operations.multiplied([form] * int(count)))
        if isinstance(form, Power) and form.columns:
            form = form.expanded
        elif isinstance(form, Power):
            count, groups = count * form.count, (*form.groups, form.count)
            form = form.factor.marked(form.conditions)
        return self._of(Power(form, count, (), conditions, groups=groups))

    def weight(self, f: Any) -> "Measure":
        """The measure f·μ, for a function f ≥ 0.

        Examples
        --------
        >>> bm.Lebesgue(sp.Interval(0, 1)).weight(lambda t: t**2).normalize()
        Beta(3, 1)
        """
        return self._of(operations.weighted(self._form, Function(f, "The weight")).nested_as(self._raw))

    def restrict(self, A: Any) -> "Measure":
        """The measure B ↦ μ(A ∩ B).

        Examples
        --------
        >>> bm.Uniform(0, 4).restrict(lambda x: x > 3).mass
        1/4
        """
        region = Region(A)
        region.require_shape([self._raw])
        return self._of(operations.restricted(self._form, region).nested_as(self._raw))

    def normalize(self) -> "Measure":
        """μ scaled to mass 1, or `NotIntegrableError` if its mass is 0 or ∞.

        Examples
        --------
        >>> bm.Finite({"a": 1, "b": 3}).normalize()
        Finite({'a': 1/4, 'b': 3/4})
        """
        return self._of(normalising.normalised(self._form).nested_as(self._raw))

    def given(self, A: Any) -> "Measure":
        """μ restricted to A and normalised, or `NullSetError` if A is null.

        Examples
        --------
        >>> bm.Uniform(0, 4).given(lambda x: x > 3)
        Uniform(3, 4)
        """
        try:
            return self._of(normalising.normalised(self.restrict(A)._raw, self.family).nested_as(self._raw))
        except normalising.Degenerate as error:
            if error.infinite:
                raise
        raise NullSetError(
            "This set has measure 0. To condition on it, use disintegrate, or condition on a random variable."
        )

    def pushforward(self, f: Any) -> "Measure":
        """The image measure B ↦ μ(f ∈ B).

        Examples
        --------
        >>> bm.Uniform(0, 1).pushforward(lambda u: -sp.log(u))
        Exponential(1)
        """
        return self._of(images.image(self._form, Function(f, "The map")))

    def marginal(self, *indices: int) -> "Measure":
        """The image under the projection onto some coordinates, in the order given.

        Examples
        --------
        >>> (bm.Beta(2, 3) * bm.Poisson(4)).marginal(1)
        Poisson(4)
        """
        size = self.dimension if isinstance(self.dimension, int) else None
        for index in indices:
            if not isinstance(index, Integral):
                raise TypeError(f"An index must be an integer, not {index!r}.")
            if (index < 0) if size is None else not -size <= index < size:
                raise MeasureError(
                    f"There is no coordinate {index}: the points have {self.dimension}, numbered from 0."
                )
        if not indices:
            raise TypeError("marginal needs at least one index.")
        return self._of(images.marginal(self._form, [int(i) % size if size else int(i) for i in indices]))

    def disintegrate(self, f: Any) -> Kernel:
        """The kernel y ↦ μ( · | f = y), in the version continuous in y.

        Off the support of f it raises `NullSetError`.

        Examples
        --------
        >>> given_sum = (bm.Uniform(0, 1) ** 2).disintegrate(lambda u, v: u + v)
        >>> given_sum(sp.Rational(1, 2)).marginal(0)
        Uniform(0, 1/2)
        """
        function, form = Function(f, "The map"), self._form
        if form.mass is sp.oo:
            raise NotIntegrableError("Only a finite measure can be disintegrated.")
        table = operations.small_table(form, most=10**7)
        if table is None and isinstance(form.dimension, int) and form.dimension > 3:
            table = form.table if (form.size or 10**9) <= 10**5 else None  # slicing so many sums takes longer
        if table is not None and not operations.has_symbolic_points(table):
            fibres = table.fibres(function)
            laws = TableDisintegration(form.marked(inexact=function.inexact), fibres, self._of)
            return Kernel.on_points(laws, [y for y, fibre in fibres.items() if fibre.mass != 0])
        mapped = [(piece, applying.as_point(value)) for piece, value in applying.values_on(form, function)]
        return conditional_kernel(Disintegration(form.marked(inexact=function.inexact), mapped, self._of))

    def subs(self, *args: Any) -> "Measure":
        """The measure with values for its free symbols, given as to SymPy's `subs`.

        Examples
        --------
        >>> a = sp.Symbol("a")
        >>> bm.Beta(a, 2).subs(a, 5)
        Beta(5, 2)
        """
        if len(args) == 1:
            pairs = list(args[0].items() if isinstance(args[0], Mapping) else args[0])
        elif len(args) == 2:
            pairs = [args]
        else:
            raise TypeError("subs takes a symbol and its value, or a dict or list of such pairs.")
        return self._of(substituted(self._form, pairs))

    # Taking a measure apart

    @property
    def conditions(self) -> tuple[Any, ...]:
        """What has been taken for granted about the free symbols, as SymPy conditions."""
        conditions = (
            formula(c.condition(), self._raw.inexact) for c in self._form.conditions if c.expr.free_symbols
        )
        return tuple(dict.fromkeys(condition for condition in conditions if condition is not sp.true))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The user's symbols on which the measure depends."""
        return set(self._form.parameters)

    @property
    def family(self) -> Any:
        """The family that the measure belongs to, such as `Beta`, or None."""
        return self._form.law and self._form.law.family

    @property
    def params(self) -> dict[str, Any] | None:
        """The family's parameters by the constructor's names, or None."""

        def shown(value: Any) -> Any:
            return tuple(map(shown, value)) if isinstance(value, tuple) else present(value, self._raw.inexact)

        return (
            None
            if (law := self._form.law) is None
            else {name: shown(value) for name, value in law.params.items()}
        )

    @property
    def components(self) -> tuple[tuple[Any, "Measure"], ...]:
        """The (weight, probability measure) pairs of a finite measure.

        Examples
        --------
        >>> (bm.Dirac(0) + 3 * bm.Normal(0, 1)).components
        ((1, Dirac(0)), (3, Normal(0, sd=1)))
        """
        return tuple((present(w, self._raw.inexact), self._of(part)) for w, part in components(self._form))

    @property
    def atoms(self) -> Any:
        """The set of points of positive mass."""
        return bases.atoms(self._form)

    @property
    def base(self) -> "Measure":
        """Lebesgue measure for a continuous part plus counting measure on the atoms, coordinate by
        coordinate.
        """
        return self._of(bases.base_of([(Piece(), self._form)], self._form.facts))

    @cached_property
    def _density(self) -> Any:
        return partial(density, self._form, reference=Reference([(Piece(), self._form)], self._form.facts))

    def _pointwise(self, log: bool) -> Pointwise:
        key, form = f"_pointwise_{log}", self._form
        if key not in self.__dict__:
            self.__dict__[key] = Pointwise(
                self._density,
                form.dimension,
                form.inexact,
                form=self._raw,
                log=form.facts if log else None,
                by_formula=not isinstance(form, Listed),
                table=form.rows if isinstance(form, Listed) else None,
            )
        return self.__dict__[key]

    def density(self, x: Any) -> Any:
        """The density against `base`, at a point, a symbol or an array of points. At an atom it is the mass.

        Examples
        --------
        >>> mu = bm.Dirac(0) / 2 + bm.Uniform(-2, 2) / 2
        >>> mu.density(0), mu.density(1)
        (1/2, 1/8)
        """
        return self._pointwise(log=False)(x)

    def log_density(self, x: Any) -> Any:
        """The logarithm of `density`, which does not underflow.

        Examples
        --------
        >>> bm.Exponential(1).log_density(10_000.0)
        -10000.0
        """
        return self._pointwise(log=True)(x)

    # Comparing measures

    def __lshift__(self, other: "Measure") -> Verdict:
        """μ ≪ ν. If refuted, the witness A has ν(A) = 0 < μ(A)."""
        if not isinstance(other, Measure):
            return NotImplemented
        return comparison.absolutely_continuous(self._form, form_of_argument(other))

    def is_singular(self, other: "Measure") -> Verdict:
        """Whether the two measures live on disjoint sets.

        Examples
        --------
        >>> bm.Cantor().is_singular(bm.Lebesgue()).status
        'proved'
        """
        return comparison.singular(self._form, form_of_argument(other))

    def equals(self, other: "Measure") -> Verdict:
        """Whether the two give every set the same measure.

        Examples
        --------
        >>> ((bm.Beta(2, 1) + bm.Beta(1, 2)) / 2).equals(bm.Uniform(0, 1)).status
        'proved'
        """
        return comparison.equal(self._form, form_of_argument(other))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Measure):
            return NotImplemented
        return comparison.identical(self._form, other._form) or self.equals(other).status == "proved"

    def __hash__(self) -> int:
        return hash(self.dimension)  # equal measures may be written in any form


def form_of_argument(measure: Any, name: str = "The argument") -> Form:
    if not isinstance(measure, Measure):
        raise TypeError(f"{name} must be a measure, not {type(measure).__name__} {measure!r}.")
    return measure._form


def conditional_kernel(disintegration: Disintegration) -> Kernel:
    kernel = Kernel(disintegration)
    kernel._function.shown = (
        ("y",) if disintegration.width == 1 else tuple(f"y_{i + 1}" for i in range(disintegration.width))
    )
    return kernel
