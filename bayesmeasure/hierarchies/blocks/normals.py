"""Variables that are jointly normal given the cutset. Their mass and law come from `rotations.solved`."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.polys.constructor import construct_domain
from sympy.polys.fields import FracElement

from bayesmeasure import quadrature
from bayesmeasure.core import check, spend
from bayesmeasure.hierarchies.blocks.base import Block, Draws, Parameters, Setting, alike, on_arrays, rational
from bayesmeasure.hierarchies.blocks.computed import Recent, computed
from bayesmeasure.hierarchies.blocks.rotations import Row, Solution, solved, triangular, unchanged
from bayesmeasure.hierarchies.factors import Factor, Var, as_float, is_symbolic
from bayesmeasure.hierarchies.ordering import least_first
from bayesmeasure.measures.families import MultivariateNormal, Normal
from bayesmeasure.measures.terms import Form, Law, Member, Pieces
from bayesmeasure.regions import Piece
from bayesmeasure.symbolic import Continuous, apart, as_fraction, exact, exp, power, substitute, times

#: An exact block keeps its formulas in the cutset up to this many variables, and rows left after pooling.
_FEW_VARIABLES, _FEW_ROWS = 3, 8
#: The array elements that the remembered solutions of one block may hold, roughly.
_MOST_REMEMBERED = 4_000_000
#: A linear form: the coefficient of each variable.
Linear = tuple[tuple[Var, sp.Expr], ...]


def _cancelled(expr: Any) -> Any:
    if not isinstance(expr, sp.Expr) or expr.is_Rational:
        check(15)
        return expr
    check(60 * sp.count_ops(expr))
    return sp.cancel(expr)


def _counted(element: Any) -> Any:
    check(200 * (len(element.numer) + len(element.denom)) if isinstance(element, FracElement) else 5)
    return element


def normal_block(variables: list[Var], factors: list[Factor], setting: Setting) -> Block:
    """The block in formulas if the answer can be exact or must hold symbols, and in floats otherwise."""
    is_small = len(variables) <= _FEW_VARIABLES and len(factors) <= 50 * _FEW_ROWS
    if (symbolic := is_symbolic(factors)) or (not setting.inexact and (is_small or not setting.cut)):
        block = InFormulas(variables, factors, setting)
        if symbolic or block.is_short:
            return block
    return InFloats(variables, factors, setting)


class _Normal(Block):
    def __init__(self, variables: list[Var], factors: list[Factor], setting: Setting) -> None:
        self.variables, self.setting = set(variables), setting
        self.factors = [f for f in factors if not f.template.is_flat(f.places(self.variables))]
        self.flat = [f.piece for f in factors if f.template.is_flat(f.places(self.variables))]
        scopes = [[v for v in f.variables if v in self.variables] for f in factors]
        self.order = least_first(scopes, lambda v: 1)

    def mass(self) -> Piece:
        return Piece(
            (), sum((p.where for p in self.flat), ()), times(self._mass(), *(p.weight for p in self.flat))
        )

    @abstractmethod
    def _mass(self) -> sp.Expr:
        """The integral of the normal densities."""

    @abstractmethod
    def _law(self, forms: list[Linear], parameter: Parameters) -> Form:
        """The joint normal law of some linear forms."""

    def law(
        self, variables: list[Var], exprs: Sequence[Any], parameter: Parameters
    ) -> tuple[Form, list[sp.Symbol], Sequence[Any]]:
        forms, rewritten = linear_forms(variables, exprs)
        return self._law(list(forms), parameter), list(forms.values()), rewritten

    def _in_floats(self) -> "InFloats":
        return (
            self if isinstance(self, InFloats) else InFloats(list(self.variables), self.factors, self.setting)
        )

    def draws(self, variables: list[Var], at: Draws, n: int, rng: np.random.Generator) -> Draws:
        found: Draws = {}
        pivots = self._in_floats().solution(*(at[v].astype(float) for v in self.setting.cut)).pivots
        for x, (terms, constant, variance) in reversed(pivots.items()):
            mean = -constant - sum(c * found[y] for y, c in terms.items() if y is not x)
            found[x] = mean + np.sqrt(variance) * rng.standard_normal(n)
        return found


def linear_forms(variables: list[Var], exprs: Sequence[Any]) -> tuple[dict[Linear, sp.Symbol], list[Any]]:
    """A few independent linear forms in the variables, and some formulas written in those forms.

    The event x₁ > x₂ needs only u = x₁ − x₂, so its probability is an integral in one dimension.
    """
    named = {v.symbol: v for v in variables}
    forms: dict[Linear, sp.Symbol] = {}

    def visit(node: Any) -> Any:
        if node in named:
            return forms.setdefault(((named[node], sp.S.One),), node)
        if named.keys().isdisjoint(node.free_symbols):
            return node
        if node.is_Relational and all(not named.keys().isdisjoint(side.free_symbols) for side in node.args):
            return node.func(visit(node.lhs - node.rhs), 0, evaluate=False)
        terms: dict[Var, sp.Expr] = {}
        others = []
        for term in node.args if node.is_Add else ():
            for part in sp.Add.make_args(sp.expand_mul(term, deep=False) if _is_multiple(term) else term):
                c, x = apart(part, *named)
                if x in named and as_fraction(c) is not None:
                    terms[named[x]] = terms.get(named[x], 0) + rational(c)
                else:
                    others.append(part)
        if len(terms := {v: c for v, c in terms.items() if c != 0}) < 2:
            return node.func(*map(visit, node.args))
        scale = terms[min(terms, key=lambda v: v.rank)]
        key = tuple((v, terms[v] / scale) for v in sorted(terms, key=lambda v: v.rank))
        return sp.Add(scale * forms.setdefault(key, Continuous("u")), *map(visit, others))

    rewritten = [visit(expr) for expr in exprs] if len(variables) > 1 else []
    if 0 < len(forms) < len(variables):
        matrix = np.array([[float(dict(form).get(v, 0)) for v in variables] for form in forms])
        if np.linalg.matrix_rank(matrix) == len(forms):
            return forms, rewritten
    return {((v, sp.S.One),): v.symbol for v in variables}, list(exprs)


def _is_multiple(term: sp.Expr) -> bool:
    return term.is_Mul and sum(bool(factor.free_symbols) for factor in term.args) == 1


def _member(means: Sequence[sp.Expr], cov: Sequence[Sequence[sp.Expr]]) -> Member:
    if len(means) == 1:
        return Member(Law(Normal, {"mean": means[0], "sd": power(cov[0][0], sp.S.Half)}))
    return Member(Law(MultivariateNormal, {"mean": tuple(means), "cov": tuple(map(tuple, cov))}))


class InFormulas(_Normal):
    """A block whose numbers are exact."""

    @cached_property
    def _pooled(self) -> tuple[list[Row], list[tuple[sp.Expr, list[Row]]]]:
        """The rows after pooling, and the residuals that it leaves.

        Rows in the same variables, whose variances are multiples of one formula, are rotated into few. So n
        observations of one mean become their average, and a sum of squares.
        """
        pools: dict[Any, list[Row]] = {}
        for f in self.factors:
            values, places = {s: rational(value) for s, value in f.values.items()}, f.places(self.variables)
            linear, (_, variance) = f.template.linear(places), f.template.normal  # type: ignore[misc]
            terms: dict[Var, Any] = {}
            for k in places:
                c = rational(linear.get(f.template.slots[k], sp.S.Zero)).xreplace(values)  # type: ignore[union-attr]
                terms[f.args[k]] = terms.get(f.args[k], 0) + c
            constant = rational(linear.get(sp.S.One, sp.S.Zero)).xreplace(values)  # type: ignore[union-attr]
            number, scale = rational(variance).xreplace(values).as_coeff_Mul()
            row = Row({v: c for v, c in terms.items() if c != 0}, constant, number)
            pools.setdefault((scale, frozenset(row.terms)), []).append(row)
        rows, residuals = [], []
        for (scale, held), pool in pools.items():
            pivots, left = triangular(pool, sorted(held, key=lambda v: v.rank), _cancelled)
            rows += [row._replace(variance=row.variance * scale) for row in pivots.values()]
            residuals.append((scale, left))
        return rows, residuals

    @property
    def is_short(self) -> bool:
        """Whether exact work will be quick: in fractions, or in few formulas."""
        rows = self._pooled[0]
        numbers = (x for row in rows for x in (*row.terms.values(), row.variance))
        return len(rows) <= _FEW_ROWS or (not self.setting.cut and all(sp.S(x).is_Rational for x in numbers))

    @cached_property
    def _solution(self) -> tuple[Solution, Any]:
        """The solution, in rational functions of the rows' numbers, which stay in lowest terms."""
        rows = self._pooled[0]
        numbers = [sp.S(x) for terms, *others in rows for x in (*terms.values(), *others)]
        field, elements = construct_domain([sp.S.Half, *numbers], field=True)
        each = iter(elements[1:])
        rows = [Row({v: next(each) for v in row.terms}, next(each), next(each)) for row in rows]
        return solved(rows, self.order, _counted), field

    def _formula(self, element: Any) -> sp.Expr:
        field = self._solution[1]
        return sp.factor(field.to_sympy(field.convert(element)))

    def _mass(self) -> sp.Expr:
        pivots, residuals, slopes = self._solution[0]
        residuals = [Row({}, self._formula(r), self._formula(v)) for _, r, v in residuals]
        slopes = list(map(self._formula, slopes))
        if len(pivots) < len(self.order):
            return sp.oo
        groups = [(row.variance, [row._replace(variance=sp.S.One)]) for row in residuals] + self._pooled[1]
        rows = [(scale, row) for scale, pool in groups for row in pool]
        squares = sp.Add(*(sp.Add(*(r**2 / v for _, r, v in pool)) / scale for scale, pool in groups))
        determinant = sp.Mul(*(scale * row.variance for scale, row in rows), *(a**2 for a in slopes))
        if not determinant.is_Rational:
            determinant, squares = sp.factor(determinant), sp.factor(squares) if self.setting.cut else squares
        root = sp.Pow(determinant, -sp.S.Half, evaluate=not determinant.is_Rational or determinant.p < 2**200)
        return times(exp(-squares / 2), root, power(2 * sp.pi, sp.Rational(-len(rows), 2)))

    def _law(self, forms: list[Linear], parameter: Parameters) -> Form:
        solution, field = self._solution
        parts = [solution.expanded({v: field.convert(c) for v, c in form}, _counted) for form in forms]
        means = [parameter(self._formula(solution.mean(part))) for part in parts]
        cov = [[self._formula(solution.covariance(a, b)) for b in parts] for a in parts]
        if len(forms) == 1 and self.setting.cut:
            return Member(Law(Normal, {"mean": means[0], "sd": parameter(sp.sqrt(cov[0][0]), True)}))
        return _member(means, cov)


