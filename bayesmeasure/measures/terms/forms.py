"""The forms behind the one class `Measure`: a table, a sum of pieces, and lazy sums and products of these.

Any form can be written out as pieces, and that is where the general algorithms work. The
other forms exist so that a million outcomes or a million observations never have to be.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.core import (
    MOST_COORDINATES,
    MOST_OUTCOMES,
    MOST_PIECES,
    LimitError,
    Provenance,
    provenance_of,
)
from bayesmeasure.domains import points
from bayesmeasure.integration import integrated_out, mass_of
from bayesmeasure.measures.terms.sheets import Sheet, closed_alike, sheets_of
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    all_smoothed,
    at,
    facts_of,
    narrowed,
    without_null_powers,
)
from bayesmeasure.symbolic import column, exact, fold, power, provenance_in, substitute, times
from bayesmeasure.tables import Table, count_of, sum_of_tables, tabulated


class Law(NamedTuple):
    """A member of a family: the family's class, and its parameters by name."""

    family: Any
    params: dict[str, Any]


class Form:
    """What every form has.

    Attributes
    ----------
    conditions
        What has been taken for granted about free symbols.
    inexact
        Whether a float went into the measure.
    normalised
        Whether the mass is 1 by construction.
    written
        The product from which the measure was made by a weight or a restriction. Its points nest as there.
    """

    dimension: Any
    law: Law | None = None
    written: "Form | None" = None
    #: Whether its point holds a vector or matrix as one variable, and the subclass of `Measure` for that.
    is_whole = False
    face: Any = None

    def __init__(self, conditions: Conjunction, inexact: bool, normalised: bool) -> None:
        self.conditions, self.inexact, self.normalised = tuple(dict.fromkeys(conditions)), inexact, normalised

    @property
    def facts(self) -> Facts:
        return facts_of(self.conditions)

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        return tuple(self._written_out())

    @cached_property
    def mass(self) -> sp.Expr:
        return sp.S.One if self.normalised else self._mass()

    @cached_property
    def size(self) -> int | None:
        """At most how many points the measure lives on, or None if they are not finitely many."""
        return self._size()

    @cached_property
    def table(self) -> Table | None:
        """The measure as a table, if it lives on finitely many points."""
        if self.size is not None and self.size > MOST_OUTCOMES:
            raise LimitError(
                f"Listing this measure takes more than {MOST_OUTCOMES:,} points, which is the limit."
            )
        return None if self.size is None else self._table()

    @cached_property
    def sheets(self) -> tuple[Sheet, ...]:
        """The density, sheet by sheet. A fibre keeps only the variables that have no closed-form integral."""
        found = [
            s for p in self.pieces for s in closed_alike(sheets_of(p._replace(point=()), p.point, self.facts))
        ]
        return tuple(
            Sheet(kinds, part)
            for kinds, fibre in found
            for part in (integrated_out(fibre, self.facts) if fibre.variables else [fibre])
        )

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*(piece.parameters for piece in self.pieces))

    @property
    def _provenance(self) -> Provenance:
        formulas, forms = self._parts()
        found = provenance_in(*formulas, *(c.expr for c in self.conditions)) | provenance_of(forms)
        return found | Provenance.FLOAT if self.inexact else found

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence["Form"]]:
        """The formulas and the other forms that it is made of."""
        return (), ()

    def _written_out(self) -> Sequence[Piece]:
        raise NotImplementedError

    def _mass(self) -> sp.Expr:
        raise NotImplementedError

    def _size(self) -> int | None:
        raise NotImplementedError

    def _table(self) -> Table:
        raise NotImplementedError

    def at(self, values: Mapping[Any, Any]) -> "Form":
        """The measure after a substitution that is known to respect its conditions."""
        raise NotImplementedError

    def _conditions_at(self, values: Mapping[Any, Any]) -> Conjunction:
        return narrowed(at(self.conditions, values), facts_of()) or ()

    def changed(self, **attributes: Any) -> "Form":
        """A copy with some attributes replaced."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **attributes)
        return copy

    def nested_as(self, other: "Form") -> "Form":
        """The same measure, with points that nest as those of another do."""
        source = other.written or other
        own = self is other or isinstance(self, Product | Power)
        return self.changed(written=source) if isinstance(source, Product | Power) and not own else self

    def marked(self, conditions: Conjunction = (), inexact: bool = False) -> "Form":
        """The same measure, with more taken for granted, or as the result of floats."""
        if inexact <= self.inexact and set(conditions) <= set(self.conditions):
            return self
        copy = self.changed()
        Form.__init__(copy, self.conditions + conditions, self.inexact or inexact, self.normalised)
        return copy


class Listed(Form):
    """Finitely many points, with their weights in an array."""

    def __init__(
        self, table: Table, conditions: Conjunction = (), inexact: bool = False, normalised: bool = False
    ) -> None:
        super().__init__(conditions, inexact or table.inexact, normalised)
        self.table, self.dimension = table, table.dimension
        self.rows: Table = table
        self.parameters = set(table.free_symbols)

    def _written_out(self) -> list[Piece]:
        table = self.rows.positive()
        _check_size(len(table), self.dimension)
        return [
            Piece((), (), w, points.coordinates(key))
            for key, w in zip(table.keys(), table.weights_list(), strict=True)
        ]

    def _mass(self) -> sp.Expr:
        return self.rows.mass

    def _size(self) -> int:
        return len(self.rows)

    def _table(self) -> Table:
        return self.rows

    def at(self, values: Mapping[Any, Any]) -> Form:
        return Listed(self.rows.subs(values), self._conditions_at(values), self.inexact)


class Pieces(Form):
    """A sum of pieces."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        dimension: int,
        conditions: Conjunction = (),
        inexact: bool = False,
        normalised: bool = False,
    ) -> None:
        super().__init__(conditions, inexact, normalised)
        self.pieces, self.dimension = tuple(pieces), dimension

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return [expr for piece in self.pieces for expr in piece.expressions], ()

    def _mass(self) -> sp.Expr:
        return mass_of(self.pieces, self.facts)

    def _size(self) -> int | None:
        counts = [count_of(piece, self.facts) for piece in self.pieces]
        return None if None in counts else sum(counts)  # type: ignore[arg-type]

    def _table(self) -> Table:
        parts = [tabulated(piece, self.facts, self.inexact) for piece in self.pieces]
        return sum_of_tables(parts) if parts else Table.of([], [])

    def at(self, values: Mapping[Any, Any]) -> Form:
        conditions = self._conditions_at(values)
        kept = (p for p in self.pieces if narrowed(at(p.where, values), facts_of(conditions)) is not None)
        moved = (without_null_powers(p.at(values)) for p in kept)
        pieces = all_smoothed(moved, facts_of(conditions), weight=False, point=False)
        return Pieces(pieces, self.dimension, conditions, self.inexact, self.normalised)


