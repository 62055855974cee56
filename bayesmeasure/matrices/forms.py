"""The form of a measure whose point holds a whole vector or matrix, and the way back to ordinary forms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import LimitError, MeasureError, UndecidedError
from bayesmeasure.matrices.algebra import Reader, Substitution, Words, definite, shown, values, written
from bayesmeasure.matrices.inference import solved
from bayesmeasure.matrices.laws import Normal, OnTheLine, Student, Wishart
from bayesmeasure.matrices.network import Network, Node, lifted
from bayesmeasure.measures import Dirac, Measure
from bayesmeasure.measures.families import Gamma, InverseGamma, line
from bayesmeasure.measures.families.elliptical import MOST_EXACT
from bayesmeasure.measures.families.multivariate import MultivariateNormal, MultivariateStudentT
from bayesmeasure.measures.kernels import has_hidden
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.terms import Form, substituted
from bayesmeasure.regions import ROUNDED, Piece
from bayesmeasure.symbolic import Hidden, symbols_in

#: The coordinates of the largest law that is written out, for a question with no route in matrices.
MOST_WRITTEN_OUT = 200


class Whole(Form):
    """A `Network` as a form."""

    is_whole = True

    def __init__(self, network: Network) -> None:
        is_given = any(node.value is not None for node in network.nodes)
        rounded = (ROUNDED,) * (network.inexact and not network.symbols)
        super().__init__(network.conditions + rounded, network.inexact, network.is_proper or is_given)
        self.network, self.dimension = network, sum(node.width for node in network.shown)

    @cached_property
    def parameters(self) -> set[Any]:
        return self.network.symbols

    def _mass(self) -> sp.Expr:
        return sp.Mul(*(n.law.form.mass for n in self.network.nodes if isinstance(n.law, OnTheLine)))

    def _size(self) -> None:
        return None

    def _written_out(self) -> Sequence[Piece]:
        law = self.network.law
        if not isinstance(law, Normal | Student) or self.dimension != law.shape[0] or not law.is_explicit:
            raise UndecidedError(
                "This question has no answer in matrix form. For a vector, substitute numbers for its size "
                "and its matrices, and it becomes a law on tuples."
            )
        if self.dimension > MOST_WRITTEN_OUT:
            raise LimitError(
                f"This needs the law written out, which is limited to {MOST_WRITTEN_OUT} coordinates. "
                "Take a marginal first."
            )
        return _on_tuples(law, self.inexact).pieces

    def at(self, values: Mapping[Any, Any]) -> Form:
        return with_values(self, list(values.items())) if self.parameters & values.keys() else self


def _on_tuples(law: Normal | Student, inexact: bool) -> Form:
    """A law with explicit parameters, as a member of its family."""
    centre, spread = (values.value(matrix, inexact) for matrix in law.matrices)
    parts = list(centre[:, 0]), ((spread + spread.T) / 2).tolist()
    family: Any = MultivariateNormal if isinstance(law, Normal) else MultivariateStudentT
    member = object.__new__(family)
    member.__init__(*([law.df] if isinstance(law, Student) else []), *parts)
    if isinstance(law, Normal) and law.count is not None:
        member = member**law.count
    return member._raw


def form_for(network: Network) -> Form:
    """The plainest form of a network: an ordinary one if its law has been found and can be written down."""
    network = solved(network)
    law, inexact, found = network.law, network.inexact, None
    if isinstance(law, OnTheLine):
        found = law.form
    elif isinstance(law, Wishart) and network.nodes[0].style == "number":
        half = values.trace(law.scale, inexact, positive=True) / 2
        found = (InverseGamma(law.df / 2, half) if law.inverse else Gamma(law.df / 2, scale=4 * half))._raw
    elif isinstance(law, Normal | Student):
        (node,) = network.nodes
        contents = (atom.content for matrix in law.matrices for atom in matrix.atoms())
        if node.style == "number":
            found = _on_the_line(law, inexact)
        elif law.is_explicit and (
            node.style != "expression" or any(isinstance(c, np.ndarray | sp.MatrixBase) for c in contents)
        ):
            if not inexact or law.matrices[0].shape[0] <= MOST_EXACT:
                found = _on_tuples(law, inexact)
            elif law.shape[1] == 1:
                network = replace(network, nodes=(node._replace(style="tuple"),))
    return Whole(network) if found is None else found.marked(network.conditions, inexact)


def _on_the_line(law: Normal | Student, inexact: bool) -> Form:
    centre, spread = law.matrices
    moments = values.trace(centre, inexact), values.trace(spread, inexact, nonnegative=True)
    mean, variance = (float(e) if inexact and e.is_Rational else e for e in moments)
    if variance == 0:
        return Dirac(mean)._raw
    return (
        line.Normal(mean, var=variance)
        if isinstance(law, Normal)
        else line.StudentT(law.df, mean, sp.sqrt(variance))
    )._raw


def measure_for(network: Network) -> Measure:
    return Measure._of(form_for(network))


def independent_parts(form: Form) -> list[Form]:
    """The factors of a product of named laws, or else the measure alone."""
    network = lifted(form)
    is_product = len(network.nodes) == len(network.outputs) and all(
        node.value is None and node.law.symbols.isdisjoint(network.outputs) for node in network.nodes
    )
    return [form_for(network.showing(symbol)) for symbol in network.outputs] if is_product else [form]


def seen(matrix: Words, style: str, inexact: bool) -> Any:
    """A matrix as the user gets it: a tuple, an array, an explicit matrix or an expression."""
    if style == "expression" and not values.has_floats(matrix):
        contents = [atom.content for atom in matrix.atoms()]
        if not any(isinstance(content, np.ndarray | sp.MatrixBase) for content in contents):
            return written(matrix, inexact)
    found = values.value(matrix, inexact)
    if isinstance(found, np.ndarray):
        return tuple(found[:, 0].tolist()) if style == "tuple" and matrix.shape[1] == 1 else found
    is_column = style == "tuple" and matrix.shape[1] == 1 and isinstance(found, sp.MatrixBase)
    return tuple(found) if is_column else found


# Substitution


def _substitution(form: Form, pairs: Sequence[tuple[Any, Any]]) -> Substitution:
    """A user's values for scalars, sizes and matrices. A size that is left out is read from a matrix."""
    known = {
        str(s): s
        for s in set().union(*map(symbols_in, (*form.parameters, *(c.expr for c in form.conditions))))
    }
    reader, given = Reader(), {}
    for old, new in pairs:
        if not isinstance(old, sp.Basic | str):
            raise TypeError("subs replaces SymPy symbols.")
        old = known.get(old, old) if isinstance(old, str) else old
        role = f"The value of {old}"
        if isinstance(old, sp.MatrixSymbol):
            given[old] = reader.matrix(new, role, rounded=True)
        elif not isinstance(old, str):
            given[old] = reader.scalar(new, role)
    for old, matrix in [pair for pair in given.items() if isinstance(pair[1], Words)]:
        for size, found in zip(old.shape, matrix.shape, strict=True):
            given |= {size: found} if size.is_Symbol and size not in given and size != found else {}
    scalars = {old: new for old, new in given.items() if not isinstance(new, Words)}
    for old, new in given.items():
        if isinstance(new, Words):
            if (shape := tuple(size.xreplace(scalars) for size in old.shape)) != new.shape:
                raise MeasureError(f"The value of {old} must be {shown(shape)}, not {shown(new.shape)}.")
        elif broken := [
            n for n, holds in old.assumptions0.items() if holds and getattr(new, f"is_{n}") is False
        ]:
            raise MeasureError(f"{old} was declared {min(broken, key=len)}, and {new} is not.")
    return Substitution(given, reader.inexact or form.inexact)


