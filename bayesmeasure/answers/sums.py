"""Σᵢ (a·f(xᵢ) + g(xᵢ)) = a·Σᵢ f(xᵢ) + Σᵢ g(xᵢ), whatever the index is called and wherever it starts.

A claim about sums over symbolic data is proved if it holds with each of the plainest sums as an
unknown of its own. It is refuted by writing the sums out for some number of terms.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import sympy as sp

from bayesmeasure.answers.probing import TOLERANCE, failing_for, values_in
from bayesmeasure.core import UndecidedError, Verdict
from bayesmeasure.regions import Conjunction, defined, facts_of, narrowed
from bayesmeasure.symbolic import Indicator, Largest, Product, Variable, substitute

Substitution = dict[Any, sp.Expr]
_WHOLE = {sp.Sum: sp.Add, sp.Product: sp.Mul, Product: sp.Mul, Largest: sp.Max}
#: With few terms each datum is an unknown. With more the data take `_DISTINCT` values in turn.
_FEW, _MORE, _DISTINCT = (1, 2, 3, 4), (7, 12, 41), 3
_MOST_UNKNOWNS = 60
#: The most terms that are written out for one number of data, those of inner sums included.
_MOST_TERMS = 5000
#: Where a number of terms meets a constant in one of these, a formula may change its form.
_THRESHOLDS = (sp.Min, sp.Max, sp.Rel, sp.floor, sp.ceiling, sp.Mod, sp.Abs, sp.Heaviside, sp.KroneckerDelta)


def over_data(exprs: Iterable[sp.Basic]) -> list[sp.Expr]:
    """The outermost sums, products and maxima over an index, and data such as x[n − 1] outside them."""
    found: list[sp.Expr] = []
    for expr in exprs:
        walk = sp.preorder_traversal(expr) if expr.has(sp.Indexed, *_WHOLE) else None
        for node in walk or ():
            if type(node) in _WHOLE or (isinstance(node, sp.Indexed) and _is_moving(node)):
                found.append(node)
                walk.skip()  # type: ignore[union-attr]
    return list(dict.fromkeys(found))


def _is_moving(datum: sp.Indexed) -> bool:
    """Whether the index holds a symbol of the user's."""
    return any(not s.is_Dummy for s in sp.Tuple(*datum.indices).free_symbols)


def _parts(node: sp.Expr) -> tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]:
    """The term, the index and the two ends. Of several indices it is the outermost."""
    term, *inner, (i, first, last) = node.args
    return node.func(term, *inner) if inner else term, i, first, last


@cache
def _index(height: int) -> sp.Symbol:
    return sp.Dummy("k", integer=True, nonnegative=True)


