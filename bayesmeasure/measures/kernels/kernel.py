"""A kernel K assigns a measure K(t) to each point t."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.answers import TOLERANCE, Finding, agree, decide, is_empty, weakest
from bayesmeasure.callables import Untraceable, is_reading
from bayesmeasure.core import MeasureError, Provenance, Typeset, UndecidedError, Verdict, all_of, rest_on
from bayesmeasure.domains import Coordinates, Data, Function, Map, SetLike, points
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.kernels import binding
from bayesmeasure.measures.kernels import markov as chains
from bayesmeasure.measures.kernels.binding import Branch
from bayesmeasure.measures.kernels.whole import matrices, may_hold_matrices
from bayesmeasure.measures.notation import MOST_SHOWN, Notation, named_apart, user_point
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Region
from bayesmeasure.measures.wrapped import Wrapped, form_of
from bayesmeasure.regions import Conjunction, Constraint, Piece, between, example, facts_of, one_of, without
from bayesmeasure.symbolic import Counted, has_float, is_expression


class Kernel(Typeset):
    """A function from points to measures.

    Parameters
    ----------
    f : callable or dict
        Returns the measure at a point, or lists the measures by point.
    domain : set, optional
        Where the kernel is defined. By default, wherever `f` gives a valid measure.

    Examples
    --------
    >>> coins = bm.Kernel(lambda theta: bm.Binomial(3, theta))
    >>> coins
    θ ↦ Binomial(3, θ)
    >>> coins(sp.Rational(1, 2))({2, 3})
    1/2
    >>> coins @ bm.Uniform(0, 1)
    DiscreteUniform(0, 3)
    """

    __array_ufunc__ = None
    _function: Function
    _points: list[Any] | None
    _region: Region | None
    #: The rows as a `markov.graphs.Graph`, where they were given as a matrix.
    _matrix: Any = None
    domain: Any

    def __init__(self, f: "Map | Kernel", domain: SetLike | None = None) -> None:
        if isinstance(f, Wrapped):
            raise TypeError(
                "A kernel is a function from points to measures, such as lambda theta: "
                "bm.Normal(theta, 1), not one measure."
            )
        keys = f._points if isinstance(f, Kernel) else None
        for listing in (f, domain):
            if isinstance(listing, Mapping | set | frozenset | sp.FiniteSet):
                keys = [points.key(point) for point in listing]
        for value in f.values() if isinstance(f, Mapping) else ():
            if not isinstance(value, Wrapped):
                form_of(value)
        function = f._function if isinstance(f, Kernel) else Function(f, "The kernel")
        domain = f.domain if domain is None and isinstance(f, Kernel) else domain
        self.__dict__.update(
            _function=function,
            _points=keys,
            _matrix=f._matrix if isinstance(f, Kernel) and domain is None else None,
            domain=domain,
            _region=None if domain is None else Region(domain),
        )

    @classmethod
    def on_points(cls, f: Any, keys: list[Any]) -> "Kernel":
        """A kernel on finitely many points, whose measures `f` makes only when they are asked for."""
        kernel = cls(f)
        kernel.__dict__["_points"] = keys
        return kernel

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A kernel is immutable.")

    def __call__(self, *t: Data) -> Any:
        """The measure at t: a number, label, tuple or symbol."""
        if any(map(is_expression, t)):
            return self._function.function(*self._function.arguments(t))
        point = points.coordinates(t)
        taken: list[Constraint] = []
        if self._region is not None:
            union = [w for w in self._region.at(point, facts_of()) if False not in map(decide, w)]
            if not union:
                raise MeasureError(
                    f"The point {t[0] if len(t) == 1 else t!r} is outside the kernel's domain."
                )
            taken += one_of([tuple(c for c in where if c.expr.free_symbols) for where in union])
        try:
            value = (
                self._granted(point, taken)
                if any(e.free_symbols for e in point)
                else self._function(points.key(t))
            )
        except Untraceable:
            if is_reading():
                raise
            raise UndecidedError(
                "This kernel is opaque, so it can be called on numbers but not on symbols."
            ) from None
        if not isinstance(value, Wrapped):
            form_of(value)
        form = value._raw.marked(tuple(taken), has_float(*t))
        return value if form is value._raw else value._of(form)

    def _granted(self, point: Coordinates, taken: list[Constraint]) -> Any:
        """The value at symbols. Whatever the function needs of them is granted, and added to `taken`."""

        def grant(constraint: Constraint) -> bool:
            taken.append(constraint)
            return True

        return self._function.traced(point, grant)

    def _along(self, mu: Wrapped) -> binding.Bound:
        """The kernel on each piece of a measure."""
        return self._bound(mu._form)

    def _bound(self, form: Form) -> binding.Bound:
        if (region := self._region) is not None:
            inside = combining.restricted(form, region)
            if comparison.absolutely_continuous(form, inside).status == "refuted":
                raise MeasureError("The measure has mass outside the kernel's domain.")
        return binding.bind(form, self._function)

    def __rmul__(self, mu: Any) -> Any:
        """The joint measure μ ⊗ K."""
        if not isinstance(mu, Wrapped):
            return NotImplemented
        return self._in_matrices(mu, joint=True) or mu._of(binding.joint(mu._form, self._along(mu)))

    def _in_matrices(self, mu: Wrapped, joint: bool) -> Any:
        return matrices.composed(mu, self, joint) if may_hold_matrices(mu, self) else None

    def __matmul__(self, other: Any) -> Any:
        """The mixture ∫ K(t) μ(dt) of a measure, or the composition with a kernel that acts first."""
        if isinstance(other, Wrapped):
            if whole := self._in_matrices(other, joint=False):
                return whole
            found = binding.MIXTURES(other._form, self._function)
            return other._of(found or binding.mixture(other._form, self._along(other)))
        if not (callable(other) or isinstance(other, Mapping)):
            return NotImplemented
        first = Kernel(other)
        return first._then(_Composed(self, first))

    def __rmatmul__(self, other: Any) -> Any:
        if isinstance(other, Wrapped):
            raise TypeError("The kernel goes on the left: write K @ mu.")
        return Kernel(other) @ self

    @cached_property
    def _transition(self) -> Any:
        return chains.Transition(self)

    def __pow__(self, n: Any) -> "Kernel":
        """The kernel of n ≥ 0 steps. For a symbol n, its measures are closed forms in n."""
        return self._then(chains.Steps(self, n))

    def stationary(self) -> Any:
        """The probability measure π on the kernel's domain with πK = π.

        What symbols need for it to exist is taken for granted, and listed in its `conditions`.

        Raises
        ------
        MeasureError
            If there is none, or more than one.

        Examples
        --------
        >>> bm.Kernel({"wet": bm.Finite(["wet", "dry"]), "dry": bm.Dirac("wet")}).stationary()
        Finite({'wet': 2/3, 'dry': 1/3})
        >>> bm.Kernel(lambda x: bm.Normal(3 * x / 5, 4)).stationary()
        Normal(0, sd=5)
        """
        return chains.stationary(self)

    def is_invariant(self, mu: Wrapped) -> Verdict:
        """Whether μK = μ, for a σ-finite μ. The witness is a set whose measure one step changes.

        Examples
        --------
        >>> bm.Kernel(lambda s: bm.Finite([s - 1, s + 2])).is_invariant(bm.Counting()).status
        'proved'
        """
        return chains.is_invariant(self, mu)

    def is_reversible(self, mu: Wrapped) -> Verdict:
        """Whether μ(dx) K(x)(dy) = μ(dy) K(y)(dx), for a σ-finite μ. The witness is a set of pairs.

        Examples
        --------
        >>> bm.Kernel(lambda s: bm.Finite([s - 1, s + 2])).is_reversible(bm.Counting()).status
        'refuted'
        """
        return chains.is_reversible(self, mu)

    def _then(self, function: Any) -> "Kernel":
        """A kernel with this one's domain and parameter names."""
        result = Kernel(function, self.domain)
        result.__dict__["_points"] = self._points
        result._function.shown = self._function.shown
        return result

    def _everywhere(self) -> list[Branch]:
        """The kernel on its whole domain, point by point or at a symbol."""
        if self._points is not None:
            return [
                Branch(Piece(point=points.coordinates(key)), form_of(self._function(key)))
                for key in self._points
            ]
        variables = tuple(Counted(name) for name in self._function.shown or ("t",))
        union: list[Conjunction] = self._region.at(variables, facts_of()) if self._region else [()]
        paths = [(w + p.where, p) for w in union for p in self._function.paths(variables, facts_of(w))]
        if any(p.result is None or not all(map(facts_of(where).holds, p.needs)) for where, p in paths):
            return self._sampled(variables)
        forms = [(where, form_of(path.result)) for where, path in paths]
        return [Branch(Piece(variables, w + form.conditions, point=variables), form) for w, form in forms]

    def _sampled(self, variables: tuple[Counted, ...]) -> list[Branch]:
        """An opaque kernel at some points."""
        rest_on(Provenance.SAMPLED)
        branches, region = [], self._region
        for where in [between(-20, variables[0], 20)] if region is None else region.at(variables, facts_of()):
            for seed in range(40):
                if (values := example(Piece(variables, where), facts_of(), seed)) is not None:
                    point = tuple(values[v] / (1 if region else 20 ** (seed % 2)) for v in variables)
                    try:
                        form = form_of(self._function(points.key(point)))
                    except ValueError:  # outside the kernel's natural domain
                        continue
                    branches.append(Branch(Piece(point=point), form))
        if not branches:
            raise UndecidedError("No point was found at which the opaque kernel is defined; give its domain.")
        return branches

    def is_markov(self) -> Verdict:
        """Whether every K(t) has mass 1.

        Examples
        --------
        >>> bm.Kernel(lambda t: t * bm.Normal(t, 1)).is_markov().status
        'refuted'
        """
        branches = self._everywhere()
        if self.domain is not None and self._points is None:
            for source, form in branches:
                declared = source._replace(where=source.where[: len(source.where) - len(form.conditions)])
                for needed in (c for c in form.conditions if c.expr.free_symbols <= set(source.variables)):
                    if (
                        finding := is_empty(declared.within(needed.negated()), facts_of())
                    ).status == "refuted":
                        witness = user_point(finding.point, False)
                        return Verdict(
                            "refuted", f"There is no measure at {witness}, in the domain.", witness
                        )
        return markov(branches)

    def equals(self, other: "Map | Kernel", ae: Wrapped | None = None) -> Verdict:
        """Whether K(t) = L(t) for `ae`-almost every t, or without `ae` for every t.

        Examples
        --------
        >>> K = bm.Kernel(lambda t: bm.Normal(abs(t), 1))
        >>> K.equals(lambda t: bm.Normal(t, 1), ae=bm.Exponential(1)).status
        'proved'
        """
        other = Kernel(other)
        if ae is not None:
            if not isinstance(ae, Wrapped):
                raise TypeError(f"ae must be a measure, not {ae!r}.")
            # Kernels agree almost everywhere exactly when they give the same joint measure.
            return comparison.equal(*(binding.joint(ae._form, K._along(ae)) for K in (self, other)))
        if self._points is not None and other._points is not None:
            for lone in set(self._points) ^ set(other._points):
                return _lopsided(points.coordinates(lone))
        steps = {}
        if self._region and other._region and self._points is None and other._points is None:
            variables = tuple(Counted(name) for name in self._function.shown or ("t",))
            mine, theirs = (region.at(variables, facts_of()) for region in (self._region, other._region))
            for where in without(mine, theirs, facts_of()) + without(theirs, mine, facts_of()):
                if (
                    found := is_empty(Piece(variables, where, point=variables), facts_of())
                ).status == "refuted":
                    return _lopsided(found.point)
        narrower = other._points is not None or (self._points is None and not self._region and other._region)
        first, second = (other, self) if narrower else (self, other)
        for i, (source, form) in enumerate(first._everywhere()):
            point = source.point
            cases = second._function.paths(point, facts_of(source.where))
            if any(path.result is None for path in cases):
                undecided = Verdict("undecided", "An opaque kernel needs ae= or a finite domain.")
                return second.equals(first) if second is other and source.variables else undecided
            for j, (where, value, *_) in enumerate(cases):
                verdict = comparison.equal(form.marked(source.where + where), form_of(value))
                name = f"at {Notation(False).point(point)}"
                steps[f"{name}, case {i + 1}.{j + 1}" if name in steps else name] = verdict
        return all_of(steps, "The measures agree at every point.")

    def _written(self, latex: bool) -> str:
        notation = Notation(latex)
        arrow = notation.choose(" ↦ ", r" \mapsto ")
        if self._points is not None:
            rows = [
                notation.point(points.coordinates(key))
                + arrow
                + notation.measure(form_of(self._function(key)))
                for key in self._points[:MOST_SHOWN]
            ]
            body = notation.joined(rows, ", ", r" \\ ", len(self._points))
            return notation.choose("{" + body + "}", r"\begin{array}{l}" + body + r"\end{array}")
        variables = tuple(sp.Dummy(name, real=True) for name in self._function.shown or ("t",))
        value = notation.call("K", *map(notation.value, variables))
        with suppress(Untraceable, MeasureError, TypeError):
            form = form_of(self._granted(variables, []))
            if len(Notation(False).measure(form)) <= _LONGEST_FORMULA:
                primed = named_apart(variables, form.parameters)
                value = notation.measure(form.at(primed) if primed else form)
                variables = tuple(primed.get(v, v) for v in variables)
        return notation.point(variables) + arrow + value

    def __repr__(self) -> str:
        return self._written(latex=False)

    def _latex(self, printer: Any) -> str:
        return self._written(latex=True)


