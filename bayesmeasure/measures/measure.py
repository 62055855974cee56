"""The class `Measure`: every public operation on a measure, each handed on to the module that does it."""

from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import certified, formula, present, require_unrounded, sign
from bayesmeasure.callables import note
from bayesmeasure.core import (
    MOST_COORDINATES,
    MOST_DRAWN,
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NullSetError,
    Verdict,
)
from bayesmeasure.domains import (
    Data,
    Function,
    Map,
    Result,
    Results,
    Scalar,
    Seed,
    SetLike,
    SetResult,
    containers,
    points,
)
from bayesmeasure.measures.densities import (
    Disintegration,
    Pointwise,
    Reference,
    TableDisintegration,
    bases,
    comparison,
    require_derivative,
    require_digits,
)
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import essential
from bayesmeasure.measures.operations import (
    combining,
    images,
    integral_of_any,
    integrals,
    normalising,
    spheres,  # noqa: F401 (it enters a rule)
)
from bayesmeasure.measures.operations.components import components
from bayesmeasure.measures.signed import SignedMeasure
from bayesmeasure.measures.summaries import (
    credible,
    cumulative,
    divergences,
    modes,
    moments,
    quantiles,
    sampling,
    standardised,
    tails,
    transforms,
)
from bayesmeasure.measures.terms import Form, Listed, Power, Product, Region, applying, substituted
from bayesmeasure.measures.wrapped import Wrapped
from bayesmeasure.regions import Piece, between, integer, narrowed, nonnegative
from bayesmeasure.symbolic import Estimate, Estimates, exact, fold, has_float, is_number, symbols_in
from bayesmeasure.tables import Table