@substituted.rule(10, on=Whole)
def with_values(form: Form, pairs: Sequence[tuple[Any, Any]]) -> Form:
    new, old = _substitution(form, pairs), lifted(form)
    network = replace(old, conditions=definite.after(old.conditions, new), inexact=new.inexact).renamed(
        sizes=new
    )
    sizes = set().union(*(size.free_symbols for node in old.nodes for size in node.law.shape))
    is_about_matrices = any(
        isinstance(value, Words) or symbol in sizes for symbol, value in new.given.items()
    )
    if is_about_matrices and not any(isinstance(symbol, sp.MatrixSymbol) for symbol in network.symbols):
        network = replace(network, nodes=tuple(map(_in_entries, network.nodes)))
    return form_for(network)


def _in_entries(node: Node) -> Node:
    """The node with a point of explicit entries, once its sizes are numbers."""
    if node.style != "expression" or not all(size.is_Integer for size in node.law.shape):
        return node
    is_vector = not isinstance(node.law, Wishart) and node.law.count is None
    return node._replace(style="tuple" if is_vector else "entries")


@substituted.rule(20)
def inside_traces(form: Form, pairs: Sequence[tuple[Any, Any]]) -> Form | None:
    """An ordinary measure whose parameters hold traces or determinants."""
    if not has_hidden(form) or any(isinstance(old, Hidden) for old, _ in pairs):
        return None
    new = _substitution(form, pairs)
    conditions = definite.after(form.conditions, new)
    given = {old: value for old in form.parameters if (value := new.scalar(old)) != old}
    return form.changed(conditions=()).at(given).marked(conditions, new.inexact)