class _Unknowns:
    """Formulas in terms of the plainest sums, each of which has one unknown."""

    def __init__(self) -> None:
        self.known: dict[sp.Expr, sp.Symbol] = {}

    def __call__(self, expr: sp.Expr, outer: frozenset[sp.Symbol] = frozenset()) -> sp.Expr:
        return substitute(expr, {node: self._of(node, outer) for node in over_data([expr])})

    def _of(self, node: sp.Expr, outer: frozenset[sp.Symbol]) -> sp.Expr:
        if isinstance(node, sp.Indexed):
            return self._unknown(node, outer)
        term, i, first, last = _parts(node)
        term = self(term, outer | {i})
        k = _index(len(term.atoms(*_WHOLE)))
        limits = sp.Tuple(k, 0, sp.expand(last - first))
        if first.is_infinite or last.is_infinite:  # a series need not converge term by term
            return self._unknown(node, outer)
        term = term.xreplace({i: k + first})
        if isinstance(node, Largest):
            return self._unknown(Largest(term, limits), outer)
        return (self._sum if isinstance(node, sp.Sum) else self._product)(term, limits, outer)

    def _sum(self, term: sp.Expr, limits: sp.Tuple, outer: frozenset[sp.Symbol]) -> sp.Expr:
        k, total = limits[0], sp.S.Zero
        for part in sp.Add.make_args(sp.expand(term)):
            constant, moving = part.as_independent(k, as_Add=False)
            plain = sp.Sum(moving, limits)
            is_power = moving == 1 or (moving.free_symbols == {k} and moving.is_polynomial(k))
            total += constant * (plain.doit() if is_power else self._unknown(plain, outer))
        return total

    def _product(self, term: sp.Expr, limits: sp.Tuple, outer: frozenset[sp.Symbol]) -> sp.Expr:
        k, total = limits[0], sp.S.One
        for factor in sp.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if not base.has(k) and (base.is_positive or not exponent.has(k)):
                total *= base ** self._sum(exponent, limits, outer)
            elif exponent.is_Integer:
                total *= self._unknown(sp.Product(base, limits), outer) ** exponent
            else:
                total *= self._unknown(sp.Product(factor, limits), outer)
        return total

    def _unknown(self, node: sp.Expr, outer: frozenset[sp.Symbol]) -> sp.Expr:
        if not node.free_symbols.isdisjoint(outer) or node.has(Variable):  # it is no one number
            return node
        signs = {name: True for name in ("positive", "nonnegative") if getattr(node, f"is_{name}")}
        return self.known.setdefault(node, sp.Dummy("sum", real=True, **signs))


def _written_out(nodes: Sequence[sp.Expr], counts: Substitution) -> Substitution:
    """Each node term by term, for these numbers of terms."""
    written = 0

    @cache
    def value(node: sp.Expr) -> sp.Expr:
        nonlocal written
        if isinstance(node, sp.Indexed):
            return node
        term, i, first, last = _parts(node)
        if not (first.is_Integer and last.is_Integer):
            raise UndecidedError(f"{node} cannot be written out term by term.")
        if (written := written + abs(last - first)) > _MOST_TERMS:
            raise UndecidedError(f"Sums over symbolic data are written out for up to {_MOST_TERMS:,} terms.")
        if last < first - 1:  # with its ends the wrong way round, SymPy inverts a sum or product
            turned = value(node.func(term, sp.Tuple(i, last + 1, first - 1)))
            return -turned if isinstance(node, sp.Sum) else 1 / turned
        return _WHOLE[type(node)](*(entry(term, {i: sp.Integer(k)}) for k in range(first, last + 1)))

    def entry(expr: sp.Expr, values: Substitution) -> sp.Expr:
        inner = {node: value(_at(node, values)) for node in over_data([expr])}
        cases = substitute(expr, values | inner)
        return cases.replace(Indicator, lambda condition: sp.Piecewise((1, condition), (0, True)))

    return {node: entry(node, counts) for node in nodes}


def written_out(expr: sp.Basic, counts: Substitution) -> Any:
    """The formula for these numbers of data, with its sums term by term."""
    return substitute(expr, counts | _written_out(over_data([expr]), counts))


def _at(node: sp.Expr, values: Substitution) -> sp.Expr:
    """The node after a substitution that leaves its own index alone."""
    if isinstance(node, sp.Indexed):
        return node.xreplace(values)
    term, i, first, last = _parts(node)
    free = {symbol: value for symbol, value in values.items() if symbol != i}
    inner = {part: _at(part, free) for part in over_data([term])}
    return node.func(term.xreplace(free | inner), sp.Tuple(i, first.xreplace(values), last.xreplace(values)))


def _counts(nodes: Sequence[sp.Expr]) -> tuple[list[sp.Symbol], list[sp.Basic]]:
    """The symbols that say how many terms there are, and the ends and indices in which they stand."""
    everything = sp.Tuple(*nodes)
    ends = [end for node in everything.atoms(*_WHOLE) for limits in node.args[1:] for end in limits[1:]]
    ends += [index for datum in everything.atoms(sp.Indexed) for index in datum.indices]
    return sorted(sp.Tuple(*ends).free_symbols & everything.free_symbols, key=str), ends


