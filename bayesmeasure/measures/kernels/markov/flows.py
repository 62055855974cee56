"""Mass that flows along a graph: μ ↦ μP, and the expected visits μ(I + Q + Q² + …) = μ(I − Q)⁻¹.

Q is P on states that the chain surely leaves. The diagonal of I − Q is taken as the sum of what flows
out of each state, so that nothing is subtracted, and floats that add up to nearly 1 leak no mass.
"""

from collections.abc import Iterable
from fractions import Fraction
from heapq import heapify, heappop, heappush
from typing import Any

import flint
import numpy as np
import sympy as sp
from scipy import sparse
from scipy.sparse.linalg import splu
from sympy.polys.constructor import construct_domain

from bayesmeasure.core import Provenance, UndecidedError, check, rest_on, spend
from bayesmeasure.measures.kernels.markov.graphs import Graph
from bayesmeasure.measures.kernels.markov.recurrences import plain, require_few, times_power
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import facts_of
from bayesmeasure.symbolic import exact, meant
from bayesmeasure.tables import Table

#: Up to this many states, floats are taken at their exact values.
_MOST_EXACT = 60
#: Up to this many states, a matrix may be dense.
_MOST_DENSE = 700
#: A solution in floats is refined until it changes by less than this part, or at most this often.
_SETTLED, _MOST_REFINEMENTS = 1e-9, 6
#: An exact power of a matrix of floats is rounded instead, beyond this exponent.
_LONGEST_EXACT = 2000


def _fraction(number: Any) -> flint.fmpq:
    value = meant(number) if isinstance(number, float) else number
    return flint.fmpq(int(value.numerator), int(value.denominator))