#: A kernel whose formula has more characters than this is printed by name only.
_LONGEST_FORMULA = 500


def _lopsided(point: Coordinates) -> Verdict:
    witness = user_point(point, False)
    return Verdict("refuted", f"Only one of the kernels is defined at {witness}.", witness)


def markov(branches: list[Branch]) -> Verdict:
    """Whether the measure on each branch has mass 1, almost everywhere on its source."""

    def has_mass_one(source: Piece, form: Form) -> Finding:
        if form.normalised:
            return Finding("proved")
        facts = facts_of(c for c in form.conditions if not c.involves(*source.variables))
        return agree(source, form.mass, sp.S.One, facts, form.inexact)

    finding = weakest(has_mass_one(*branch) for branch in branches)
    if finding.status == "refuted":
        witness = user_point(finding.point, False)
        return Verdict("refuted", f"The measure at {witness} does not have mass 1.", witness)
    if finding.status == "proved":
        return Verdict("proved", "Each measure has mass 1.")
    return Verdict(
        "checked" if finding.status != "undecided" else "undecided",
        "The mass is 1 at the points tried.",
        tolerance=TOLERANCE,
    )


class _Composed:
    """t ↦ ∫ second(s) first(t)(ds)."""

    def __init__(self, second: Kernel, first: Kernel) -> None:
        self.second, self.first = second, first

    def __call__(self, t: Any) -> Any:
        return self.second @ self.first(t)