def _sizes(exprs: sp.Tuple, nodes: Sequence[sp.Expr], hint: Substitution) -> Iterator[Substitution]:
    """Numbers of terms: few, more, and those around each threshold that the formulas name."""
    counts, ends = _counts(nodes)
    places = ends + [node for node in exprs.atoms(*_THRESHOLDS) if node.has(*counts)]
    named = {max(abs(c.p), c.q) for place in places for c in place.atoms(sp.Rational)}
    larger = sorted({*_MORE, *(c + step for c in named for step in (0, 1, 2))} - {0, *_FEW})
    choices = [*product(_FEW, repeat=len(counts)), tuple(hint.get(count, 1) for count in counts)]
    choices += [tuple(range(size, size + len(counts))) for size in larger]
    for numbers in dict.fromkeys(tuple(map(sp.S, choice)) for choice in choices):
        values = dict(zip(counts, numbers, strict=True))
        if all(v.is_Integer and v >= 0 and sp.check_assumptions(v, s) for s, v in values.items()):
            yield values


def _repeating(written: Substitution, exprs: sp.Tuple) -> Substitution:
    """Data that take a few values in turn, apart from those that the formulas name."""
    data = sp.Tuple(*written.values()).atoms(sp.Indexed) - exprs.atoms(sp.Indexed)
    numbered = (datum for datum in data if all(index.is_Integer for index in datum.indices))
    return {datum: datum.base[tuple(index % _DISTINCT for index in datum.indices)] for datum in numbered}


def for_all_data(
    question: Callable[[Substitution], Verdict], exprs: Sequence[sp.Basic], conditions: Conjunction
) -> Verdict:
    """The verdict on a claim about formulas with sums over symbolic data, where the conditions hold.

    `question` gives the verdict after a substitution that removes the sums.
    """
    everything = sp.Tuple(*exprs, *(c.expr for c in conditions))
    nodes, unknowns, hint = over_data(everything), _Unknowns(), {}
    with suppress(UndecidedError):
        if (verdict := question({node: unknowns(node) for node in nodes})).status == "proved":
            return verdict
        hint = values_in(verdict)
    tried, doubts = [], []
    for counts in _sizes(everything, nodes, hint):
        try:
            written = _written_out(nodes, counts)
            many = max(counts.values(), default=0) > _FEW[-1]
            many = many or len(sp.Tuple(*written.values()).atoms(sp.Indexed)) > _MOST_UNKNOWNS
            alike = _repeating(written, everything) if many else {}
            values = counts | {node: substitute(value, alike) for node, value in written.items()}
            undefined = any(substitute(e, values).has(sp.zoo, sp.I) for e in exprs if not e.has(sp.Piecewise))
            if undefined or narrowed(defined(conditions, values), facts_of()) is None:
                continue
            verdict = question(values)
        except UndecidedError as error:
            verdict = Verdict("undecided", str(error))
        if not (counts or alike):
            return verdict
        when = ", ".join(f"{symbol} = {count}" for symbol, count in counts.items()) or "data that repeat"
        if verdict.status == "refuted":
            # A datum that the claim no longer mentions may be anything.
            data = sp.Tuple(*written.values()).atoms(sp.Indexed)
            found = dict.fromkeys(sorted(data, key=sp.default_sort_key), sp.S.One) | values_in(verdict)
            found = counts | found | {datum: found.get(first, sp.S.One) for datum, first in alike.items()}
            return failing_for(replace(verdict, reason=f"With {when}: {verdict.reason}"), found)
        if verdict.status == "undecided":
            doubts.append(f"With {when}: {verdict.reason}")
        tried.append(max(counts.values(), default=len(alike)))
    if doubts or not tried:
        return Verdict("undecided", doubts[0] if doubts else "No number of terms tried is admissible.")
    sizes = ", ".join(map(str, sorted(set(tried))))
    return Verdict("checked", f"It holds with the sums written out for {sizes} data.", tolerance=TOLERANCE)
