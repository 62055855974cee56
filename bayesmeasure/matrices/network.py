"""A measure in matrix form is a network: variables, each with its law given the earlier ones.

    ℙ = μ ⊗ K₁ ⊗ K₂ ⊗ …, given the values of some variables, and seen through its `outputs`.

So a product adds nodes, a marginal drops outputs, and a posterior gives a node its value. None of them
does any algebra, which waits until a law or a density is asked for.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy as sp
from sympy.matrices.exceptions import ShapeError

from bayesmeasure.answers import decide, formula
from bayesmeasure.core import MeasureError, NullSetError
from bayesmeasure.domains import containers
from bayesmeasure.matrices.algebra import (
    Factor,
    Reader,
    Substitution,
    Tag,
    Vector,
    Words,
    definite,
    shown,
    values,
)
from bayesmeasure.matrices.laws import Law, Normal, NoShape, OnTheLine, Student, Wishart
from bayesmeasure.matrices.rows import as_one_vector
from bayesmeasure.measures import form_of
from bayesmeasure.measures.families.elliptical import MOST_EXACT
from bayesmeasure.measures.terms import Form, Power, Product
from bayesmeasure.regions import ROUNDED, Conjunction, Constraint, Piece, facts_of, interior
from bayesmeasure.symbolic import Continuous, symbols_in

#: How a user sees a variable's point: as a number, a tuple, a matrix expression, or an explicit matrix.
Style = Literal["number", "tuple", "expression", "entries"]


class Node(NamedTuple):
    """A variable, its law given the earlier ones, and its value if it has been observed."""

    symbol: Any
    law: Law
    style: Style
    value: Words | None = None

    @property
    def point(self) -> Words:
        """The variable, or its value, as a matrix."""
        if self.value is not None:
            return self.value
        if self.style == "number":
            return Words.number(self.symbol)
        return Words.of(self.symbol, isinstance(self.law, Wishart))

    @property
    def argument(self) -> Any:
        """What a function receives for it."""
        return Vector(self.point) if self.style == "tuple" else self.symbol

    @property
    def width(self) -> int:
        """How many coordinates of a product it takes."""
        return int(self.law.shape[0]) if self.style == "tuple" else 1


def node_of(law: Law, style: Style, name: str = "x") -> Node:
    """A new variable with this law."""
    if style != "number":
        return Node(sp.MatrixSymbol(Tag(name), *law.shape), law, style)
    is_positive = isinstance(law, OnTheLine) and _is_positive(piece_of(law))
    return Node(Factor(name, **{"positive" if is_positive else "real": True}), law, style)


def piece_of(law: OnTheLine) -> Piece:
    """The law as one formula on one region."""
    piece, *others = law.form.pieces
    if others or len(piece.variables) != 1 or piece.point != piece.variables:
        raise NoShape("Beside a vector or matrix variable, a number needs a density with one formula.")
    return piece


def _is_positive(piece: Piece) -> bool:
    return isinstance(piece.point[0], Continuous) and facts_of(interior(piece.where)).is_positive(
        piece.point[0]
    )


def giving(pairs: Iterable[tuple[Node, Words]], inexact: bool = False) -> Substitution:
    """The substitution that gives each of some nodes a value."""
    return Substitution({n.symbol: values.trace(x) if n.style == "number" else x for n, x in pairs}, inexact)


@dataclass(frozen=True)
class Network:
    """The nodes, parents first, and the symbols of those that make up the measure's point."""

    nodes: tuple[Node, ...] = ()
    outputs: tuple[Any, ...] = ()
    conditions: Conjunction = ()
    inexact: bool = False

    @staticmethod
    def of(law: Law, style: Style, conditions: Conjunction = (), inexact: bool = False) -> "Network":
        node = node_of(law, style)
        return Network((node,), (node.symbol,), tuple(dict.fromkeys(conditions)), inexact)

    def __getitem__(self, symbol: Any) -> Node:
        return next(node for node in self.nodes if node.symbol == symbol)

    @property
    def shown(self) -> list[Node]:
        return [self[symbol] for symbol in self.outputs]

    @property
    def symbols(self) -> set[sp.Basic]:
        """Those that are not its own variables."""
        data = (node.value.symbols for node in self.nodes if node.value is not None)
        return set().union(*(node.law.symbols for node in self.nodes), *data) - {n.symbol for n in self.nodes}

    @property
    def law(self) -> Law | None:
        """The law of its one variable, if that is all there is to it."""
        return (
            self.nodes[0].law
            if len(self.nodes) == len(self.outputs) == 1 and self.nodes[0].value is None
            else None
        )

    @property
    def is_proper(self) -> bool:
        """Whether each of its laws has mass 1."""
        return all(node.law.is_proper for node in self.nodes)

    @property
    def needs_matrices(self) -> bool:
        """Whether writing it out in coordinates would be impossible or slow."""
        return any(
            node.style == "expression"
            or isinstance(node.law, Wishart)
            or not all(size.is_Integer for size in node.law.shape)
            or (self.inexact and node.style == "tuple" and node.width > MOST_EXACT)
            for node in self.nodes
        ) or any(isinstance(symbol, sp.MatrixSymbol) for symbol in self.symbols)

    def showing(self, *symbols: Any) -> "Network":
        return replace(self, outputs=symbols)

    def renamed(self, names: Sequence[str] = (), sizes: Substitution | None = None) -> "Network":
        """The same measure in new variables, with `names` for its outputs, and perhaps with values put in."""
        called = dict(zip(self.outputs, names, strict=False))
        nodes, pairs = {}, list[tuple[Node, Words]]()
        for old in self.nodes:
            new = Substitution(giving(pairs).given | (sizes.given if sizes else {}), self.inexact)
            node = node_of(old.law.at(new), old.style, called.get(old.symbol, old.symbol.name))
            nodes[old.symbol] = node if old.value is None else node._replace(value=new(old.value))
            pairs.append((old, node.point))
        outputs = tuple(nodes[symbol].symbol for symbol in self.outputs)
        return replace(self, nodes=tuple(nodes.values()), outputs=outputs)

    def beside(self, other: "Network") -> "Network":
        """The product with a network in other variables, whose laws may depend on this one's."""
        own = {node.symbol for node in self.nodes}
        if not own.isdisjoint(other.symbols) and any(node.value is not None for node in other.nodes):
            raise NoShape("A kernel in matrix form must return a named law, and not an unsolved posterior.")
        kept = [c for c in other.conditions if not self._holds(c, own)]
        conditions = tuple(dict.fromkeys([*self.conditions, *kept]))
        return Network(
            self.nodes + other.nodes, self.outputs + other.outputs, conditions, self.inexact or other.inexact
        )

    def _holds(self, needed: Constraint, own: set[Any]) -> bool:
        """Whether a condition on the `own` variables holds almost everywhere, or else an error.

        False means that it is about the user's symbols, and must be kept.
        """
        if not (variables := symbols_in(needed.expr) & own):
            return False
        supports: list[Constraint] = []
        for node in map(self.__getitem__, variables):
            if isinstance(node.law, OnTheLine):
                piece = piece_of(node.law)
                supports += interior(piece.at({piece.point[0]: node.symbol}).where)
        facts = facts_of([*self.conditions, *supports])
        if facts.holds(needed):
            return True
        if (
            facts.is_positive(needed.expr.as_independent(*variables, as_Add=False)[1])
            and needed.relation == ">"
        ):
            return False
        raise MeasureError(
            f"The kernel needs {formula(needed.condition(), True)} for almost every point of the prior."
        )

    def then(
        self, kernel: Callable[..., Any], arguments: Sequence[Any], names: Sequence[str] = ()
    ) -> "Network":
        """μ ⊗ K, where the kernel is called on some arguments that stand for the variables."""
        for node in self.nodes:
            is_counted = isinstance(node.law, OnTheLine) and not isinstance(
                piece_of(node.law).point[0], Continuous
            )
            if is_counted and any(argument is node.symbol for argument in arguments):
                raise NoShape("A law in matrix form cannot depend on a discrete variable.")
        value = lifted(form_of(called(kernel, arguments)))
        return self.beside(value.renamed(names))

    def observing(self, data: Iterable[tuple[Any, Any]], role: str = "The data") -> "Network":
        """The network given a user's value for each of some variables."""
        reader, conditions, seen = Reader(self.symmetric), self.conditions, {}
        for symbol, x in data:
            if (node := self[symbol]).value is not None:
                raise MeasureError(f"The variable {symbol.name} has been given already.")
            seen[symbol] = _point(node, x, reader, role)
            if isinstance(node.law, Wishart):
                try:
                    conditions += definite.required(seen[symbol], role, reader.inexact)
                except MeasureError as error:
                    raise NullSetError(f"{error} Any other matrix lies in C₀.", "C0") from None
        inexact = self.inexact or reader.inexact
        new = giving(((self[symbol], x) for symbol, x in seen.items()), inexact)
        nodes = []
        for node in self.nodes:
            node = node._replace(law=node.law.at(new), value=seen.get(node.symbol, node.value))
            if node.symbol in seen and isinstance(node.law, OnTheLine):
                piece = piece_of(node.law)
                where = piece.at({piece.point[0]: new.given[node.symbol]}).where
                if any(decide(c) is False for c in (interior(where) if node.symbol.is_positive else where)):
                    raise NullSetError(
                        f"This value of {node.symbol.name} lies in C₀: its density is 0.", "C0"
                    )
            nodes.append(node)
        return Network(tuple(nodes), self.outputs, conditions, inexact)

    @property
    def symmetric(self) -> set[Any]:
        """The user's matrix symbols that are taken to be symmetric."""
        parts = (part for node in self.nodes for part in (*node.law.matrices, node.value))
        stated = (c.expr.definition for c in self.conditions if definite.is_about_a_matrix(c))
        found = definite.taken_symmetric(*(part for part in parts if part is not None))
        return found | {test.arguments[0] for test in stated if test.function == sp.Q.symmetric}

    def paired(self, symbols: Sequence[Any], x: Any, role: str = "The data") -> list[tuple[Any, Any]]:
        """A point of a product, split into the part that belongs to each of some variables."""
        if len(symbols) == 1:
            return [(symbols[0], x)]
        entries, widths = (
            list(x) if isinstance(x, tuple | list | np.ndarray) else [x],
            [self[s].width for s in symbols],
        )
        if len(entries) == len(symbols):
            return list(zip(symbols, entries, strict=True))
        if len(entries) != sum(widths):
            raise MeasureError(f"{role} must have {sum(widths)} coordinates, not {len(entries)}.")
        parts = ([entries.pop(0) for _ in range(width)] for width in widths)
        return [
            (s, part if self[s].style == "tuple" else part[0]) for s, part in zip(symbols, parts, strict=True)
        ]