# Notation


def written_parameter(value: Any, notation: Notation) -> str:
    if not isinstance(value, Words):
        return notation.value(value)
    if (
        values.in_floats(value, notation.inexact)
        and value.shape[0] > MOST_EXACT
        and value
        and () not in value.terms
    ):
        return notation.words(f"[{shown(value.shape)} array]")
    if values.is_explicit(value) and max(value.shape) <= MOST_EXACT and any(value.terms):
        found = sp.Matrix(values.value(value, notation.inexact))
        return notation.value(tuple(found) if found.cols == 1 else tuple(map(tuple, found.tolist())))
    return notation.value(written(value, notation.inexact))


def written_law(node: Node, notation: Notation) -> str:
    law = node.law
    if isinstance(law, OnTheLine) or node.style == "number":
        return notation.measure(form_for(Network((node._replace(value=None),), (node.symbol,))))
    count, parts = law.count, (value for name, value in law.params.items() if name != "count")
    text = notation.call(law.name, *(written_parameter(part, notation) for part in parts))
    if count is None:
        return text
    power = notation.value(count) if count.is_Atom else notation.bracketed(notation.value(count))
    return notation.choose(f"{text} ** {power}", rf"{{{text}}}^{{\otimes {power}}}")


@NOTATIONS.rule(10, on=Whole)
def in_matrices(form: Whole, notation: Notation) -> str:
    network = form.network
    if network.law is not None:
        return written_law(network.nodes[0], notation)
    names = [node.symbol.name for node in network.nodes]
    names = [f"{name}{i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)]
    network = network.showing(*(node.symbol for node in network.nodes)).renamed(names)
    lines = [
        (notation.value(node.symbol) if node.value is None else written_parameter(node.value, notation))
        + notation.choose(" ~ ", r" \sim ")
        + written_law(node, notation)
        for node in network.nodes
    ]
    outputs = [
        new.symbol
        for old, new in zip(form.network.nodes, network.nodes, strict=True)
        if old.symbol in form.network.outputs
    ]
    given = " given " if any(node.value is not None for node in network.nodes) else " where "
    return (
        notation.words("law of ")
        + notation.point(tuple(outputs))
        + notation.words(given)
        + notation.choose(", ", r",\; ").join(lines)
    )
