"""An experiment is a kernel θ ↦ P_θ with no prior.

What holds for almost every θ under Lebesgue or counting measure on the domain is all that its likelihood
can show. So an experiment is a `Model` whose prior is that flat measure, and the two share one likelihood.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

from bayesmeasure.answers import decide, is_empty, partition, real_where
from bayesmeasure.bayes import Given, Model, OfKernel
from bayesmeasure.callables import Untraceable, noting
from bayesmeasure.core import LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import AnyPoint, Coordinates, Function, points
from bayesmeasure.integration import integrate
from bayesmeasure.measures import Finite, Measure, form_of
from bayesmeasure.measures.densities import comparison, layout, leaves
from bayesmeasure.measures.interop.conversion import as_kernel
from bayesmeasure.measures.kernels import Bound, Branch, Kernel
from bayesmeasure.measures.operations import images, stand_ins
from bayesmeasure.measures.terms import Form, Listed, Pieces, Power, Product, dimension_of, of_coordinates
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    all_smoothed,
    at,
    defined,
    example,
    facts_of,
    narrowed,
    plainly,
    positive,
    value_at,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.statistics import instances
from bayesmeasure.statistics.smoothness import may_diverge
from bayesmeasure.symbolic import Continuous, Counted, Discrete, sequence

#: A kernel that takes its point whole, and has no domain, is tried on points of up to so many coordinates.
_MOST_COORDINATES = 6
#: A count that is a symbol is tried at a value of at least this, if one of so many tries finds it.
_ROOMY, _SEEDS = 4, 30
#: The factors that take a value of θ far out.
_FAR = (30, -30, 1000)


class Block(NamedTuple):
    """Independent rows of the data, `count` of them, each with the law `row`."""

    row: Form
    count: sp.Expr


def blocks_of(form: Form) -> list[Block]:
    """The data as blocks, in order. A symbolic number of rows may each read its own index."""
    if isinstance(form, Power) and not (form.columns and form.count.is_Integer):
        return [Block(form.factor, form.count)]
    if isinstance(form, Power | Product):
        return [block for factor in form.factors for block in blocks_of(factor)]
    return [Block(form, sp.S.One)]


def law_under(form: Form, T: Function) -> Form:
    """The law of a statistic."""
    if not isinstance(form.dimension, int):
        with suppress(Untraceable), noting():
            if isinstance(T.traced((sequence(stand_ins(1)[0], form.dimension),)), AnyPoint):
                raise LimitError("The law of a vector of symbolic length is not worked out.")
    return Measure._of(images.image(form, T))._form


def opened(where: Conjunction, variables: Sequence[sp.Symbol]) -> Conjunction:
    """A region without its boundary in these variables."""
    return tuple(positive(c.expr) if c.relation == ">=" and c.involves(*variables) else c for c in where)


def met(where: Conjunction, values: dict[Any, sp.Expr], facts: Facts) -> Conjunction | None:
    """What some constraints still ask of the symbols after a substitution, or None if they fail."""
    left = narrowed(defined(where, values), facts)
    if left is None or False in map(decide, left):
        return None
    return tuple(c for c in left if c.expr.free_symbols)


def _regions(kernel: Kernel, size: int) -> Iterator[Piece]:
    """The parts of the domain, for a θ of this size, on which the kernel has a formula and is valid."""
    function, names = kernel._function, kernel._function.shown
    theta = tuple(Counted(names[i] if len(names) == size else f"theta_{i + 1}") for i in range(size))
    for declared in kernel._region.at(theta, facts_of()) if kernel._region else [()]:
        for path in function.paths(theta, facts_of(declared)):
            if path.result is None:
                continue
            form = form_of(path.result)
            laws = (leaf.law for leaf in leaves(form) if leaf.law)
            values = (value for law in laws for value in points.flatten(list(law.params.values())))
            is_ranged = isinstance(form, Power) and form.columns and not form.count.is_Integer
            of_rows = (c for i in range(2 if is_ranged else 0) for c in form.row(i).conditions)  # type: ignore[attr-defined]
            needed = (
                *path.needs,
                *of_rows,
                *(c for value in values for c in real_where(value)),
                *form.conditions,
            )
            where = (*declared, *path.where, *(c for c in needed if c.involves(*theta)))
            facts = facts_of(c for c in form.conditions if not c.involves(*theta))
            masses = (
                [Case(sp.S.One)] if form.normalised else branches(form.mass, set(theta), facts.given(*where))
            )
            for finite in (more for mass, more in masses if not may_diverge(mass)):
                yield from (Piece(theta, plain, point=theta) for plain in plainly(where + finite, facts))


def _sizes(kernel: Kernel) -> Sequence[int]:
    """How many coordinates θ may have."""
    function = kernel._function
    if len(function.shown) > 1:
        return [len(function.shown)]
    if isinstance(kernel.domain, sp.Set):
        return [dimension_of(kernel.domain)]
    return range(1, _MOST_COORDINATES + 1)


def _unshifted(piece: Piece) -> Piece:
    """The piece with a variable for each coordinate that is a count plus a constant."""
    for shift, rest in (entry.as_coeff_Add() for entry in piece.point):
        for side in (1, -1) if shift.is_Integer else ():
            if isinstance(j := side * rest, Discrete) and j in piece.variables:
                piece = piece.at({j: side * ((k := j.fresh()) - shift)}, k)
    return piece


def _flat(kernel: Kernel, sizes: Sequence[int]) -> Measure:
    """Counting measure on the isolated points of the domain, and Lebesgue measure on the rest."""
    if kernel._points is not None:
        return Finite(kernel._points)
    for size in sizes:
        if pieces := all_smoothed(_regions(kernel, size), facts_of()):
            pieces = list(map(_unshifted, pieces))
            fresh = [{v: Continuous(v.name) for v in p.variables if isinstance(v, Counted)} for p in pieces]
            flat = [piece.at(new, *new.values()) for piece, new in zip(pieces, fresh, strict=True)]
            return Measure._of(Pieces(flat, size))
    return Finite([points.key(source.point) for source, _ in kernel._everywhere()])  # it is opaque


#: What a user may give as an experiment θ ↦ P_θ.
ExperimentLike: TypeAlias = Kernel | Model | Callable[..., Measure] | Mapping[Any, Measure]


class Experiment:
    """A kernel on each part of its domain.

    Attributes
    ----------
    model
        The kernel with the flat prior, or with the user's own prior if that was kept.
    has_prior
        Whether it was.
    """

    def __init__(self, model: Model, has_prior: bool = False) -> None:
        self.model, self.has_prior, self.kernel = model, has_prior, model.kernel
        self.branches: list[Branch] = model._bound.branches
        self.facts, self.inexact = model._likelihood.facts, model._likelihood.inexact
        #: The number of coordinates of θ, and of the data.
        self.size: int = model.prior.dimension
        self.dimension = model._likelihood.dimension

    def __reduce__(self) -> tuple[Any, ...]:
        return Experiment, (self.model, self.has_prior)

    @classmethod
    def of(cls, K: Any) -> "Experiment":
        """The experiment of a kernel, a function, a dict or a model."""
        if not isinstance(K, Model):
            kernel = as_kernel(K)
            return cls(Model(_flat(kernel, _sizes(kernel)), kernel))
        if isinstance(K._quick, Given):  # such a density is known to be one only where the prior lives
            pieces = [source._replace(weight=sp.S.One) for source, _ in K._bound.branches]
            flat = Measure._of(Pieces(pieces, K.prior.dimension, K.prior._form.conditions))
            return cls(Model.from_likelihood(flat, K._quick.f, K.dominating))
        return cls(Model(_flat(K.kernel, [K.prior.dimension]), K.kernel))

    def sized(self, values: dict[sp.Symbol, sp.Expr]) -> "Experiment":
        """The experiment with values for some of the user's symbols."""
        return Experiment(instances.with_values(self.model, values), self.has_prior) if values else self

    def some_values(self) -> dict[sp.Symbol, sp.Expr]:
        """Values for the user's symbols. Counts are not very small, since much holds for n = 1 only."""
        tried = (instances.some_values(self.model, seed) for seed in range(1, _SEEDS))
        roomy = (
            values for values in tried if all(abs(v) >= _ROOMY for s, v in values.items() if s.is_integer)
        )
        return next(roomy, None) or instances.some_values(self.model, 1)

    def inner(self) -> "Experiment":
        """The experiment without the isolated points of its domain, unless it has nothing else."""
        kept = [source for source, _ in self.branches if source.variables]
        if len(kept) in (0, len(self.branches)):
            return self
        return Experiment(Model(Measure._of(Pieces(kept, self.size, self.facts.constraints)), self.kernel))

    @property
    def names(self) -> tuple[str, ...]:
        return (self.kernel._function.shown if self.kernel._points is None else ()) or ("theta",)

    @property
    def is_sampled(self) -> bool:
        """Whether the kernel is opaque and has no domain, so that the branches are only some points."""
        return (
            self.kernel._points is None
            and self.kernel.domain is None
            and isinstance(self.model.prior._form, Listed)
            and not self.has_prior
        )

    def require_formula(self) -> None:
        if self.is_sampled:
            raise UndecidedError("This kernel is opaque. Write it with SymPy functions.")

    @property
    def is_dominated(self) -> bool:
        return bool(getattr(self.model._likelihood, "is_dominated", True))

    @cached_property
    def interior(self) -> list[Branch]:
        """The branches that are open sets of θ, each with θ's coordinates as its variables."""
        found = [
            Branch(source._replace(where=opened(source.where, source.variables)), form)
            for source, form in self.branches
            if len({v for v in source.point if isinstance(v, Continuous)}) == self.size
        ]
        self.require_formula()
        if not found:
            raise MeasureError(
                "This needs a parameter that varies continuously, but the domain has no interior."
            )
        return found

    def some(self, count: int, sources: Sequence[Piece] = (), far: bool = False) -> list[Coordinates]:
        """Scattered values of θ from inside each branch: all of them if the branches are single points."""
        found: dict[Coordinates, None] = {}
        for source in sources or [source for source, _ in self.branches]:
            inside = Piece(source.variables, opened(source.where, _diffuse(source)), point=source.point)
            for seed in range(1, count + 1) if source.variables else [0]:
                try:
                    values = example(inside, self.facts, seed)
                except Unsolved:
                    continue
                if values is not None:
                    found[tuple(value_at(entry, values) for entry in source.point)] = None
                for factor in _FAR if far and seed == 1 and values else ():
                    further = {v: factor * values[v] for v in source.variables}  # type: ignore[index]
                    if met(inside.where, further, self.facts) == ():
                        found[tuple(value_at(entry, further) for entry in source.point)] = None
        if not found:
            raise UndecidedError("No point of the kernel's domain was found. Give it as Kernel(f, domain=…).")
        return list(found)

    def law(self, theta: Coordinates) -> Form:
        """P_θ."""
        return form_of(self.kernel(points.key(theta)))

    def densities(self, rows: Sequence[Branch]) -> tuple[Coordinates, list[list[Case]]]:
        """Symbols for one row, and its density on each branch against one ν, as disjoint cases."""
        x = stand_ins(rows[0].form.dimension)
        likelihood = OfKernel(self.kernel, Bound(list(rows), self.facts.constraints, self.inexact), None)
        found = []
        for (source, form), (_, terms) in zip(rows, likelihood.terms(of_coordinates(x)), strict=True):
            facts = self.inside(source)
            cases = [
                case
                for t in terms
                for case in (integrate(t, sp.S.One, facts) if t.variables else [Case(t.weight, t.where)])
            ]
            are_apart = len(cases) == 1 or (isinstance(form, Listed) and len(form.sheets) == len(cases))
            cases = [case for case in (cases if are_apart else partition(cases, facts)) if case.value != 0]
            if len(cases) > 1 and layout(form) == ("lebesgue",):  # a seam has a value of its own, and is null
                z = {s: Continuous() for s in x}
                regions = (Piece(tuple(z.values()), at(where, z)) for _, where in cases)
                cases = [
                    c
                    for c, region in zip(cases, regions, strict=True)
                    if is_empty(region, facts).status != "proved"
                ]
            found.append(cases)
        return x, found

    def inside(self, source: Piece) -> Facts:
        """What is known of θ inside a branch."""
        return self.facts.given(*opened(source.where, _diffuse(source)))

    @cached_property
    def support_moves(self) -> bool:
        """Whether some set is null under one P_θ and not under another, for θ inside the domain."""
        if not self.is_dominated:
            return True
        inside = self.interior if any(_diffuse(source) for source, _ in self.branches) else self.branches
        (first, form), *_ = inside
        for source, other in inside:
            mine, theirs = blocks_of(form), blocks_of(other)
            if [block.count for block in mine] != [block.count for block in theirs]:
                mine, theirs = [Block(form, sp.S.One)], [Block(other, sp.S.One)]
            for (a, _), (b, _) in dict.fromkeys(zip(mine, theirs, strict=True)):
                if source is first and not _has_moving_bound(a, source):
                    continue
                mu, nu = self.apart(first, a), self.apart(source, b)
                if not (
                    comparison.absolutely_continuous(mu, nu) and comparison.absolutely_continuous(nu, mu)
                ):
                    return True
        return False

    def apart(self, source: Piece, form: Form) -> Form:
        """The form with symbols of its own for θ."""
        fresh = {v: sp.Dummy(v.name, **v.assumptions0) for v in source.variables}
        return form.marked(opened(source.where, _diffuse(source))).at(fresh)


def _diffuse(source: Piece) -> list[sp.Symbol]:
    return [v for v in source.variables if isinstance(v, Continuous)]


def _has_moving_bound(form: Form, source: Piece) -> bool:
    theta = source.variables
    return bool(theta) and any(
        any(c.involves(*theta) for c in piece.where)
        or any(entry.has(*theta) for entry in piece.point)
        or any(node.has(*theta) for node in piece.weight.atoms(sp.Piecewise, sp.Max, sp.Heaviside, sp.sign))
        for piece in form.pieces
    )
