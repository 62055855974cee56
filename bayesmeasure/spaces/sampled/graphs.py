"""From a graph of named variables to a `Design`: its vectors are the plates, and the rest are the scalars."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula
from bayesmeasure.callables import Untraceable, frozen, noting
from bayesmeasure.core import LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import FEW_CALLS, Function, granted, points
from bayesmeasure.measures import Measure, form_of
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.operations import marginal
from bayesmeasure.measures.terms import Form, Listed, Power, by_cases, required
from bayesmeasure.regions import Conjunction, facts_of, zero
from bayesmeasure.samples.design import Design, Plate
from bayesmeasure.samples.folding import FEWEST_TERMS
from bayesmeasure.samples.powers import base_for, is_open_plate, is_plate
from bayesmeasure.spaces.hierarchy import Graph, Node, _at_named, joint_measure, space_of, written_out
from bayesmeasure.spaces.kinds import require_mass_one
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.sampled.drawn import MANY_TERMS, Drawn, as_sample
from bayesmeasure.spaces.sampled.space import Sampled
from bayesmeasure.symbolic import sequence
from bayesmeasure.tables import Table


class _Reader:
    """Reads the nodes of a graph in turn. A node that is a large product and has no children is a plate."""

    def __init__(self, graph: Graph) -> None:
        self.parents = {parent for node in graph.values() for parent in node.parents}
        self.scalars: Graph = {}
        self.symbols: dict[str, tuple[sp.Symbol, ...]] = {}
        self.head: Form | None = None
        self.powers: dict[str, Power] = {}
        self.conditions: Conjunction = ()
        for node in graph.values():
            self._read(node)

    @property
    def coordinates(self) -> list[sp.Symbol]:
        return [x for symbols in self.symbols.values() for x in symbols]

    def _read(self, node: Node) -> None:
        form: Any = None
        if node.name not in self.parents:
            form = self._at_parents(node) if node.parents else node.law._form
        if form is not None and form.dimension == 0:  # μ ** 0
            self.powers[node.name] = Power(Listed(Table.of([0], [1])), sp.S.Zero)
            return
        if form is not None and is_plate(form) and not (form.count.is_Integer and form.count < FEWEST_TERMS):
            self.powers[node.name] = form
            return
        self.scalars[node.name] = node
        measure, parts = joint_measure(self.scalars)
        self.head = measure._form
        if not isinstance(self.head.dimension, int):
            raise LimitError(
                f"{node.name} has an open length, so it must be a product of probability measures on the "
                "line, on which no other variable depends."
            )
        places = range(self.head.dimension)[parts[node.name]]
        self.symbols[node.name] = tuple(
            sp.Dummy(
                node.name if len(places) == 1 else f"{node.name}[{i - places[0]}]",
                real=True,
                integer=all(piece.point[i].is_integer for piece in self.head.pieces) or None,
            )
            for i in places
        )

    def _at_parents(self, node: Node) -> Form | None:
        """The node's law as one form in the symbols of its parents, if it has one."""
        assert self.head is not None
        symbols, sizes = (
            [x for p in node.parents for x in self.symbols[p]],
            [len(self.symbols[p]) for p in node.parents],
        )
        parts = [slice(sum(sizes[:i]), sum(sizes[: i + 1])) for i in range(len(sizes))]
        kernel = Function(partial(_at_named, frozen(node.law), parts), "The kernel")
        law = marginal(self.head, [self.coordinates.index(x) for x in symbols])
        try:
            with noting():
                form = form_of(kernel.traced(tuple(symbols), granted))
        except (Untraceable, UndecidedError):
            form = None
        if form is None:
            return _point_by_point(kernel, law, symbols)
        for c in (
            c
            for c in form.conditions
            if c.involves(*symbols) and not c.involves(*getattr(form, "symbols", ()))
        ):
            complaint = f"The law of {node.name} needs {text(formula(c.condition(), True))} almost surely."
            for piece in law.pieces:
                at_point = c.at(dict(zip(symbols, piece.point, strict=True)))
                self.conditions += required(
                    piece, at_point, facts_of(law.conditions + self.conditions), complaint
                )
        return form


def _point_by_point(kernel: Function, law: Form, symbols: Sequence[sp.Symbol]) -> Form | None:
    if law.size is None or law.size > FEW_CALLS:
        return None
    keys = law.table.positive().keys()  # type: ignore[union-attr]
    regions = [
        tuple(zero(x - y) for x, y in zip(symbols, points.coordinates(key), strict=True)) for key in keys
    ]
    try:
        return by_cases(regions, [form_of(kernel(key)) for key in keys])
    except Untraceable:
        return None


def _design(graph: Graph) -> tuple[Design, dict[str, tuple[Any, ...]]]:
    """The design, and the values of each named variable on it."""
    reader = _Reader(graph)
    if reader.head is not None:
        require_mass_one(Measure._of(reader.head))
    bases = {name: base_for(name, power) for name, power in reader.powers.items()}
    plates = {bases[name]: Plate(power) for name, power in reader.powers.items()}
    values = reader.symbols | {name: (sequence(base, plates[base].length),) for name, base in bases.items()}
    return Design(reader.head, reader.coordinates, plates, reader.conditions), values


def _sampled(graph: Graph, design: Design, values: dict[str, tuple[Any, ...]]) -> Sampled:
    is_product = all(not node.parents for node in graph.values())
    coordinates = sum((values[name] for name in graph), ())
    omega = Sampled(design, coordinates, joint_measure(graph)[0] if is_product else None)
    ends = accumulate(len(values[name]) for name in graph)
    omega.named = {name: slice(end - len(values[name]), end) for name, end in zip(graph, ends, strict=True)}
    return omega


@space_of.rule(60)
def with_plates(graph: Graph) -> Outcomes:
    """The space written out where it can be, and otherwise one whose vectors are plates."""
    if any(
        not node.parents and (is_open_plate(form := node.law._form) or form.dimension == 0)
        for node in graph.values()
    ):
        return _sampled(graph, *_design(graph))
    try:
        omega = written_out(graph)
    except MeasureError as error:
        design, values = _design(graph)
        is_open = any(is_open_plate(plate.power) for plate in design.plates.values())
        if not (is_open or (design.plates and isinstance(error, LimitError))):
            raise
        return _sampled(graph, design, values)
    sizes = [omega.named[name].stop - omega.named[name].start for name, node in graph.items() if node.parents]
    if isinstance(omega, Drawn) and max(sizes, default=0) >= MANY_TERMS:
        design, values = _design(graph)
        entries: dict[sp.Symbol, Any] = {}
        for name, part in omega.named.items():
            (first, *_), size = values[name], part.stop - part.start
            own = values[name] if first.is_Symbol else map(first.at, range(size))
            entries |= dict(zip(omega.coordinates[part], own, strict=True))
        omega.sample = as_sample(design), entries if design.plates else {}
    return omega