class Measure(Wrapped):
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
        measure = object.__new__(getattr(form, "face", None) or Measure)
        measure.__dict__["_raw"] = Listed(form) if isinstance(form, Table) else form
        note(measure._raw.conditions)
        return measure

    @property
    def _table(self) -> Table | None:
        return self._form.table

    # Measuring and integrating

    def __call__(self, A: SetLike) -> Result:
        """The measure of a set: a SymPy set, a Python set or a predicate."""
        region = Region(A)
        region.require_shape([self._raw])
        return present(integrals.measure_of(self._form, region), self._raw.inexact or region.inexact)

    @property
    def mass(self) -> Result:
        """The measure of the whole space."""
        return present(self._raw.mass, self._raw.inexact)

    @property
    def dimension(self) -> int | sp.Expr:
        """The number of coordinates of a point."""
        return self._raw.dimension

    def integrate(
        self, f: Map, over: SetLike | None = None, *, digits: int | None = None, certify: bool = False
    ) -> Result:
        """∫ f dμ, over a set if one is given, and to `digits` correct digits if that is.

        With `certify`, the error of an `Estimate` is a proved bound, or else the call is an `UndecidedError`.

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
        if certify:
            require_unrounded(form.facts.is_rounded)
            return certified(integrals.integral(form, function), form.inexact or function.inexact, digits)
        return integral_of_any(form, function, digits)

    # New measures

    def __add__(self, other: Any) -> "Measure":
        if type(other) is int and other == 0:  # so that sum() works
            return self
        return (
            self._of(combining.summed([self._form, other._form]))
            if isinstance(other, Measure)
            else NotImplemented
        )

    __radd__ = __add__

    def __sub__(self, other: Any) -> SignedMeasure:
        if not isinstance(other, Measure):
            return NotImplemented
        return SignedMeasure._of(self._form, other._form, Measure._of)

    def __mul__(self, other: Any) -> "Measure":
        if isinstance(other, Measure):
            if other._raw.is_whole:
                return other.__rmul__(self)
            return self._of(combining.multiplied([self._form, other._form]))
        if is_number(other) and not isinstance(other, sp.Lambda):
            return self.__rmul__(other)
        return (
            Kernel(other).__rmul__(self) if callable(other) or isinstance(other, Mapping) else NotImplemented
        )

    def __rmul__(self, c: Any) -> "Measure":
        return (
            self._of(combining.scaled(self._form, exact(c, "A multiple"), has_float(c)))
            if is_number(c)
            else NotImplemented
        )

    def __truediv__(self, c: Any) -> "Measure":
        if not is_number(c):
            return NotImplemented
        if (divisor := exact(c, "A divisor")) == 0 or divisor.is_infinite:
            raise MeasureError(f"A measure cannot be divided by {c}.")
        return self._of(combining.scaled(self._form, fold(1 / divisor), has_float(c)))

    def __rmatmul__(self, kernel: Any) -> "Measure":
        return Kernel(kernel) @ self

    def __pow__(self, n: Any) -> "Measure":
        count = exact(n, "The number of factors")
        if count is sp.oo:
            moments.require_probability(self._form, "An infinite product")
        needs = [] if count is sp.oo else [integer(count), nonnegative(count)]
        conditions = None if count is -sp.oo else narrowed(needs, self._form.facts)
        if conditions is None:
            raise MeasureError(f"The number of factors must be a whole number ≥ 0, not {n}.")
        form = self._form
        groups: tuple[sp.Expr, ...] = ()
        if count == 1 and not isinstance(form, Product | Power):
            return self
        if count in (0, 1):
            return self._of(combining.multiplied([form] * int(count)))
        if isinstance(form, Power) and form.columns:
            form = form.expanded
        elif isinstance(form, Power):
            count, groups = count * form.count, (*form.groups, form.count)
            form = form.factor.marked(form.conditions)
        return self._of(Power(form, count, (), conditions, groups=groups))

    def weight(self, f: Map) -> "Measure":
        """The measure f·μ, for a function f ≥ 0.

        Examples
        --------
        >>> bm.Lebesgue(sp.Interval(0, 1)).weight(lambda t: t**2).normalize()
        Beta(3, 1)
        """
        return self._of(combining.weighted(self._form, Function(f, "The weight")).nested_as(self._raw))

    def restrict(self, A: SetLike) -> "Measure":
        """The measure B ↦ μ(A ∩ B).

        Examples
        --------
        >>> bm.Uniform(0, 4).restrict(lambda x: x > 3).mass
        1/4
        """
        region = Region(A)
        region.require_shape([self._raw])
        return self._of(combining.restricted(self._form, region).nested_as(self._raw))

    def normalize(self) -> "Measure":
        """μ scaled to mass 1, or `NotIntegrableError` if its mass is 0 or ∞.

        Examples
        --------
        >>> bm.Finite({"a": 1, "b": 3}).normalize()
        Finite({'a': 1/4, 'b': 3/4})
        """
        return self._of(normalising.normalised(self._form).nested_as(self._raw))

    def given(self, A: SetLike) -> "Measure":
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

    def pushforward(self, f: Map) -> "Measure":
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

    def disintegrate(self, f: Map) -> Kernel:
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
        table = combining.small_table(form, most=10**7)
        if table is None and isinstance(form.dimension, int) and form.dimension > 3:
            table = form.table if (form.size or 10**9) <= 10**5 else None  # slicing so many sums takes longer
        if table is not None and not combining.has_symbolic_points(table):
            fibres = table.fibres(function)
            laws = TableDisintegration(form.marked(inexact=function.inexact), fibres, self._of)
            return Kernel.on_points(laws, fibres.charged)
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
        conditions = (formula(c.condition(), self._raw.inexact) for c in essential(self._form.conditions))
        return tuple(dict.fromkeys(condition for condition in conditions if condition is not sp.true))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The user's symbols on which the measure depends."""
        return set().union(*map(symbols_in, self._form.parameters))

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
    def atoms(self) -> SetResult:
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

    def density(self, x: Data) -> Results:
        """The density against `base`, at a point, a symbol or an array of points. At an atom it is the mass.

        Examples
        --------
        >>> mu = bm.Dirac(0) / 2 + bm.Uniform(-2, 2) / 2
        >>> mu.density(0), mu.density(1)
        (1/2, 1/8)
        """
        return self._pointwise(log=False)(x)

    def log_density(self, x: Data) -> Results:
        """The logarithm of `density`, which does not underflow.

        Examples
        --------
        >>> bm.Exponential(1).log_density(10_000.0)
        -10000.0
        """
        return self._pointwise(log=True)(x)

    # Summaries of a probability measure

    def _probability(self, question: str, *, on_line: bool = False, numeric: bool = False) -> Form:
        form = self._form
        moments.require_probability(form, question)
        if on_line and form.dimension != 1:
            raise MeasureError(
                f"{question} is for measures on the line, and this one has {form.dimension} "
                "coordinates. Take a marginal first."
            )
        if not isinstance(form.dimension, int) or (
            form.dimension > MOST_COORDINATES and question != "sample"
        ):
            raise LimitError(
                f"{question} is limited to {MOST_COORDINATES:,} coordinates. Take a marginal first."
            )
        if numeric and form.parameters:
            raise MeasureError(f"{question} needs numbers for {form.parameters}; use subs.")
        return form

    def _each_coordinate(self, question: str, answer: Any) -> Any:
        form = self._probability(question)
        results = tuple(answer(images.marginal(form, [i])) for i in range(form.dimension))
        return results[0] if form.dimension == 1 else results

    def mean(self) -> Results:
        """∫ x dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Beta(2, 3).mean(), bm.Pareto(1, 1).mean()
        (2/5, oo)
        """
        return self.moment(1)

    def moment(self, k: Scalar) -> Results:
        """The raw moment ∫ xᵏ dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Normal(0, 1).moment(4)
        3
        """
        order = exact(k, "k")
        return self._each_coordinate(
            "A moment", lambda line: present(moments.moment(line, order), line.inexact or has_float(k))
        )

    def variance(self) -> Results:
        """∫ (x − mean)² dμ; a tuple on a product space.

        Examples
        --------
        >>> bm.Uniform(0, 1).variance()
        1/12
        """
        return self._each_coordinate(
            "The variance", lambda line: present(moments.covariance(line, 0, 0), line.inexact)
        )

    def std(self) -> Results:
        """The standard deviation σ, which is the root of the variance; a tuple on a product space."""
        return self._each_coordinate(
            "std", lambda line: present(standardised.standard_deviation(line), line.inexact)
        )

    def skewness(self) -> Results:
        """∫ (x − mean)³ dμ / σ³; a tuple on a product space."""
        return self._each_coordinate(
            "skewness", lambda line: present(standardised.standardised_moment(line, 3), line.inexact)
        )

    def kurtosis(self) -> Results:
        """∫ (x − mean)⁴ dμ / σ⁴, which is 3 for a normal law; a tuple on a product space.

        Examples
        --------
        >>> mu = bm.Exponential(2)
        >>> mu.std(), mu.skewness(), mu.kurtosis()
        (1/2, 2, 9)
        """
        return self._each_coordinate(
            "kurtosis", lambda line: present(standardised.standardised_moment(line, 4), line.inexact)
        )

    def entropy(self, base: "Measure | None" = None) -> Result:
        """−∫ log(dμ/dν) dμ, where ν is `base`, or by default the measure's own base.

        Examples
        --------
        >>> bm.Uniform(0, 2).entropy(), bm.Normal(2, 1).entropy(base=bm.Normal(0, 1))
        (log(2), -2)
        """
        if base is None:
            return present(divergences.entropy(self._form), self._raw.inexact)
        require_derivative(self._form, other := form_of_argument(base, "base"))
        return present(divergences.entropy_against(self._form, other), self._raw.inexact or other.inexact)

    def cf(self, t: Data) -> Results:
        """The characteristic function ∫ exp(itx) dμ, at a real number, a symbol or an array.

        Examples
        --------
        >>> bm.Cauchy(0, 1).cf(sp.Symbol("t", real=True))
        exp(-Abs(t))
        """
        return transforms.transform(transforms.cf, self._form, t)

    def mgf(self, t: Data) -> Results:
        """The moment generating function ∫ exp(tx) dμ, which is ∞ where the integral diverges.

        Examples
        --------
        >>> bm.Exponential(2).mgf(1), bm.Exponential(2).mgf(2)
        (2, oo)
        """
        return transforms.transform(transforms.mgf, self._form, t)

    def pgf(self, s: Data) -> Results:
        """The probability generating function ∫ sˣ dμ.

        Examples
        --------
        >>> bm.Poisson(2).pgf(sp.Symbol("s"))
        exp(2*s - 2)
        """
        return transforms.transform(transforms.pgf, self._form, s)

    def covariance(self) -> sp.Matrix | np.ndarray:
        """The covariance matrix, indexed ``[i, j]``: a SymPy matrix if it is exact, and otherwise an array.

        Examples
        --------
        >>> bm.MultivariateNormal([0, 0], [[2, 1], [1, 3]]).covariance()[0, 1]
        1
        """
        form = self._probability("The covariance")
        size = form.dimension
        known = form.law and form.law.family.covariance_of(**form.law.params)
        if isinstance(form, Product | Power) and len(form.factors) == size > 1:
            variances = self.variance()
            if all(type(v) is float for v in variances):
                return np.diag(variances)
            if all(isinstance(v, sp.Basic) and not v.has(sp.oo, sp.nan) for v in variances):
                return sp.ImmutableSparseMatrix(size, size, {(i, i): v for i, v in enumerate(variances)})
        entries = np.empty((size, size), dtype=object)
        for i, j in zip(*np.triu_indices(size), strict=True):
            value = known[i][j] if known else moments.covariance(form, int(i), int(j))
            entries[i, j] = entries[j, i] = present(value, form.inexact)
        if all(isinstance(entry, sp.Basic) for entry in entries.flat):
            return sp.ImmutableMatrix(entries)
        if not all(isinstance(entry, float) or entry.is_Number for entry in entries.flat):
            return entries
        result = entries.astype(float).view(Estimates)
        if any(isinstance(entry, Estimate) for entry in entries.flat):
            result.error = np.vectorize(lambda entry: getattr(entry, "error", 0.0))(entries)
            result.sampled = any(getattr(entry, "sampled", False) for entry in entries.flat)
        return np.asarray(result) if result.error is None else result

    def cdf(self, x: Data) -> Results:
        """μ(−∞, x], at a number, a symbol or an array.

        Examples
        --------
        >>> bm.Exponential(1).cdf(2)
        1 - exp(-2)
        """
        form = self._probability("cdf", on_line=True, numeric=points.is_sequence(x))
        if not points.is_sequence(x):
            return present(cumulative.cdf(form, exact(x, "x")), form.inexact or has_float(x))
        if np.isnan(array := _floats(x, "x")).any():
            raise MeasureError("x must not be NaN.")
        return cumulative.cdf_on_floats(form, array)

    def _tail(self, question: str, x: Any, side: int, log: bool) -> Any:
        form = self._probability(question, on_line=True, numeric=points.is_sequence(x))
        if not points.is_sequence(x):
            return tails.tail_at(form, exact(x, "x"), side, log, form.inexact or has_float(x))
        if np.isnan(array := _floats(x, "x")).any():
            raise MeasureError("x must not be NaN.")
        return tails.tail_on_floats(form, array, side, log)

    def ccdf(self, x: Data) -> Results:
        """μ(x, ∞), which is 1 − `cdf` without the loss of digits in a far tail."""
        return self._tail("ccdf", x, -1, log=False)

    def log_cdf(self, x: Data) -> Results:
        """The logarithm of `cdf`, which does not underflow."""
        return self._tail("log_cdf", x, 1, log=True)

    def log_ccdf(self, x: Data) -> Results:
        """The logarithm of `ccdf`, which does not underflow.

        Examples
        --------
        >>> bm.Exponential(1).ccdf(2), bm.Exponential(1).log_ccdf(10_000.0)
        (exp(-2), -10000.0)
        """
        return self._tail("log_ccdf", x, -1, log=True)

    def quantile(self, q: Data) -> Results:
        """inf{x : F(x) ≥ q}, at a number or an array. At 0 it is the lower end of the support.

        Examples
        --------
        >>> bm.Exponential(1).quantile(sp.Rational(1, 2))
        log(2)
        """
        form = self._probability("quantile", on_line=True, numeric=points.is_sequence(q))
        if points.is_sequence(q):
            return quantiles.quantile_on_floats(form, _floats(q, "q"))
        note(between(0, level := exact(q, "q"), 1))
        return quantiles.quantile(form, level, form.inexact or has_float(q))

    def median(self) -> Result:
        """The quantile at 1/2."""
        return self.quantile(sp.S.Half)

    def interval(self, level: Scalar) -> tuple[Any, Any]:
        """The equal-tailed interval ``(low, high)`` with probability `level`.

        Examples
        --------
        >>> bm.Uniform(0, 1).interval(sp.Rational(9, 10))
        (1/20, 19/20)
        """
        form, p = self._probability("interval", on_line=True), exact(level, "level")
        if not p.free_symbols and (p.is_infinite or sign(p) < 0 or sign(1 - p) < 0):
            raise MeasureError(f"level must lie in [0, 1], not {level}.")
        low, high = (
            quantiles.quantile(form, fold((1 + side * p) / 2), form.inexact or has_float(level))
            for side in (-1, 1)
        )
        return low, high

    def mode(self, base: "Measure | None" = None) -> Results:
        """The point where the density against `base` is largest. Of several such points, one is returned.

        Examples
        --------
        >>> bm.Beta(3, 5).mode()
        1/3
        """
        return modes.mode(self._form, self._against(base))

    def hpd(self, level: Scalar, base: "Measure | None" = None) -> sp.Set:
        """The smallest set {density ≥ c} of mass at least `level`, for the density against `base`.

        It is a SymPy set, and may have several parts. Ties are all taken in.

        Examples
        --------
        >>> bm.Exponential(1).hpd(sp.Rational(9, 10))
        Interval(0, log(10))
        >>> bm.Binomial(4, sp.Rational(1, 2)).hpd(0.5)
        {1, 2, 3}
        """
        form, nu = self._probability("hpd", on_line=True), self._against(base)
        return credible.highest_density(form, exact(level, "level"), nu, form.inexact or has_float(level))

    def _against(self, base: Any) -> Form | None:
        """The form of a base measure that the user has given, which must dominate this one."""
        if base is None:
            return None
        if not (verdict := comparison.absolutely_continuous(self._form, form_of_argument(base, "base"))):
            raise NotDominatedError("The measure has no density against this base.", verdict.witness)
        return base._form

    def sample(self, n: int, rng: Seed = None) -> np.ndarray:
        """n independent draws, one row each on a product space. `rng` is a seed or generator, as in SciPy.

        Examples
        --------
        >>> (bm.Normal(0, 1) ** 3).sample(5, rng=0).shape
        (5, 3)
        """
        if not isinstance(n, Integral) or isinstance(n, bool):
            raise TypeError(f"n must be an integer, not {n!r}.")
        if n < 0:
            raise MeasureError(f"n must not be negative, but n = {n}.")
        form = self._probability("sample", numeric=True)
        if int(n) * form.dimension > MOST_DRAWN:
            raise LimitError(f"One call of sample is limited to {MOST_DRAWN:,} numbers.")
        rows = sampling.draws(form, int(n), np.random.default_rng(rng))
        return rows[:, 0] if form.dimension == 1 else rows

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


def _floats(values: Any, name: str) -> np.ndarray:
    array = containers.as_array(values if containers.is_array(values) else np.array(list(values)), name)
    if array.dtype.kind not in "biuf" and not all(map(is_number, array.flat)):
        raise TypeError(f"{name} must hold numbers.")
    return array.astype(float)