class Flow:
    """A graph and a measure on its states, in one arithmetic: floats, fractions or rational functions.

    Each step multiplies the mass by `discount`.
    """

    def __init__(
        self, graph: Graph, start: Table, discount: sp.Expr = sp.S.One, rounded: bool = False
    ) -> None:
        self.graph, self.field = graph, None
        numbers: list[Any]
        given = [plain(discount), *map(plain, start.weights_list())]
        is_numeric = not graph.is_symbolic and all(number.is_Rational for number in given)
        self.in_floats = is_numeric and graph.inexact and (rounded or len(graph) > _MOST_EXACT)
        if self.in_floats:
            rest_on(Provenance.ROUNDED)
            self.weights, numbers = graph.weights.astype(float, copy=False), [float(x) for x in given]
        elif is_numeric:
            self.weights = np.array([_fraction(w) for w in graph.weights.tolist()], object)
            numbers = [_fraction(x) for x in given]
        else:
            formulas = [plain(exact(w)) for w in graph.weights.tolist()]
            self.field, elements = construct_domain([*given, *formulas], field=True, extension=True)
            self.weights = np.fromiter(elements[len(given) :], object, len(formulas))
            numbers = elements[: len(given)]
        self.discount, self.zero = numbers[0], numbers[0] * 0
        self.start = self.zeros()
        for state, weight in zip(start.keys(), numbers[1:], strict=True):
            self.start[graph.place(state)] += weight
        #: The divisors of the last elimination. The series of visits converges where all are positive.
        self.pivots: list[Any] = []
        self._inside: np.ndarray | None = None

    def zeros(self) -> np.ndarray:
        vector = np.empty(len(self.graph), float if self.in_floats else object)
        vector.fill(self.zero)
        return vector

    def expr(self, number: Any) -> sp.Expr:
        """A number of this arithmetic as an expression."""
        if self.field is not None:
            return sp.factor(self.field.to_sympy(number))
        return exact(float(number)) if self.in_floats else sp.Rational(int(number.p), int(number.q))

    def law(self, vector: np.ndarray) -> Form:
        """The measure with these weights."""
        places = np.flatnonzero(vector.astype(bool))
        weights = vector[places] if self.in_floats else list(map(self.expr, vector[places]))
        return self.graph.law(weights, places.tolist())  # type: ignore[arg-type]

    def _summed(self, places: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        if self.in_floats:
            spend(len(places))
            return np.bincount(places, amounts, len(self.graph))
        check(len(places) * (1 if self.field is None else 50))
        np.add.at(total := self.zeros(), places, amounts)
        return total

    def moved(self, vector: np.ndarray) -> np.ndarray:
        """vector · P."""
        live = np.flatnonzero(vector.astype(bool)[self.graph.sources])
        amounts = vector[self.graph.sources[live]] * self.weights[live]
        return self._summed(self.graph.targets[live], amounts * np.array([self.discount]))

    def after(self, count: int) -> np.ndarray:
        """start · Pⁿ, by squaring if that is less work."""
        graph, vector, size = self.graph, self.start, len(self.graph)
        squaring = size**3 * count.bit_length() / (1000 if self.in_floats else 30)
        if self.field is not None or size > _MOST_DENSE or count * (len(graph.sources) + 20) < squaring:
            for _ in range(count):
                vector = self.moved(vector)
            return vector
        matrix = np.full((size, size), self.zero)
        matrix[graph.sources, graph.targets] = self.weights
        if not self.in_floats:
            check(count * size**2 / 10)
            row = flint.fmpq_mat([vector.tolist()]) * flint.fmpq_mat(matrix.tolist()) ** count
            return np.array(row.entries(), object)
        has_rows = matrix.any(axis=1).all()
        for bit in reversed(f"{count:b}"):
            matrix = (
                matrix / matrix.sum(axis=1, keepdims=True) if has_rows else matrix
            )  # or rounding compounds
            vector, matrix = vector @ matrix if bit == "1" else vector, matrix @ matrix
        return vector

    def at(self, n: sp.Expr, facts: Any = None, wanted: np.ndarray | None = None) -> list[sp.Expr]:
        """start · Pⁿ, as closed forms in a symbol n. It is 0 outside the mask `wanted`."""
        graph, live = self.graph, self.graph.reached(np.flatnonzero(self.start.astype(bool)))
        require_few(size := int(live.sum()), n)
        matrix = sp.zeros(size)
        position = np.cumsum(live) - 1
        for i, j, weight in zip(graph.sources, graph.targets, self.weights, strict=True):
            if live[i]:
                matrix[position[i], position[j]] = self.expr(weight)
        start = [self.expr(weight) for weight in self.start[live]]
        found = times_power(
            start,
            matrix,
            n,
            facts or facts_of(graph.conditions),
            graph.inexact,
            None if wanted is None else wanted[live],
        )
        return [found[position[i]] if live[i] else sp.S.Zero for i in range(len(graph))]

    def visits(self, vector: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """vector · (I − Q)⁻¹, where Q is P on the states in a mask. It is 0 at the others."""
        result = self.zeros()
        if not (size := int(inside.sum())):
            return result
        if self._inside is not inside:
            self._inside, self._system = inside, self._equations(inside)
            self._solver = _Factorised(*self._system) if self.in_floats else None
        if self._solver and (found := self._solver.solve(vector[inside])) is not None:
            result[inside] = found
        elif self.field is None and not self.in_floats and size <= _MOST_DENSE and self.discount <= 1:
            result[inside] = _in_fractions(*self._system, vector[inside])
        else:
            with np.errstate(all="ignore"):
                result[inside], self.pivots = _by_elimination(*self._system, vector[inside])
            if self.in_floats and not np.isfinite(result).all():
                raise UndecidedError("The mean number of visits overflows a float. Give exact weights.")
        return result

    def _equations(self, inside: np.ndarray) -> tuple[Any, Any, Any, Any]:
        """The rows, columns and entries of Q off its diagonal, and what leaks out of each state."""
        graph = self.graph
        position, moves = np.cumsum(inside) - 1, inside[graph.sources] & (graph.sources != graph.targets)
        stays, leaves = moves & inside[graph.targets], moves & ~inside[graph.targets]
        weights = self.weights if self.discount == 1 else self.weights * np.array([self.discount])
        leaks = self._summed(graph.sources[leaves], weights[leaves])[inside] + np.array([1 - self.discount])
        return position[graph.sources[stays]], position[graph.targets[stays]], weights[stays], leaks


def flow_for(graph: Graph, start: Table, count: int) -> Flow:
    """The flow for taking some steps."""
    return Flow(graph, start, rounded=count > _LONGEST_EXACT)


def _in_fractions(rows: Any, columns: Any, weights: Any, leaks: Any, start: Any) -> list[Any]:
    size = len(start)
    check(size**2)
    matrix, diagonal = flint.fmpq_mat(size, size), leaks.tolist()
    for i, j, weight in zip(rows.tolist(), columns.tolist(), weights, strict=True):
        matrix[j, i] = -weight
        diagonal[i] += weight
    for i, entry in enumerate(diagonal):
        matrix[i, i] = entry
    return matrix.solve(flint.fmpq_mat(size, 1, start.tolist())).entries()


class _Factorised:
    """A sparse LU factorisation in floats, whose solutions are refined in longer floats."""

    def __init__(self, rows: Any, columns: Any, weights: Any, leaks: Any) -> None:
        shape = (len(leaks), len(leaks))
        inflow = sparse.csc_array((weights, (columns, rows)), shape=shape)
        self.inflow = inflow.astype(np.longdouble)
        self.outflow = self.inflow.T @ np.ones(len(leaks)) + leaks
        try:
            self.factors = splu(sparse.diags_array(self.outflow.astype(float), format="csc") - inflow)
        except RuntimeError:  # singular, after rounding
            self.factors = None

    def solve(self, start: np.ndarray) -> np.ndarray | None:
        """The visits, or None if the system is too ill-conditioned."""
        if self.factors is None:
            return None
        solution = self.factors.solve(start)
        for _ in range(_MOST_REFINEMENTS):
            change = self.factors.solve(
                (start + self.inflow @ solution - self.outflow * solution).astype(float)
            )
            solution = solution + change
            if (np.abs(change) <= _SETTLED * solution + np.finfo(float).tiny).all():
                # The longer floats round too, and a long stay among the states magnifies that.
                blur = float(self.outflow @ solution) * np.finfo(np.longdouble).eps
                return solution.clip(0) if blur <= _SETTLED * start.sum() else None
        return None


def _by_elimination(rows: Any, columns: Any, weights: Any, leaks: Any, start: Any) -> tuple[Any, list[Any]]:
    """By state reduction: a state is taken out, and what flowed into it is sent on as it would have gone."""
    size, leak, mass = len(start), list(leaks), list(start)
    out: list[dict[int, Any]] = [{} for _ in range(size)]
    into: list[set[int]] = [set() for _ in range(size)]
    for i, j, weight in zip(rows.tolist(), columns.tolist(), weights, strict=True):
        out[i][j] = weight
        into[j].add(i)
    waiting = [(len(out[k]) * len(into[k]), k) for k in range(size)]
    heapify(waiting)
    cost, taken = 1 if isinstance(leak[0], float | flint.fmpq | Fraction) else 300, []
    while waiting:  # the state that makes the fewest new edges goes first
        edges, k = heappop(waiting)
        if (now := len(out[k]) * len(into[k])) > edges:
            heappush(waiting, (now, k))
            continue
        check(cost * (now + 5))
        if not (pivot := sum(out[k].values(), leak[k])):
            return start, [pivot]
        feeders = {i: out[i].pop(k) for i in into[k]}
        for j, weight in out[k].items():
            into[j].discard(k)
            mass[j] = mass[j] + mass[k] * (share := weight / pivot)
            for i in feeders.keys() - {j}:
                out[i][j] = out[i].get(j, 0) + feeders[i] * share
                into[j].add(i)
        for i, weight in feeders.items():
            leak[i] = leak[i] + weight * leak[k] / pivot
        taken.append((k, feeders, pivot))
    for k, feeders, pivot in reversed(taken):
        mass[k] = _dot(feeders.items(), mass, mass[k]) / pivot
    return np.fromiter(mass, start.dtype, size), [pivot for _, _, pivot in taken]


def _dot(pairs: Iterable[tuple[int, Any]], vector: list[Any], first: Any) -> Any:
    return sum((vector[i] * weight for i, weight in pairs), first)
