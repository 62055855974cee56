"""The joint law of formulas in independent finite coordinates, without listing the product.

The coordinates are drawn one at a time. After each draw, only the partial results that a later
step needs are kept, and histories that agree on those are merged. For a sum this is convolution,
P(Sₖ = s) = Σₓ P(Sₖ₋₁ = s − x) P(Xₖ = x); maxima, products and sums of neighbours go the same way.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import sympy as sp

from bayesmeasure.core import MOST_BITS, MOST_OUTCOMES, LimitError, MeasureError
from bayesmeasure.tables import arithmetic, nodes
from bayesmeasure.tables.column import Column, Ratios, constant
from bayesmeasure.tables.table import Table, require_listable

#: Stands for any node that chooses between cases; its parts say which.
_CHOICE = sp.Piecewise((0, sp.Dummy() > 0), (1, True))


class _Circuit:
    """The formulas as a graph in which each distinct subformula is one numbered node."""

    def __init__(self, exprs: Sequence[sp.Basic], symbols: Sequence[sp.Symbol]) -> None:
        self.position = {symbol: i for i, symbol in enumerate(symbols)}
        self.number: dict[sp.Basic, int] = {}
        self.formulas: list[sp.Basic] = []
        self.parts: list[list[int]] = []
        self.readers: dict[int, list[int]] = defaultdict(list)
        self.constants: dict[int, Column] = {}
        self.outputs = [self._add(expr) for expr in exprs]

    def _add(self, formula: sp.Basic) -> int:
        if formula not in self.number:
            leaf = formula in self.position
            parts = [] if leaf else [self._add(part) for part in nodes.arguments(formula, self.position)]
            many_cases = isinstance(formula, sp.Piecewise) and len(parts) > 4
            self.number[formula] = self._case_by_case(parts) if many_cases else self._node(formula, parts)
        return self.number[formula]

    def _node(self, formula: sp.Basic, parts: list[int]) -> int:
        node = len(self.formulas)
        self.formulas.append(formula)
        self.parts.append(parts)
        if formula not in self.position and all(part in self.constants for part in parts):
            values = [self.constants[part] for part in parts]
            self.constants[node] = self.value(node, values) if parts else nodes.fixed(formula)
        for part in dict.fromkeys(parts):
            self.readers[part].append(node)
        return node

    def value(self, node: int, values: Sequence[Column]) -> Column:
        """A node's value, given those of its parts."""
        return nodes.apply(self.formulas[node], [self.formulas[part] for part in self.parts[node]], values)

    def _case_by_case(self, parts: list[int]) -> int:
        """A `Piecewise` as a chain that remembers only whether a case has applied yet, and its value."""
        true, (value, decided) = self._add(sp.true), parts[:2]
        for next_value, condition in zip(parts[2::2], parts[3::2], strict=True):
            value = self._node(_CHOICE, [value, decided, next_value, true])
            decided = self._node(_CHOICE, [true, decided, condition, true])
        return self._node(_CHOICE, [value, decided])

    def draws(self, tables: Sequence[Table]) -> list[tuple[int, Table]]:
        """The coordinates in use and their laws. Like dice that are only ever added are drawn as one."""
        groups: dict[object, list[tuple[int, Table]]] = defaultdict(list)
        for symbol, i in self.position.items():
            if (node := self.number.get(symbol)) is not None:
                readers = tuple(self.readers[node])
                summed = node not in self.outputs and all(self.formulas[r].is_Add for r in readers)
                groups[(readers, id(tables[i])) if summed else node].append((node, tables[i]))
        draws = []
        for group in groups.values():
            node, table = group[0]
            if len(group) > 1 and (total := _sum_of_copies(table, len(group))) is not None:
                others = {other for other, _ in group[1:]}
                for reader in self.readers[node]:
                    self.parts[reader] = [part for part in self.parts[reader] if part not in others]
                group = [(node, total)]
            draws += group
        return sorted(draws, key=lambda draw: self.position[self.formulas[draw[0]]])


