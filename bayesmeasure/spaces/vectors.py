"""A random variable on tuples is a vector: it has entries Xᵢ, a sum, a mean and order statistics X₍ₖ₎.

With a fixed length it holds one value for each entry. With a symbolic, random or infinite length it holds
one `Vector` formula.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import Function, Map, points, whole_number
from bayesmeasure.spaces import names
from bayesmeasure.spaces.information import Information, common_outcomes, is_inexact
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Value, Values
from bayesmeasure.symbolic import Prod, Ranked, Total, Vector, plus, times

if TYPE_CHECKING:
    from bayesmeasure.spaces.variables import RandomVariable


def _name_of(item: Any) -> Name:
    return (
        Name("", "")
        if item is None
        else item._name
        if isinstance(item, Information)
        else names.of_value(item)
    )


class Entries(Information):
    """The methods of a random variable that treat it as a vector. A number is a vector of length 1."""

    def _with(self, values: Values, name: Name, inexact: bool) -> "RandomVariable":
        """Another random variable on the same space."""
        raise NotImplementedError

    @property
    def _vector(self) -> Vector | None:
        """The formula of a vector whose entries are not listed."""
        vectors = [value for value in self._values if isinstance(value, Vector)]
        if vectors and len(self._values) > 1:
            raise TypeError(f"{self.name} joins a vector of open length to more. Take its parts one by one.")
        return vectors[0] if vectors else None

    def _statistic(self, word: str, value: Value) -> "RandomVariable":
        name = names.applied(Name(word, rf"\operatorname{{{word}}}"), self._name)
        return self._with((value,), name, self._inexact)

    def _constant(self, value: Value) -> "RandomVariable":
        return self._with((value,), self._name, False)

    def _whole(self, item: Any, role: str) -> Any:
        """An index or a rank: a formula, or a random variable that is shown to be an integer."""
        if not isinstance(item, Entries):
            return whole_number(item, role)
        common_outcomes(self, item)
        if len(item._values) > 1 or item._vector is not None:
            raise TypeError(f"{role} must be one number, not a vector.")
        if not (self._outcomes.has_formulas and item._values[0].is_integer):
            self._outcomes.require((item % 1 == 0)._condition, f"{role} must be a whole number.")  # type: ignore[operator, attr-defined]
        return item

    def _require_ordered(self, complaint: str, *chain: Any) -> None:
        """Refuse unless a ≤ b ≤ …, almost surely. What that asks of a user's symbols is taken for granted."""
        omega = self._outcomes
        for a, b in pairwise(chain):
            if b is sp.oo:
                continue
            if any(isinstance(x, Entries) or omega.is_random(x) for x in (a, b)):
                a, b = (x._values[0] if isinstance(x, Entries) else self._value(x) for x in (a, b))
                omega.require(omega.compare("<=", a, b), complaint)
            elif sp.S(a - b).is_extended_positive:
                raise MeasureError(complaint)

    def _value(self, number: Any) -> Value:
        return sp.S(number) if self._outcomes.has_formulas else self._outcomes.constant(number)

    @property
    def _length(self) -> sp.Expr:
        return sp.Integer(len(self._values)) if (vector := self._vector) is None else vector.length

    def _formula(self, item: Any) -> sp.Expr:
        return item._values[0] if isinstance(item, Entries) else item

    def _position(self, index: Any) -> Any:
        i, vector = self._whole(index, "An index"), self._vector
        if isinstance(i, Entries):
            return i
        return vector.position(i) if vector is not None else i + self._length * bool(i.is_Integer and i < 0)

    def _entry(self, index: Any) -> "RandomVariable":
        """X[i], where i or the length is a symbol or is random."""
        if points.is_sequence(index):
            entries: list[Any] = [self[i] for i in points.flatten(index)]  # type: ignore[index]
            name = names.of_names([entry._name for entry in entries])
            return self._with(tuple(v for entry in entries for v in entry._values), name, self._inexact)
        i, name = (
            self._position(index),
            (
                names.entry(self._name, index)
                if isinstance(index, int)
                else names.indexed(self._name, _name_of(index))
            ),
        )
        self._require_ordered(f"The index of {name.text} can lie outside the vector.", 0, i, self._length - 1)
        if (vector := self._vector) is not None:
            term = vector.at(self._formula(i))
            return self._with(tuple(term) if isinstance(term, sp.Tuple) else (term,), name, self._inexact)
        return self._with((self._chosen(i, self._values),), name, is_inexact(self, i))

    def _chosen(self, i: Any, values: Values) -> Value:
        """values[i], for a symbolic or random i."""
        omega, (*first, last) = self._outcomes, values
        if isinstance(i, Entries) or omega.has_formulas:
            places = (omega.compare("==", self._formula(i), omega.constant(j)) for j in range(len(first)))
            return omega.cases(list(zip(first, places, strict=True)), last)
        flags = (omega.constant(sp.Piecewise((1, sp.Eq(i, j)), (0, True))) for j in range(len(values)))
        return reduce(partial(omega.operate, "+"), map(partial(omega.operate, "*"), flags, values))

    def _slice(self, index: slice) -> Any:
        """X[a:b], where an end or the length is a symbol or is random."""
        if index.step not in (None, 1):
            raise MeasureError(
                "A slice with a step needs a vector of fixed length, and numbers for its ends."
            )
        low = sp.S.Zero if index.start is None else self._position(index.start)
        high = self._length if index.stop is None else self._position(index.stop)
        start, stop = _name_of(index.start), _name_of(index.stop)
        name = names.indexed(self._name, Name(f"{start.text}:{stop.text}", f"{start.latex}:{stop.latex}"))
        self._require_ordered(
            f"The slice {name.text} can reach outside the vector.", 0, low, high, self._length
        )
        if (vector := self._vector) is None:
            return Window(self._with(self._values, name, self._inexact), low, high)
        part = vector.part(self._formula(low), self._formula(high))
        return self._with((part,), name, self._inexact)

    def _listed(self) -> "Entries":
        """The same vector with one value for each entry, if its length is a number."""
        if (vector := self._vector) is None or not vector.length.is_Integer or not vector.length:
            return self
        terms = map(vector.at, range(vector.length))
        values = tuple(v for term in terms for v in (term if isinstance(term, sp.Tuple) else (term,)))
        return self._with(values, self._name, self._inexact)

    def each(self, f: Map) -> "RandomVariable":
        """The vector (f(X₀), f(X₁), …), for a function or a dict f.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> X = bm.joint(X=bm.Uniform(0, 3) ** n).X
        >>> X.each(lambda x: x < 1).sum().law()
        Binomial(n, 1/3)
        """
        function, omega = Function(f), self._outcomes

        def at_term(term: Any) -> sp.Basic:
            found = omega.call(function, tuple(term) if isinstance(term, sp.Tuple) else (term,))
            return found[0] if len(found) == 1 else sp.Tuple(*found)

        if (vector := self._vector) is None:
            values = tuple(found for value in self._values for found in omega.call(function, (value,)))
        else:
            values = (vector.each(at_term),)
        name = names.applied(names.of_value(function.function), self._name)
        return self._with(values, name, self._inexact or function.inexact)

    def _combined(self, sign: str) -> Value:
        omega = self._outcomes
        if (vector := self._vector) is not None:
            return vector.reduced(Total if sign == "+" else Prod)
        if omega.has_formulas:  # all at once, since SymPy would sort the terms at each step
            omega.operate(sign, self._values[0], self._values[0])  # a label is refused
            return (plus if sign == "+" else times)(*self._values)
        return reduce(partial(omega.operate, sign), self._values)

    # NumPy hands its options on to methods of these names.

    def sum(self, axis: None = None, out: None = None) -> "RandomVariable":
        """X₀ + X₁ + …, which is 0 for an empty vector.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.joint(X=bm.Exponential(2) ** n).X.sum().law()
        Gamma(n, rate=2)
        """
        return self._statistic("sum", self._combined("+"))

    def prod(self, axis: None = None, out: None = None) -> "RandomVariable":
        """X₀ · X₁ · …, which is 1 for an empty vector.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.E(bm.joint(X=bm.Uniform(0, 6) ** n).X.prod())
        3**n
        """
        return self._statistic("prod", self._combined("*"))

    def _size(self, least: Any, word: str) -> "RandomVariable":
        few = "be empty" if least == 1 else f"have fewer than {least} entries"
        self._require_ordered(f"{self.name} can {few}, and then it has no {word}.", least, self._length)
        return self._constant(self._value(self._length))

    def mean(self, axis: None = None, dtype: None = None, out: None = None) -> "RandomVariable":
        """The sample mean X̄, a random variable. For the number 𝔼X, use `E`.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.Var(bm.joint(X=bm.Poisson(3) ** n).X.mean())
        3/n
        """
        size = self._size(1, "mean")
        return self._statistic("mean", (self.sum() / size)._values[0])

    def var(
        self, ddof: int = 0, *, axis: None = None, dtype: None = None, out: None = None
    ) -> "RandomVariable":
        """The sample variance Σ (Xᵢ − X̄)² / (n − ddof).

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.E(bm.joint(X=bm.Poisson(3) ** n).X.var(ddof=1))
        3
        """
        X: Any = self
        size = self._size(max(whole_number(ddof, "ddof") + 1, 1), "variance")
        if self._outcomes.has_formulas:  # which are exact, so that nothing is lost where these cancel
            squares = (X**2).sum() - X.sum() ** 2 / size
        else:
            squares = ((X - X.mean()) ** 2).sum()
        return self._statistic("var", (squares / (size - ddof))._values[0])

    def _ranked(self, k: Any) -> Value:
        omega = self._outcomes
        if (vector := self._vector) is not None:
            return vector.reduced(Ranked, self._formula(k))
        if isinstance(k, Entries) or not k.is_Integer:
            ranks = range(1, len(self._values) + 1)
            return self._chosen(k - 1, tuple(omega.ranked(self._values, rank) for rank in ranks))
        return omega.ranked(self._values, int(k))

    def max(self, axis: None = None, out: None = None) -> "RandomVariable":
        """The largest entry.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.E(bm.joint(X=bm.Uniform(0, 1) ** n).X.max())
        n/(n + 1)
        """
        self._size(1, "maximum")
        return self._statistic("max", self._ranked(self._length))

    def min(self, axis: None = None, out: None = None) -> "RandomVariable":
        """The smallest entry.

        Examples
        --------
        >>> n = sp.Symbol("n", integer=True, positive=True)
        >>> bm.joint(X=bm.Exponential(1) ** n).X.min().law()
        Exponential(n)
        """
        self._size(1, "minimum")
        return self._statistic("min", self._ranked(sp.S.One))

    def order(self, k: int | sp.Expr) -> "RandomVariable":
        """The k-th smallest entry X₍ₖ₎, for k = 1, …, n.

        Examples
        --------
        >>> bm.joint(X=bm.Uniform(0, 1) ** 9).X.order(5).law()
        Beta(5, 5)
        """
        rank, shown = self._whole(k, "A rank"), _name_of(k)
        complaint = f"The rank must lie between 1 and the length of {self.name}, and {shown.text} need not."
        self._require_ordered(complaint, 1, rank, self._length)
        base = self._name.within(names.ATOM)
        name = Name(f"{base.text}_({shown.text})", f"{{{base.latex}}}_{{({shown.latex})}}")
        return self._with((self._ranked(rank),), name, self._inexact)

    def cumsum(self, axis: None = None, dtype: None = None, out: None = None) -> "RandomVariable":
        """The vector of partial sums, whose entry i is X₀ + … + Xᵢ.

        Examples
        --------
        >>> walk = bm.joint(X=bm.Normal(0, 1) ** sp.oo).X.cumsum()
        >>> bm.Cov(walk[3], walk[9])
        4
        """
        if (vector := self._vector) is None:
            values = tuple(accumulate(self._values, partial(self._outcomes.operate, "+")))
        else:
            values = (vector.cumsum(),)
        return self._with(values, self._statistic("cumsum", values[0])._name, self._inexact)