class InFloats(_Normal):
    """A block that is solved in floats, at many values of the cutset at once."""

    def __init__(self, variables: list[Var], factors: list[Factor], setting: Setting) -> None:
        super().__init__(variables, factors, setting)
        #: Rows by the formula in the cutset that multiplies their variances, and what pooling left over.
        self.scaled: dict[sp.Expr, list[Row]] = {}
        self.left: dict[sp.Expr, tuple[int, float, float]] = {}
        self.moving: list[Any] = []
        pools: dict[Any, list[Row]] = {}
        for (template, pattern), group in alike(self.factors, self._role).items():
            places = tuple(k for k, role in enumerate(pattern) if role is True)
            linear: Any = template.linear(places)
            outer = {
                s: role.symbol for s, role in zip(template.slots, pattern, strict=True) if type(role) is Var
            }
            variance = template.normal[1]  # type: ignore[index]
            number, scale = apart(variance, *outer)
            exprs = [
                *(linear.get(template.slots[k], sp.S.Zero) for k in places),
                linear.get(sp.S.One, sp.S.Zero),
            ]
            is_fixed = scale.free_symbols <= outer.keys() and not any(e.has(*outer) for e in exprs)
            functions = [
                on_arrays(e, template, pattern, group) for e in (*exprs, number if is_fixed else variance)
            ]
            if not is_fixed:
                self.moving.append((group, pattern, places, functions))
                continue
            scale = substitute(scale, outer)
            for row in _rows(group, places, [f({}) for f in functions]):
                pools.setdefault((scale, frozenset(row.terms)), []).append(row)
        for (scale, held), pool in pools.items():
            if len(pool) > len(held):
                pivots, left = triangular(pool, sorted(held, key=lambda v: v.rank))
                n, squares, logs = self.left.get(scale, (0, 0.0, 0.0))
                squares += math.fsum(r * r / v for _, r, v in left)
                self.left[scale] = n + len(left), squares, logs + math.fsum(math.log(v) for *_, v in left)
                pool = list(pivots.values())
            self.scaled.setdefault(scale, []).extend(pool)
        self.size = sum(map(len, self.scaled.values())) + sum(len(group) for group, *_ in self.moving)
        self.solution = Recent(self._solved, _MOST_REMEMBERED // (4 * self.size + 1))
        if not setting.inexact and not setting.cut:
            self.doubt = self._node("rounded", float, log=True)

    def _role(self, v: Var) -> Any:
        return v in self.variables or v

    def _scale(self, scale: sp.Expr, arrays: Sequence[np.ndarray]) -> Any:
        return 1.0 if scale == 1 else quadrature.function(scale, self.setting.symbols)(*arrays)

    def _solved(self, *arrays: np.ndarray) -> Solution:
        spend(15 * self.size * (300 + (len(arrays[0]) if arrays else 0)))
        at, rows = dict(zip(self.setting.cut, arrays, strict=True)), []
        for scale, pool in self.scaled.items():
            g = self._scale(scale, arrays)
            rows += [Row(terms, constant, variance * g) for terms, constant, variance in pool]
        for group, pattern, places, functions in self.moving:
            values = {k: at[role][None] for k, role in enumerate(pattern) if type(role) is Var}
            rows += _rows(group, places, [f(values) for f in functions])
        return solved(rows, self.order)

    def _log_mass(self, *arrays: np.ndarray) -> Any:
        log = self.solution(*arrays).log_mass()
        for scale, (n, squares, logs) in self.left.items():
            g = self._scale(scale, arrays)
            log = log - (squares / g + n * np.log(2 * math.pi * g) + logs) / 2
        return np.where(log == np.inf, np.nan, log)

    def _node(self, name: str, f: Callable[..., Any], log: bool = False) -> sp.Expr:
        return computed(name, f, self.setting.symbols, 15 * self.size, len(self.factors), log)

    def _mass(self) -> sp.Expr:
        inside = [np.array([_inside(v)]) for v in self.setting.cut]
        if len(self.solution(*inside).pivots) < len(self.order):
            return sp.oo
        if self.setting.cut or not self.setting.inexact:
            return self._node("m", self._log_mass, log=True)
        return exp(exact(float(self._log_mass())))

    def _moments(self, forms: list[Linear], *arrays: np.ndarray) -> tuple[list[Any], list[list[Any]]]:
        solution = self.solution(*arrays)
        parts = [solution.expanded({v: float(c) for v, c in form}, unchanged) for form in forms]
        return [solution.mean(p) for p in parts], [[solution.covariance(a, b) for b in parts] for a in parts]

    def _mean(self, form: Linear, *arrays: np.ndarray) -> Any:
        solution = self.solution(*arrays)
        return solution.mean(solution.expanded({v: float(c) for v, c in form}, unchanged))

    def _cholesky(self, forms: list[Linear], *arrays: np.ndarray) -> list[list[Any]]:
        cov, lower = self._moments(forms, *arrays)[1], list[list[Any]]()
        for i, row in enumerate(cov):
            lower.append([])
            for j in range(i + 1):
                rest = row[j] - sum(a * b for a, b in zip(lower[i][:j], lower[j], strict=False))
                lower[i].append(rest / lower[j][j] if j < i else np.sqrt(np.maximum(rest, 1e-32 * row[j])))
        return lower

    def _law(self, forms: list[Linear], parameter: Parameters) -> Form:
        if not self.setting.cut:
            means, cov = self._moments(forms)
            found = _member([exact(float(m)) for m in means], [[exact(float(c)) for c in row] for row in cov])
            return found.marked(inexact=True)
        means = [parameter(self._node("mean", partial(self._mean, form))) for form in forms]
        lower = Recent(partial(self._cholesky, forms), _MOST_REMEMBERED // 100)

        def entry(i: int, j: int) -> sp.Expr:
            return parameter(self._node("sd", partial(_entry, lower, i, j), log=i == j), i == j)

        if len(forms) == 1:
            return Member(Law(Normal, {"mean": means[0], "sd": entry(0, 0)}))
        zs = tuple(Continuous("z") for _ in forms)
        point = tuple(m + sp.Add(*(entry(i, j) * zs[j] for j in range(i + 1))) for i, m in enumerate(means))
        weight = times(*(Normal.formula(z, sp.S.Zero, sp.S.One) for z in zs))
        return Pieces([Piece(zs, (), weight, point)], len(forms), normalised=True)


def _entry(lower: Recent, i: int, j: int, *arrays: np.ndarray) -> Any:
    return np.log(lower(*arrays)[i][j]) if i == j else lower(*arrays)[i][j]


def _inside(v: Var) -> float:
    """A value in the variable's support at which no coefficient is likely to vanish by accident."""
    low, high = (as_float(end) for end in v.support[1:3])
    if math.isinf(low) or math.isinf(high):
        return 1.0 if low == -high else low + 1 if math.isinf(high) else high - 1
    return high if v.is_discrete else low + 0.618 * (high - low)


def _rows(group: Sequence[Factor], places: Sequence[int], arrays: Sequence[np.ndarray]) -> list[Row]:
    """A row for each factor, from arrays of the coefficients, the constants and the variances."""
    columns = []
    for array in arrays:
        entries = array.ravel().tolist() if array.size == len(array) else list(array)
        columns.append(entries * len(group) if len(entries) == 1 else entries)
    rows = []
    for f, (*slopes, constant, variance) in zip(group, zip(*columns, strict=True), strict=True):
        terms: dict[Var, Any] = {}
        for k, c in zip(places, slopes, strict=True):
            terms[f.args[k]] = terms[f.args[k]] + c if f.args[k] in terms else c
        rows.append(Row({v: c for v, c in terms.items() if type(c) is not float or c}, constant, variance))
    return rows