def _sum_of_copies(table: Table, n: int) -> Table | None:
    """The n-fold convolution of a table of exact weights on a lattice, or None for any other.

    Q = Pⁿ satisfies P·Q′ = n·P′·Q, which gives each coefficient of Q from a few earlier ones.
    """
    points, weights = table.columns[0], table.weights
    if not (
        isinstance(points, Ratios) and isinstance(weights, Ratios) and len(table) and table.charged.all()
    ):
        return None
    values = points.data.tolist()
    low = min(values)
    step = math.gcd(*(value - low for value in values)) or 1
    degree = (max(values) - low) // step
    if degree > 20 * len(table):
        return None
    p = {(value - low) // step: weight for value, weight in zip(values, weights.data.tolist(), strict=True)}
    require_listable(n * degree * len(table))
    bits = sum(p.values()).bit_length()
    # There are n·degree weights of n·bits bits, each a sum of products with the given ones.
    if n * degree * n * bits * max(1, len(table) * bits // 4096) > MOST_BITS:
        raise LimitError(f"The exact law of this sum of {n:,} terms would take more than {MOST_BITS:,} bits.")
    first = p.pop(0)
    q = [first**n]
    for k in range(1, n * degree + 1):
        q.append(sum(((n + 1) * j - k) * c * q[k - j] for j, c in p.items() if j <= k) // (k * first))
    sums = Ratios(
        np.array([n * low + k * step for k in range(len(q))], object), points.denominator, points.inexact
    )
    return Table([sums], Ratios(np.array(q, object), weights.denominator**n, weights.inexact)).positive()


class _Histories:
    """The joint law of the nodes that are known and still needed, and of the partial sums and products."""

    def __init__(self, circuit: _Circuit) -> None:
        self.circuit, self.weights = circuit, constant(1)
        self.known: dict[int, Column] = {}
        self.partial: dict[int, Column] = {}
        self.missing = [len(set(parts) - circuit.constants.keys()) for parts in circuit.parts]
        self.unread = Counter({node: len(readers) for node, readers in circuit.readers.items()})
        self.unread.update(circuit.outputs)

    def draw(self, node: int, table: Table) -> None:
        held = self._distinct_columns()
        joint = Table(held, self.weights).times(table)
        self._replace(held, joint)
        self._learn(node, joint.columns[-1])
        held = self._distinct_columns()
        self._replace(held, Table.merged(held, self.weights))

    def _distinct_columns(self) -> list[Column]:
        return list({id(c): c for c in (*self.known.values(), *self.partial.values())}.values())

    def _replace(self, held: list[Column], table: Table) -> None:
        new = {id(old): column for old, column in zip(held, table.columns, strict=False)}
        self.known = {node: new[id(column)] for node, column in self.known.items()}
        self.partial = {node: new[id(column)] for node, column in self.partial.items()}
        self.weights = table.weights

    def _learn(self, first: int, column: Column) -> None:
        """Work out every node that the value of one more coordinate completes."""
        circuit, n = self.circuit, len(self.weights)
        waiting, shared = [(first, column)], {}
        while waiting:
            node, value = waiting.pop()
            self.known[node] = value = value.repeated(n)
            for reader in circuit.readers[node]:
                formula, parts = circuit.formulas[reader], circuit.parts[reader]
                self.missing[reader] -= 1
                if type(formula) in nodes.ASSOCIATIVE:
                    before = self.partial.get(reader)
                    # The partial sums of one walk are all the same so far, and share one column.
                    if (work := (type(formula), before, value)) not in shared:
                        shared[work] = value if before is None else nodes.apply(formula, (), [before, value])
                    self.partial[reader] = shared[work]
                    self.unread[node] -= 1
                    if not self.missing[reader]:
                        fixed = [circuit.constants[part] for part in parts if part in circuit.constants]
                        waiting.append((reader, nodes.apply(formula, (), [self.partial.pop(reader), *fixed])))
                elif not self.missing[reader]:
                    values = [circuit.constants.get(part) or self.known[part] for part in parts]
                    waiting.append((reader, circuit.value(reader, values)))
                    self.unread.subtract(set(parts))
        self.known = {node: value for node, value in self.known.items() if self.unread[node] > 0}


def law_of(exprs: Sequence[sp.Basic], symbols: Sequence[sp.Symbol], tables: Sequence[Table]) -> Table:
    """The image of ⊗ tables under the formulas, where symbols[i] has the one-dimensional law tables[i].

    Conditions count as their indicators. `LimitError` comes as soon as more than `MOST_OUTCOMES`
    histories would have to be told apart.
    """
    circuit = _Circuit(exprs, symbols)
    listed = [len(tables[i]) for s, i in circuit.position.items() if circuit.number.get(s) in circuit.outputs]
    require_listable(math.prod(listed), len(listed))
    draws = circuit.draws(tables)
    histories, work = _Histories(circuit), 0
    for node, table in draws:
        if (work := work + len(histories.weights) * len(table)) > MOST_OUTCOMES:
            raise LimitError(f"This law needs more than {MOST_OUTCOMES:,} partial outcomes to be listed.")
        histories.draw(node, table)
    weights = histories.weights
    unused = Counter(tables[i] for symbol, i in circuit.position.items() if symbol not in circuit.number)
    for table, copies in unused.items():
        if table.mass != 1 or table.weights.inexact:
            weights = arithmetic.multiply(weights, arithmetic.power(table.weights.total(), constant(copies)))
    columns = [(circuit.constants | histories.known)[node].repeated(len(weights)) for node in circuit.outputs]
    return _collected(Table(columns, weights))


def image_of(exprs: Sequence[sp.Basic], symbols: Sequence[sp.Symbol], table: Table) -> Table:
    """The image of one table under formulas in a symbol for each of its coordinates."""
    columns = dict(zip(symbols, table.columns, strict=True))
    return _collected(Table([nodes.values_of(e, columns).repeated(len(table)) for e in exprs], table.weights))


def _collected(rows: Table) -> Table:
    """The law with these rows, which may repeat, and may be undefined where their weight is 0."""
    defined = np.ones(len(rows), bool)
    for column in rows.columns:
        defined &= ~column.undefined()
        if (~defined & rows.charged).any():
            raise MeasureError("The function is undefined, as 1/0 is, on a set of positive measure.")
    rows = rows.take(defined)
    return Table.merged(rows.columns, rows.weights).sorted()