class Member(Pieces):
    """A member of a family. Its piece is built when first needed."""

    law: Law

    def __init__(self, law: Law, conditions: Conjunction = (), inexact: bool = False) -> None:
        Form.__init__(self, conditions, inexact, True)
        self.law, self.dimension = law, law.family.width(**law.params)

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return points.flatten(list(self.law.params.values())), ()

    def _written_out(self) -> list[Piece]:
        return self.law.family.pieces(**self.law.params)

    def at(self, values: Mapping[Any, Any]) -> Form:
        def moved(value: Any) -> Any:
            return tuple(map(moved, value)) if isinstance(value, tuple) else fold(substitute(value, values))

        params = {name: moved(value) for name, value in self.law.params.items()}
        return Member(Law(self.law.family, params), self._conditions_at(values), self.inexact)


class Mixture(Form):
    """Σ coefficient · measure."""

    def __init__(
        self,
        terms: Sequence[tuple[sp.Expr, Form]],
        conditions: Conjunction = (),
        inexact: bool = False,
        normalised: bool = False,
    ) -> None:
        inherited = tuple(c for _, form in terms for c in form.conditions)
        super().__init__(
            conditions + inherited, inexact or any(form.inexact for _, form in terms), normalised
        )
        self.terms, self.dimension = tuple(terms), terms[0][1].dimension

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return [c for c, _ in self.terms], [form for _, form in self.terms]

    def _written_out(self) -> list[Piece]:
        return [piece.times(c) for c, form in self.terms for piece in form.pieces]

    def _mass(self) -> sp.Expr:
        masses = [sp.oo if form.mass is sp.oo else c * form.mass for c, form in self.terms]
        return sp.oo if sp.oo in masses else fold(sp.Add(*masses))

    def _size(self) -> int | None:
        sizes = [form.size for _, form in self.terms]
        return None if None in sizes else sum(sizes)  # type: ignore[arg-type]

    def _table(self) -> Table:
        return sum_of_tables([form.table.scaled(c, self.inexact) for c, form in self.terms])  # type: ignore[union-attr]

    def at(self, values: Mapping[Any, Any]) -> Form:
        terms = [
            (c, form.at(values)) for old, form in self.terms if (c := fold(substitute(old, values))) != 0
        ]
        if not terms:
            return Pieces((), self.dimension)
        return Mixture(terms, self._conditions_at(values), self.inexact, self.normalised)


