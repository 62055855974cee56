"""Variables with few values are summed out one at a time: Σₓ ∏ tables is a table without x.

Floats are kept as logarithms, so that a long chain does not underflow. A count with no upper bound is cut
off where the rest of its mass is lost to rounding.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import product
from typing import Any, NamedTuple

import flint
import numpy as np
import sympy as sp

from bayesmeasure.core import MOST_OUTCOMES, LimitError, UndecidedError, check, spend
from bayesmeasure.hierarchies.blocks.base import (
    Block,
    Draws,
    Parameters,
    Setting,
    alike,
    checked,
    chosen_rows,
    on_arrays,
    rational,
)
from bayesmeasure.hierarchies.blocks.computed import Recent, computed
from bayesmeasure.hierarchies.factors import Factor, Var, as_formula, is_symbolic
from bayesmeasure.hierarchies.ordering import least_first, names_of, widest
from bayesmeasure.measures.terms import Form, Listed, Pieces
from bayesmeasure.quadrature import log_function
from bayesmeasure.regions import ROUNDED, Piece, indicator_of
from bayesmeasure.symbolic import exact, exp
from bayesmeasure.tables import Table

#: Exact weights that are no fractions are kept for up to this many variables, and for this many entries.
_FEW_VARIABLES, _MOST_EXACT_ENTRIES = 8, 200_000
#: The values of some variables that a law can hold where each has a formula in the cutset.
_MOST_WITH_FORMULAS = 256
#: Where counts are first cut off, by how much that grows, and the share of the range that must be empty.
_FIRST_CUT, _GROWTH, _MARGIN = 40, 1.6, 0.15
#: The posterior probability that counts as empty there, and the prior probability that may lie beyond.
_NEGLIGIBLE, _MOST_LOST = 1e-16, 1e-10
#: The array elements that are worked on at once.
_AT_ONCE = 2_000_000


class Potential(NamedTuple):
    """An array with an axis for each variable, and a last one for the values of the cutset."""

    scope: tuple[Var, ...]
    array: np.ndarray

    def along(self, scope: Sequence[Var]) -> np.ndarray:
        """The array with the axes of a wider scope."""
        if self.scope == scope:
            return self.array
        axes = [self.scope.index(v) for v in scope if v in self.scope]
        index = tuple(slice(None) if v in self.scope else None for v in scope)
        return self.array.transpose(*axes, -1)[index]


def _log_sum(array: np.ndarray) -> np.ndarray:
    """log Σ exp over the first axis."""
    if array.size < 500 or len(array) <= 2:
        return np.logaddexp.reduce(array)
    top = np.maximum(array.max(axis=0), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(array - top).sum(axis=0)) + top


_expanded = np.frompyfunc(sp.expand, 1, 1)


def contracted(
    tables: Sequence[Potential], order: Sequence[Var], kept: Sequence[Var], cliques: Any = None
) -> Potential:
    """The product of the tables, summed over all but the `kept` variables, by bucket elimination.

    Each table waits in the bucket of its first variable. A bucket is multiplied out and summed over that
    variable, and the result moves to a later bucket. `cliques` receives each variable's law given the later
    ones.
    """
    is_exact = tables[0].array.dtype == object
    order = [v for v in order if v not in kept]
    place = {v: k for k, v in enumerate([*order, *kept])}
    buckets: list[list[Potential]] = [[] for _ in range(len(order) + 1)]

    def put(table: Potential) -> None:
        buckets[min(len(order), *(place[v] for v in table.scope), len(order))].append(table)

    for table in tables:
        put(table)
    for k, bucket in enumerate(buckets):
        scope = tuple(sorted({v for table in bucket for v in table.scope}, key=place.__getitem__))
        arrays = sorted((table.along(scope) for table in bucket), key=np.size)
        whole = reduce(np.multiply if is_exact else np.add, arrays)
        spend(2000 + whole.size * len(arrays) * (200 if is_exact else 3))
        bucket.clear()
        if k < len(order):
            summed = whole.sum(axis=0) if is_exact else _log_sum(whole)
            if isinstance(summed.flat[0], sp.Expr):
                check(300 * sum(len(sp.Add.make_args(e)) + sp.count_ops(e) for e in summed.flat))
                summed = _expanded(summed)
            put(Potential(scope[1:], summed))
            if cliques is not None:
                with np.errstate(invalid="ignore"):
                    cliques[scope[0]] = Potential(scope, np.where(whole == -np.inf, whole, whole - summed))
    return Potential(scope, whole)


class Tables(Block):
    """A block of discrete variables."""

    def __init__(self, variables: list[Var], factors: list[Factor], setting: Setting) -> None:
        self.variables, self.factors, self.setting = variables, factors, setting
        self.members = members = set(variables)
        self.scopes = [[v for v in f.variables if v in members] for f in factors]
        self.unbounded = [v for v in variables if v.size is None]
        self.sizes = {v: v.size or _FIRST_CUT for v in variables}
        self.order = self._best_order(())
        self.marginals: dict[tuple[Var, ...], Any] = {}
        self.exact = self._exact_tables()
        if self.exact is None:
            self._cut_off()
            if not setting.cut and not setting.inexact:
                self.doubt = computed("rounded", float, (), 0, 10 * len(factors), log=True)

    def _best_order(self, kept: Sequence[Var], *others: Sequence[Var]) -> list[Var]:
        """Of a few orders, one whose largest table is small, or `LimitError`."""

        def orders() -> Any:
            yield from others
            yield self.variables
            yield self.variables[::-1]
            yield least_first(self.scopes, lambda v: math.log2(self.sizes[v]), kept)

        tried = []
        for order in orders():
            order = [v for v in order if v not in kept]
            tried.append((*widest(order, self.scopes, self.sizes, MOST_OUTCOMES), order))
            if tried[-1][0] <= 256:
                break
        entries, scope, order = min(tried, key=lambda found: found[0])
        if entries > MOST_OUTCOMES:
            raise LimitError(
                f"Summing out this model needs a table of more than {MOST_OUTCOMES:,} entries, in the "
                f"{len(scope)} variables {names_of(scope)}."
            )
        self.width = int(entries)
        return list(order)

    # The tables of the factors

    def _exact_tables(self) -> list[Potential] | None:
        """The tables in fractions or formulas, if the answer is to be exact and can be."""
        symbolic, (cut, _, inexact) = is_symbolic(self.factors), self.setting
        entries = sum(math.prod(self.sizes[v] for v in scope) for scope in self.scopes)
        is_small = len(self.variables) <= _FEW_VARIABLES // 2 and entries <= 100
        if self.unbounded and symbolic:
            raise UndecidedError(f"Summing out {names_of(self.unbounded)} needs numbers for the symbols.")
        if not symbolic and (
            inexact or self.unbounded or entries > _MOST_EXACT_ENTRIES or (cut and not is_small)
        ):
            return None
        known: dict[Any, np.ndarray] = {}
        found = []
        for f in self.factors:
            key = (f.template, *((a.support, f.args.index(a)) if a in self.members else a for a in f.args))
            scope = tuple(v for v in f.variables if v in self.members)
            if key not in known:
                known[key] = self._exact_array(f, scope)
                is_plain = all(weight.is_Rational for weight in known[key].flat)
                if not (is_plain or symbolic or len(self.variables) <= _FEW_VARIABLES):
                    return None
            found.append((scope, key))
        if all(weight.is_Rational for array in known.values() for weight in array.flat):
            as_flint = np.frompyfunc(lambda w: flint.fmpq(w.p, w.q), 1, 1)
            known = {key: as_flint(array) for key, array in known.items()}
        return [Potential(scope, known[key][..., None]) for scope, key in found]

    def _is_listed(self, f: Factor) -> bool:
        """Whether the factor's table is a part of its template's."""
        is_plain = all(type(a) is int or a in self.members for a in f.args)
        return f.template.table is not None and is_plain and len(f.variables) == len(f.places(self.members))

    def _part(self, f: Factor, table: np.ndarray) -> np.ndarray:
        places = zip(f.args, f.template.origin, strict=True)
        return table[tuple(slice(None) if type(a) is Var else a - low for a, low in places)]

    def _exact_array(self, f: Factor, scope: tuple[Var, ...]) -> np.ndarray:
        if self._is_listed(f):
            return np.frompyfunc(rational, 1, 1)(self._part(f, f.template.table))  # type: ignore[arg-type]
        array = np.empty([self.sizes[v] for v in scope], dtype=object)
        for index in np.ndindex(array.shape):
            check(150)
            at = {v: v.support.low + k for v, k in zip(scope, index, strict=True)}
            values = {s: as_formula(at.get(a, a)) for s, a in zip(f.template.slots, f.args, strict=True)}
            _, where, weight, _ = checked(f.template.piece, values)
            where = tuple(c for c in where if not self.setting.facts.holds(c))
            array[index] = rational(weight * indicator_of([where]))
        return array

    @cached_property
    def _groups(self) -> tuple[list[Potential], list[Any], list[Any]]:
        """The tables that are listed, and the groups of formulas that do not and that do hold the cutset."""
        listed, formulas = sp.sift(self.factors, self._is_listed, binary=True)
        tables = [Potential(f.variables, self._part(f, f.template.logs)[..., None]) for f in listed]
        groups: tuple[list[Any], list[Any]] = ([], [])
        by_scope: dict[Any, list[Factor]] = {}
        for f in formulas:
            by_scope.setdefault(tuple(f.args.index(a) for a in f.args if a in self.members), []).append(f)
        for some in by_scope.values():
            for (template, pattern), group in alike(some, self._role).items():
                function = on_arrays(template.density, template, pattern, group, log=True)
                groups[any(type(role) is Var for role in pattern)].append((pattern, group, function))
        return tables, *groups

    def _role(self, v: Var) -> Any:
        return (v.support.low, self.sizes[v]) if v in self.members else v

    def _evaluated(self, groups: list[Any], at: Mapping[Var, np.ndarray]) -> list[Potential]:
        tables = []
        for pattern, group, function in groups:
            scope = [v for v in group[0].variables if v in self.members]
            axes = {}
            for k, a in enumerate(group[0].args):
                if pattern[k] is not None:
                    values = a.support.low.p + np.arange(self.sizes[a]) if a in self.members else at[a]
                    axis = 1 + (scope.index(a) if a in self.members else len(scope))
                    axes[k] = values.reshape([-1 if j == axis else 1 for j in range(len(scope) + 2)])
            logs = function(axes)
            spend(30 * logs.size)
            logs = np.broadcast_to(logs, (len(group), *(self.sizes[v] for v in scope), logs.shape[-1]))
            for f, array in zip(group, logs, strict=True):
                tables.append(Potential(tuple(v for v in f.variables if v in self.members), array))
        return tables

    def _cut_off(self) -> None:
        """Make the tables that do not hold the cutset. Each count's range grows until its top is empty."""
        while True:
            self.fixed = self._groups[0] + self._evaluated(self._groups[1], {})
            if not self.unbounded:
                return
            self.__dict__.pop("_beliefs", None)
            tops = {v: np.exp(self._from_beliefs((v,))[self._top(v) :]).sum() for v in self.unbounded}
            is_null = self._logs(()) == -np.inf
            short = [v for v in self.unbounded if is_null or not tops[v] < _NEGLIGIBLE]
            if not (short := short or self._losing()):
                return
            self.sizes |= {v: int(self.sizes[v] * _GROWTH) for v in short}
            self.order = self._best_order(())
            del self._groups

    def _losing(self) -> list[Var]:
        """The counts whose own laws may reach past the cut, if the prior has lost mass there.

        A top may be empty only because it lies in a valley between two modes.
        """
        factors = [f for f in self.factors if self._is_listed(f)]
        factors += [f for _, group, _ in self._groups[1] for f in group]
        prior = [(f, table) for f, table in zip(factors, self.fixed, strict=True) if f.own]
        if contracted([table for _, table in prior], self.order, ()).array[0] > -_MOST_LOST:
            return []
        masses = ((f.own[0], _log_sum(np.moveaxis(t.array, t.scope.index(f.own[0]), 0))) for f, t in prior)
        return [v for v, mass in masses if v.size is None and mass.min() < -_MOST_LOST / len(prior)]

    def _top(self, v: Var) -> int:
        """Where the top of a count's range begins, which must be empty for the cut to be harmless."""
        return int(self.sizes[v] * (1 - _MARGIN))

    # Sums

    def _logs(self, kept: Sequence[Var], *arrays: np.ndarray, order: Sequence[Var] = ()) -> np.ndarray:
        """The logarithm of the sum over all other variables. The last axis runs over the cutset's values."""
        step = max(
            1, _AT_ONCE // (self.width * math.prod(self.sizes[v] for v in kept) + 10 * len(self.factors))
        )
        parts = []
        for start in range(0, len(arrays[0]) if arrays else 1, step):
            at = {v: array[start : start + step] for v, array in zip(self.setting.cut, arrays, strict=True)}
            tables = self.fixed + self._evaluated(self._groups[2], at)
            parts.append(contracted(tables, order or self.order, kept).array)
        return np.concatenate(parts, axis=-1)

    @cached_property
    def _beliefs(self) -> dict[Var, Potential]:
        """For each variable, the joint law of its bucket's variables.

        This is the backward pass of the junction tree algorithm, after which each marginal costs one small
        sum.
        """
        cliques: dict[Var, Potential] = {}
        contracted(self.fixed, self.order, (), cliques)
        for v, (scope, conditional) in reversed(cliques.items()):
            if len(scope) > 1:
                above = cliques[scope[1]]
                margin = contracted([above], above.scope, scope[1:])
                cliques[v] = Potential(scope, conditional + margin.array)
        return cliques

    def _from_beliefs(self, kept: Sequence[Var]) -> Any:
        """The log-probabilities of some variables, if one bucket holds them all."""
        belief = next((b for v in kept if set(kept) <= set((b := self._beliefs[v]).scope)), None)
        return belief and contracted([belief], belief.scope, kept).array

    def _node(self, name: str, f: Any) -> sp.Expr:
        cost = 10 * (len(self.factors) + len(self.variables) * self.width)
        return computed(name, f, self.setting.symbols, cost, len(self.factors), log=True)

    def mass(self) -> Piece:
        if self.exact is not None:
            return Piece(weight=_as_sympy(contracted(self.exact, self.order, ()).array[0]))
        if self.setting.cut:
            return Piece(weight=self._node("m", partial(self._logs, ())))
        log = float(self._logs(())[0])
        return Piece(weight=sp.S.Zero if log == -math.inf else exp(exact(log)) * self.doubt)

    def _shares(self, kept: Sequence[Var], order: Sequence[Var], *arrays: np.ndarray) -> np.ndarray:
        """The logarithms of the probabilities, with a row for each value of the variables."""
        is_often = len(self.marginals) > 1 and self.width * len(self.variables) < _AT_ONCE
        logs = self._from_beliefs(kept) if not arrays and (is_often or self.unbounded) else None
        if logs is None:
            logs = self._logs(kept, *arrays, order=order or self._order_keeping(kept))
        logs = logs.reshape(-1, logs.shape[-1])
        return np.where(logs == -np.inf, logs, logs - _log_sum(logs))

    def _order_keeping(self, kept: Sequence[Var]) -> list[Var]:
        if self.width * math.prod(self.sizes[v] for v in kept) <= 4096:
            return self.order
        width, order = self.width, self._best_order(kept, self.order)
        self.width = width
        return order

    def law(
        self, variables: list[Var], exprs: Sequence[Any], parameter: Parameters
    ) -> tuple[Form, list[sp.Symbol], Sequence[Any]]:
        if (kept := tuple(variables)) not in self.marginals:
            self.marginals[kept] = self._marginal(kept)
        form = self.marginals[kept]
        if self.unbounded:
            self._require_reach(kept, form, exprs)
        return form, [v.symbol for v in kept], exprs

    def _marginal(self, kept: tuple[Var, ...]) -> Form:
        count = math.prod(self.sizes[v] for v in kept)
        if count > (most := _MOST_WITH_FORMULAS if self.setting.cut else MOST_OUTCOMES // 10):
            raise LimitError(f"This needs a table of more than {most:,} entries, in {names_of(kept)}.")
        codes = list(product(*(range(v.support.low.p, v.support.low.p + self.sizes[v]) for v in kept)))
        weights: Any
        if self.exact is not None:
            sums = contracted(self.exact, self._order_keeping(kept), kept).array.ravel()
            whole = sums.sum()
            weights = [_as_sympy(w / whole) for w in sums]
            weights = [w if w.is_Rational or sp.count_ops(w) > 300 else sp.factor(w) for w in weights]
        elif self.setting.cut:
            shares = Recent(partial(self._shares, kept, self._order_keeping(kept)), _AT_ONCE // count)
            weights = [self._node("p", partial(_row, shares, k)) for k in range(count)]
        else:
            logs = self._shares(kept, ())[:, 0]
            is_faint = not self.unbounded and count < 1000 and np.any((logs < -700) & (logs > -np.inf))
            weights = [exp(exact(x)) for x in logs.tolist()] if is_faint else np.exp(logs)
        if self.setting.cut:
            atoms = [Piece((), (), w, tuple(map(sp.Integer, c))) for c, w in zip(codes, weights, strict=True)]
            return Pieces([atom for atom in atoms if atom.weight != 0], len(kept), normalised=True)
        table = Table.of([c if len(c) > 1 else c[0] for c in codes], weights)
        return Listed(table, (ROUNDED,) * bool(self.unbounded), self.exact is None, normalised=True)

    def _require_reach(self, kept: tuple[Var, ...], form: Any, exprs: Sequence[Any]) -> None:
        """Refuse a formula that grows so fast that its mean lies beyond where the counts are cut off."""
        table, symbols = form.rows, [v.symbol for v in kept]
        columns = [table.column(k).astype(float) for k in range(len(kept))]
        is_top = np.any(
            [c >= v.support.low.p + self._top(v) for c, v in zip(columns, kept, strict=True) if not v.size],
            axis=0,
        )
        for expr in (e for e in exprs if isinstance(e, sp.Expr) and e.free_symbols <= set(symbols)):
            if any(v.symbol in expr.free_symbols for v in self.unbounded) and not expr.is_Piecewise:
                logs = log_function(expr, symbols)(*columns) + table.log_weights()
                if np.logaddexp.reduce(logs[is_top]) > np.logaddexp.reduce(logs) - 21:
                    raise UndecidedError(
                        "This grows too fast in a count that has no bound. Its mean may be ∞."
                    )

    def draws(self, variables: list[Var], at: Draws, n: int, rng: np.random.Generator) -> Draws:
        if self.exact is not None and "fixed" not in vars(self):
            self._cut_off()
        step = max(1, _AT_ONCE // (self.width * len(self.variables))) if self.setting.cut else max(n, 1)
        parts: dict[Var, list[np.ndarray]] = {v: [] for v in self.variables}
        for start in range(0, max(n, 1), step):
            here, size = {v: at[v][start : start + step] for v in self.setting.cut}, min(step, n - start)
            cliques: dict[Var, Potential] = {}
            contracted(self.fixed + self._evaluated(self._groups[2], here), self.order, (), cliques)
            for v, (scope, logs) in reversed(cliques.items()):
                index: Any = (*(parts[u][-1] for u in scope[1:]), np.arange(size) % logs.shape[-1])
                parts[v].append(chosen_rows(logs[:, *index], rng))
        return {v: v.support.low.p + np.concatenate(found) for v, found in parts.items()}


def _row(shares: Recent, k: int, *arrays: np.ndarray) -> np.ndarray:
    return shares(*arrays)[k]


def _as_sympy(weight: Any) -> sp.Expr:
    return sp.Rational(int(weight.p), int(weight.q)) if isinstance(weight, flint.fmpq) else weight
