"""A definition is an equation, and rewriting is elimination: x̄ = Σxᵢ/n says that Σxᵢ = n·x̄.

Sums are split by linearity into basic sums, such as Σxᵢ and Σxᵢ², which are the unknowns to eliminate.
A definition that holds none, such as κₙ = κ + n, is used wherever it shortens the formula.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import size, tidy
from bayesmeasure.core import MeasureError, check
from bayesmeasure.display.rewriting.grouping import SLACK, grouped, is_arithmetic, remainder
from bayesmeasure.regions import Conjunction, facts_of, nonnegative, positive
from bayesmeasure.symbolic import Largest, Numerical

_OVER_DATA = (sp.Sum, sp.Product, Largest)
#: The index of every basic sum, so that equal sums are equal expressions.
_INDEX = sp.Dummy("i", integer=True, nonnegative=True)
#: Polynomial division is tried on formulas up to this size, beyond which nobody reads the result.
_LARGEST = 400
#: A sum of at most this many terms is written out, since that is how results hold a few data.
_MOST_TERMS = 24


class _Equation(NamedTuple):
    """`symbol` ** `degree` = `value`."""

    symbol: sp.Symbol
    degree: sp.Expr
    value: sp.Expr

    @property
    def gap(self) -> sp.Expr:
        return self.symbol**self.degree - self.value


class Definitions:
    """The user's definitions, solved as far as they can be."""

    def __init__(self, definitions: Mapping[Any, Any]) -> None:
        #: Each basic sum, product or maximum has a symbol, so that algebra does not look inside it.
        self.basic: dict[sp.Expr, sp.Symbol] = {}
        self.solved: dict[sp.Symbol, sp.Expr] = {}
        self.equations: list[_Equation] = []
        self.stated = _checked(definitions)
        #: For each scalar, a symbol that knows what its definition does, such as being positive.
        self.informed: dict[sp.Symbol, sp.Symbol] = {}
        for symbol, definition in self.stated.items():
            if not (symbol.is_Matrix or definition.has(sp.MatrixSymbol)):
                definition = definition.xreplace(self.informed)
                self.informed[symbol] = _informed(symbol, definition)
                self._enter(self.informed[symbol], definition)

    @property
    def new(self) -> set[sp.Symbol]:
        return set(self.informed.values())

    def signs(self, used: set[sp.Symbol]) -> Conjunction:
        """What the definitions say of the signs of the symbols in use, where the symbols do not say so."""
        scalars = [(s, d) for s, d in self.stated.items() if s in used and s in self.informed]
        return tuple(
            (positive if facts_of().is_positive(definition) else nonnegative)(symbol)
            for symbol, definition in scalars
            if not symbol.is_nonnegative and facts_of().is_nonnegative(definition)
        )

    def _enter(self, symbol: sp.Symbol, definition: sp.Expr) -> None:
        value = self._split(definition).xreplace(self.solved)
        roots = [
            factor.exp for factor in sp.Mul.make_args(value) if factor.is_Pow and not factor.exp.is_integer
        ]
        degree = sp.S.One
        if roots and all(root.is_Rational for root in roots):
            degree = sp.lcm([root.q for root in roots])
        elif len(roots) == 1 and value.is_Pow and (1 / roots[0]).is_integer:  # as in a geometric mean
            degree = 1 / roots[0]
        equation = _Equation(symbol, degree, value**degree)
        unknowns = [u for u in reversed(self.basic.values()) if value.has(u)]
        if not unknowns and len(value.free_symbols) == 1:  # a new name for one parameter
            unknowns = [u for u in value.free_symbols if u not in self.new and u.is_Symbol]
        for unknown in unknowns:
            if (solution := _solution(equation, unknown, value)) is not None:
                self.solved = {u: known.xreplace({unknown: solution}) for u, known in self.solved.items()}
                self.solved[unknown] = solution
                return
        self.equations.append(equation)

    def _split(self, expr: sp.Basic) -> sp.Basic:
        """The formula with symbols for basic sums."""
        if not expr.has(*_OVER_DATA):
            return expr
        if not isinstance(expr, _OVER_DATA):
            return expr.func(*map(self._split, expr.args))
        if len(expr.args) != 2:
            return self._symbol_of(expr)
        term, (i, first, last) = expr.args
        if any(i in inner.free_symbols for inner in term.atoms(*_OVER_DATA)):
            return self._symbol_of(expr)
        term, limits = self._split(term).xreplace({i: _INDEX + first}), (_INDEX, 0, last - first)
        if isinstance(expr, sp.Sum) and (last - first).is_Integer and last - first < _MOST_TERMS:
            return sp.Add(*(term.xreplace({_INDEX: sp.Integer(k)}) for k in range(last - first + 1)))
        if not isinstance(expr, sp.Sum) or last.is_infinite or first.is_infinite:
            kind = sp.Product if isinstance(expr, sp.Product) else type(expr)
            return self._symbol_of(kind(term, sp.Tuple(*limits)))
        parts = (part.as_independent(_INDEX, as_Add=False) for part in sp.Add.make_args(sp.expand(term)))
        return sp.Add(
            *(c * (last - first + 1 if f == 1 else self._symbol_of(sp.Sum(f, limits))) for c, f in parts)
        )

    def _symbol_of(self, basic: sp.Expr) -> sp.Symbol:
        return self.basic.setdefault(basic, sp.Dummy(real=True))

    def _joined(self, expr: sp.Basic) -> sp.Basic:
        """The formula with the basic sums in place of their symbols."""
        for basic, symbol in reversed(self.basic.items()):
            expr = expr.xreplace({symbol: basic})
        return expr

    def _known(self) -> dict[sp.Symbol, sp.Expr]:
        """The solved unknowns, and those that follow by Σ log xᵢ = log ∏xᵢ."""
        known = dict(self.solved)
        for basic, total in self.basic.items():
            if isinstance(basic, sp.Sum) and isinstance(basic.function, sp.log):
                product = self.basic.get(sp.Product(basic.function.args[0], *basic.limits))
                if product in known:
                    known.setdefault(total, sp.log(known[product]))
                elif product is not None and total in known:
                    known[product] = sp.exp(known[total])
        return known

    def rewritten(self, expr: sp.Basic) -> sp.Basic:
        """The formula in the new symbols."""
        new = expr
        if expr.has(sp.MatrixSymbol):  # products of matrices do not commute, so there is no algebra to do
            for symbol, definition in self.stated.items():
                new = new.subs(definition, symbol)
            return new
        new = expr.xreplace(self.informed)
        if (eliminated := self._eliminated(new)) != new:
            new = _regrouped(eliminated)
        new = self._shortened(new) if self.equations else new
        return new.xreplace({informed: symbol for symbol, informed in self.informed.items()})

    def _eliminated(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, _OVER_DATA):
            split = self._split(expr)
            if (new := split.xreplace(self._known())) != split:
                return self._joined(new)
            return expr.func(self._eliminated(expr.args[0]), *expr.args[1:])
        if not expr.args or isinstance(expr, Numerical | sp.Indexed):
            return self._joined(self.solved.get(expr, expr))
        args = [self._eliminated(arg) for arg in expr.args]
        return expr if args == list(expr.args) else expr.func(*args)

    def _shortened(self, expr: sp.Basic) -> sp.Basic:
        """The formula with each part in the shortest form that the unsolved equations allow."""
        if not expr.args or isinstance(expr, Numerical | sp.Indexed):
            return expr
        if isinstance(expr, sp.Sum) and not (terms := self._joined(self._split(expr))).has(sp.Sum):
            short = self._shortened(terms)  # a sum of a few terms, which definitions hold written out
            return short if short.free_symbols & self.new else expr
        if isinstance(expr, _OVER_DATA):
            return expr.func(self._shortened(expr.args[0]), *expr.args[1:])
        check(10 * len(expr.args))
        by_parts = expr.func(*map(self._shortened, expr.args))
        if not isinstance(expr, sp.Expr):
            return by_parts
        forms = [by_parts, *self._reduced(expr), *(self._reduced(by_parts) if by_parts != expr else ())]
        return min(forms, key=lambda form: (size(form), len(form.free_symbols - self.new)))

    def _reduced(self, expr: sp.Expr) -> Iterator[sp.Expr]:
        """Other forms of a formula: with a definition put in as it stands, or divided out."""
        equations = [e._replace(value=self._joined(e.value)) for e in self.equations]
        related = [e for e in equations if e.value.free_symbols & expr.free_symbols]
        for symbol, degree, value in related:
            yield expr.subs(value ** (1 / degree), symbol)
            yield expr.subs(value, symbol**degree)
            for factor in value.args if value.is_Mul and degree == 1 else ():
                if factor.is_Symbol and factor not in self.new and (others := value / factor).is_nonzero:
                    yield expr.xreplace({factor: symbol / others})  # √a·√b is √(ab)
        if not is_arithmetic(expr) or size(expr) > _LARGEST or not related:
            return
        for equation in related:
            if equation.value.free_symbols - self.new <= expr.free_symbols:
                yield from remainder(expr, [equation.gap], self.new)
        if len(related) > 1:
            yield from remainder(expr, [equation.gap for equation in related], self.new)