class Product(Form):
    """μ₁ ⊗ μ₂ ⊗ …, where the factors i, …, j − 1 were written as one for each (i, j) in `groups`."""

    def __init__(
        self,
        factors: Sequence[Form],
        conditions: Conjunction = (),
        inexact: bool = False,
        groups: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.groups = tuple(groups)
        inherited = tuple(c for form in factors for c in form.conditions)
        super().__init__(
            conditions + inherited,
            inexact or any(f.inexact for f in factors),
            all(f.normalised for f in factors),
        )
        self.factors, self.dimension = tuple(factors), sum(form.dimension for form in factors)

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*(form.parameters for form in self.factors))

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return (), self.factors

    def _written_out(self) -> list[Piece]:
        _check_size(math.prod(len(form.pieces) for form in self.factors), self.dimension)
        pieces = []
        for parts in product(*([piece.renamed() for piece in form.pieces] for form in self.factors)):
            variables, where, weights, point = zip(*parts, strict=True) if parts else ((), (), (), ())
            pieces.append(Piece(sum(variables, ()), sum(where, ()), times(*weights), sum(point, ())))
        return pieces

    def _mass(self) -> sp.Expr:
        masses = [form.mass for form in self.factors]
        return sp.S.Zero if 0 in masses else sp.oo if sp.oo in masses else fold(sp.Mul(*masses))

    def _size(self) -> int | None:
        sizes = [form.size for form in self.factors]
        return None if None in sizes else math.prod(sizes)  # type: ignore[arg-type]

    def _table(self) -> Table:
        table = Table.of([()], [1])
        for form in self.factors:
            table = table.times(form.table)  # type: ignore[arg-type]
        return table

    def at(self, values: Mapping[Any, Any]) -> Form:
        return Product(
            [form.at(values) for form in self.factors], self._conditions_at(values), self.inexact, self.groups
        )


class Power(Form):
    """⊗ᵢ factor over `count` rows, where the factor may read row i of some columns through `column` symbols.

    A symbolic count has at most one column, the row's own index, which is written as an `sp.Range`.
    A power of a power is flat, and `groups` keeps the counts of the inner ones.
    """

    def __init__(
        self,
        factor: Form,
        count: sp.Expr,
        columns: Sequence[Any] = (),
        conditions: Conjunction = (),
        inexact: bool = False,
        groups: Sequence[sp.Expr] = (),
    ) -> None:
        self.groups = tuple(groups)
        self.factor, self.count, self.columns = factor, count, tuple(columns)
        self.symbols = tuple(map(column, range(len(self.columns))))
        inherited = tuple(c for c in factor.conditions if not c.involves(*self.symbols))
        super().__init__(conditions + inherited, inexact or factor.inexact, factor.normalised)
        self.dimension = int(count) * factor.dimension if count.is_Integer else count * factor.dimension

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return (self.factor.parameters - set(self.symbols)) | self.count.free_symbols

    def covariates(self, count: int) -> list[np.ndarray]:
        """The columns as arrays of this length."""
        return [
            np.arange(count) * int(c.step) + int(c.start) if isinstance(c, sp.Range) else c
            for c in self.columns
        ]

    def row(self, i: int) -> Form:
        """The factor of row i."""
        entries = (c.start + i * c.step if isinstance(c, sp.Range) else exact(c[i]) for c in self.columns)
        return self.factor.at(dict(zip(self.symbols, entries, strict=True))) if self.columns else self.factor

    @cached_property
    def expanded(self) -> Product:
        if not self.count.is_Integer:
            raise LimitError(
                f"A product of {self.count} factors cannot be written out; substitute a number for it."
            )
        _check_size(1, self.dimension)
        return Product([self.row(i) for i in range(self.count)], self.conditions, self.inexact)

    @property
    def factors(self) -> tuple[Form, ...]:
        """The rows one by one, within the limits of writing a measure out."""
        return self.expanded.factors

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return (), [self.factor]

    def _written_out(self) -> tuple[Piece, ...]:
        return self.expanded.pieces

    def _mass(self) -> sp.Expr:
        mass = self.factor.mass
        if mass.has(*self.symbols):
            return self.expanded.mass
        return mass if mass is sp.oo else sp.S.One if self.count is sp.oo else power(mass, self.count)

    def _size(self) -> int | None:
        if not self.count.is_Integer:
            return None
        if (size := self.factor.size) is None:
            return self.expanded.size if self.columns and self.dimension <= MOST_COORDINATES else None
        return size ** min(int(self.count), 200)

    def _table(self) -> Table:
        return self.expanded._table()

    def at(self, values: Mapping[Any, Any]) -> Form:
        count, *groups = (substitute(n, values) for n in (self.count, *self.groups))
        return Power(
            self.factor.at(values), count, self.columns, self._conditions_at(values), self.inexact, groups
        )


def _check_size(pieces: int, dimension: Any) -> None:
    if not isinstance(dimension, int) or dimension > MOST_COORDINATES or pieces > MOST_PIECES:
        raise LimitError(
            f"This needs the measure written out, which is limited to {MOST_COORDINATES:,} coordinates "
            f"and {MOST_PIECES:,} pieces. Take a marginal first."
        )