def called(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """A user's function at some arguments, with SymPy's complaint about shapes as the library's error."""
    try:
        return function(*arguments)
    except ShapeError as error:
        raise MeasureError(f"The shapes in this function do not fit. {error}") from None


def _point(node: Node, x: Any, reader: Reader, role: str) -> Words:
    shape = node.law.shape
    if shape == (1, 1) and not containers.is_sequence(x):
        return Words.number(reader.scalar(x, role))
    if isinstance(node.law, Wishart):
        return definite.covariance(x, role, shape[0], reader)
    if 1 not in shape and isinstance(x, tuple | list | np.ndarray) and np.shape(x) == (shape[0] * shape[1],):
        x = np.reshape(x, tuple(map(int, shape)))
    matrix = reader.matrix(x, role)
    matrix = matrix.T if matrix.shape == shape[::-1] != shape and np.ndim(x) == 1 else matrix
    if matrix.shape != shape:
        raise MeasureError(f"{role} must be {shown(shape)}, not {shown(matrix.shape)}.")
    return matrix


def lifted(form: Form) -> Network:
    """Any measure as a network, or `NoShape`."""
    if form.is_whole:
        network: Network = form.network  # type: ignore[attr-defined]
        return replace(network, conditions=form.conditions, inexact=form.inexact)
    conditions = tuple(c for c in form.conditions if c != ROUNDED or form.inexact)
    if form.dimension == 0:
        return Network(conditions=conditions)
    if (found := _as_law(form)) is not None:
        return Network.of(*found, conditions, form.inexact)
    if isinstance(form, Product) or (
        isinstance(form, Power) and form.count.is_Integer and form.count <= MOST_EXACT
    ):
        return reduce(
            Network.beside, (lifted(f).renamed() for f in form.factors), Network(conditions=conditions)
        )
    raise NoShape("This measure cannot be put together with a vector or matrix variable.")


def _as_law(form: Form) -> tuple[Law, Style] | None:
    """An ordinary measure as the law of one node, and how its point is seen. None if it takes several."""
    read = Reader().matrix
    name, params = (form.law.family.__name__, form.law.params) if form.law else ("", {})
    if name == "Normal":
        return Normal(read(sp.Matrix([params["mean"]])), read(sp.Matrix([params["sd"] ** 2]))), "number"
    if name == "MultivariateNormal":
        return Normal(read(sp.Matrix(params["mean"])), read(sp.Matrix(params["cov"]))), "tuple"
    if name == "MultivariateStudentT":
        return Student(
            formula(params["df"]), read(sp.Matrix(params["loc"])), read(sp.Matrix(params["shape"]))
        ), "tuple"
    if isinstance(form, Power) and not form.columns:
        law, style = _as_law(form.factor) or (None, None)
        if isinstance(law, Normal) and style == "number":
            cov = Words.identity(form.count) * values.trace(law.cov)
            return Normal(
                Words.ones(form.count) @ law.mean, cov
            ), "tuple" if form.count.is_Integer else "expression"
        if isinstance(law, Normal) and law.count is None and not form.groups:
            return replace(law, count=form.count), "entries"
    elif isinstance(form, Power) and form.count.is_Integer and form.count > MOST_EXACT and form.inexact:
        is_normal = form.factor.law and form.factor.law.family.__name__ == "Normal"
        return (as_one_vector(form), "tuple") if is_normal else None
    elif isinstance(form, Power | Product) and form.factors:
        laws = [factor.law for factor in form.factors]
        if all(law and law.family.__name__ == "Normal" for law in laws):
            means, sds = ([law.params[key] for law in laws if law] for key in ("mean", "sd"))
            return Normal(read(sp.Matrix(means)), read(sp.diag(*(sd**2 for sd in sds)))), "tuple"
    elif form.dimension == 1:
        return OnTheLine(form), "number"
    return None


def arguments_for(network: Network, function: Any) -> tuple[Any, ...]:
    """What a `Function` receives for the network's point."""
    nodes = network.shown
    if len(nodes) == 1 and len(function.names) == 1 and not function.variadic:
        return (nodes[0].argument,)
    entries = (e for node in nodes for e in (node.argument if node.style == "tuple" else [node.argument]))
    return tuple(function.arguments(tuple(entries)))