def _on_window(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Window", other: Any, operation: Any = operation) -> "Window":
        if isinstance(other, Window) or len(getattr(other, "_values", ())) > 1 or points.is_sequence(other):
            raise MeasureError("Combine the whole vectors first, and take the slice afterwards.")
        return Window(operation(self._all, other), self._low, self._high)

    return forward, lambda self, other: forward(self, other, lambda a, b: operation(b, a))


class Window(names.Shown):
    """X[a:b] for a vector of fixed length, where an end is a symbol or is random."""

    __array_ufunc__ = None

    def __init__(self, whole: Any, low: Any, high: Any) -> None:
        self._all, self._low, self._high = whole, low, high

    __add__, __radd__ = _on_window(operator.add)
    __sub__, __rsub__ = _on_window(operator.sub)
    __mul__, __rmul__ = _on_window(operator.mul)
    __truediv__, __rtruediv__ = _on_window(operator.truediv)
    __pow__, __rpow__ = _on_window(operator.pow)
    __iter__ = None

    def _shown(self) -> Name:
        return self._all._name

    def _filled(self, outside: Any) -> "RandomVariable":
        """The whole vector, with this in place of the entries outside the slice."""

        def before(j: int, end: Any) -> Any:
            holds = end > j
            return holds.indicator if isinstance(end, Entries) else sp.Piecewise((1, holds), (0, True))

        X, values = self._all, []
        for j in range(len(X._values)):
            inside = X._constant(X._outcomes.constant(0)) + before(j, self._high) - before(j, self._low)
            values += (inside * X[j] + (1 - inside) * outside)._values
        return X._with(tuple(values), X._name, X._inexact)

    def _size(self, least: int) -> Any:
        size = self._all._constant(self._all._outcomes.constant(0)) + self._high - self._low
        is_random = any(isinstance(end, Entries) for end in (self._low, self._high))
        complaint = f"{self._all.name} can have too few entries for this: it needs {least}."
        self._all._require_ordered(complaint, least, size if is_random else self._high - self._low)
        return size

    def __getitem__(self, index: Any) -> "RandomVariable":
        self._size(index + 1)
        return self._all[index + self._low]

    def each(self, f: Map) -> "Window":
        return Window(self._all.each(f), self._low, self._high)

    def sum(self) -> "RandomVariable":
        return self._filled(0).sum()

    def prod(self) -> "RandomVariable":
        return self._filled(1).prod()

    def mean(self) -> "RandomVariable":
        return self.sum() / self._size(1)

    def var(self, ddof: int = 0) -> "RandomVariable":
        return ((self - self.mean()) ** 2).sum() / (self._size(ddof + 1) - ddof)

    def max(self) -> "RandomVariable":
        return self._filled(self[0]).max()

    def min(self) -> "RandomVariable":
        return self._filled(self[0]).min()

    def order(self, k: int | sp.Expr) -> "RandomVariable":
        self._size(k)
        return self._filled(self._all.max()).order(k)

    def cumsum(self) -> "Window":
        return Window(self._filled(0).cumsum(), self._low, self._high)