def _checked(definitions: Mapping[Any, Any]) -> dict[Any, sp.Expr]:
    stated: dict[Any, sp.Expr] = {}
    for k, (symbol, definition) in enumerate(definitions.items()):
        if not isinstance(symbol, sp.Symbol | sp.MatrixSymbol):
            raise TypeError(
                f"Each key must be a new symbol, and its value the definition. {symbol!r} is no symbol."
            )
        if not isinstance(definition, sp.Expr):
            raise TypeError(f"The definition of {symbol} must be a SymPy formula, not {definition!r}.")
        if definition.free_symbols & set(list(definitions)[k:]):
            raise MeasureError(
                f"The definition of {symbol} may use earlier symbols only, and not {symbol} itself."
            )
        stated[symbol] = definition
    return stated


def _informed(symbol: sp.Symbol, definition: sp.Expr) -> sp.Symbol:
    if not symbol.is_positive and definition.is_positive:
        return sp.Dummy(symbol.name, positive=True)
    is_real = not definition.has(sp.I) and all(s.is_real for s in definition.free_symbols)
    return sp.Dummy(symbol.name, real=True) if is_real and symbol.is_real is None else symbol


def _solution(equation: _Equation, unknown: sp.Symbol, definition: sp.Expr) -> sp.Expr | None:
    """The unknown in terms of the new symbol, if the definition fixes it."""
    line = sp.numer(sp.together(equation.gap)).as_poly(unknown)
    if line is not None and line.degree() == 1:
        return sp.cancel(-line.nth(0) / line.nth(1))
    if sp.count_ops(definition) > 8:
        return None
    stand_in = sp.Dummy(**{"positive" if definition.is_positive else "real": True})
    try:
        found = sp.solve(definition - stand_in, unknown)
    except NotImplementedError:
        return None
    inverses = (g for g in found if sp.simplify(g.xreplace({stand_in: definition}) - unknown) == 0)
    return next((g.xreplace({stand_in: equation.symbol}) for g in inverses), None)


def _regrouped(expr: sp.Basic) -> sp.Basic:
    """The formula with each rational part multiplied out and gathered again, so that what can cancels."""
    if not expr.args or isinstance(expr, (*_OVER_DATA, Numerical, sp.Indexed)):
        return expr
    expr = expr.func(*map(_regrouped, expr.args))
    if isinstance(expr, sp.log) and expr.args[0].is_Pow:
        return sp.expand_log(expr)
    if not is_arithmetic(expr) or size(expr) > _LARGEST:
        return expr
    parts = grouped(expr)
    shortest = expr if expr.has(sp.I, sp.Float) else min(expr, tidy(parts, facts_of()), key=size)
    return parts if size(parts) <= size(shortest) + SLACK * parts.is_Add else shortest
