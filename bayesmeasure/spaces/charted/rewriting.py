"""The factorisation lemma by algebra: X is σ(Y)-measurable if X can be rewritten as g(Y).

Each equation Yᵢ = yᵢ is solved for some part of Yᵢ, by steps that hold at every outcome, and the
solution is put into X. If no coordinate is left, what remains is g. Failure proves nothing.
"""

from collections import Counter
from collections.abc import Callable, Sequence, Set

import sympy as sp

from bayesmeasure.symbolic import substitute

_INVERSES: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.exp: sp.log,
    sp.log: sp.exp,
    sp.atan: sp.tan,
    sp.tanh: sp.atanh,
    sp.sinh: sp.asinh,
    sp.erf: sp.erfinv,
}
_MOST_EXPANDED = 200


def is_indicator(formula: sp.Basic) -> bool:
    """Whether the formula is 1 on a condition and 0 elsewhere."""
    return isinstance(formula, sp.Piecewise) and [branch.expr for branch in formula.args] == [1, 0]


class Rewriter:
    """Writes formulas in the coordinates as formulas in the values of some generators.

    Attributes
    ----------
    symbols : list of Dummy
        The value of each generator.
    basis : list of Expr
        Simpler generators of the same σ-algebra: X₁, X₂ for X₁, X₁ + X₂.
    """

    def __init__(self, coordinates: Set[sp.Symbol], never_zero: Callable[[sp.Expr], bool]) -> None:
        self.coordinates, self.never_zero = coordinates, never_zero
        self.meanings: dict[sp.Symbol, sp.Expr] = {}
        self.basis: list[sp.Expr] = []
        self._solved: dict[sp.Basic, sp.Basic] = {}  # coordinates, in terms of what is not solved for
        self._rules: list[tuple[sp.Basic, sp.Basic]] = []  # larger parts, in the order they were found

    @property
    def symbols(self) -> list[sp.Symbol]:
        return list(self.meanings)

    def extended(self, generators: Sequence[sp.Expr]) -> "Rewriter":
        """A rewriter that knows some more generators."""
        more = Rewriter(self.coordinates, self.never_zero)
        more.meanings, more.basis = dict(self.meanings), list(self.basis)
        more._solved, more._rules = dict(self._solved), list(self._rules)
        for generator in generators:
            more._learn(generator)
        return more

    def is_known(self, formula: sp.Basic) -> bool:
        return formula.free_symbols.isdisjoint(self.coordinates)

    def _rewritten(self, formula: sp.Basic) -> sp.Basic:
        formula = substitute(formula, self._solved)
        for old, new in self._rules:
            if not self.is_known(formula):
                formula = (
                    formula.subs(old, new) if old.is_Pow or old.is_Mul else substitute(formula, {old: new})
                )
        return formula

    def _learn(self, generator: sp.Expr) -> None:
        self.meanings[symbol := sp.Dummy("y", real=True)] = generator
        formula = self._rewritten(generator)
        if self.is_known(formula):
            return
        core, value = self._peeled(formula, symbol)
        self.basis.append(core if self.meanings.keys().isdisjoint(core.free_symbols) else generator)
        if core.is_Add:
            core, value = self._one_term(core, value)
        if core.is_Symbol and not value.has(core):

            def solved(e: sp.Basic) -> sp.Basic:
                return substitute(e, {core: value}) if core in e.free_symbols else e

            self._solved = {x: solved(e) for x, e in self._solved.items()} | {core: value}
            self._rules = [(solved(old), solved(new)) for old, new in self._rules]
            return
        self._rules.append((core, value))
        if is_indicator(core):
            condition = core.args[0].cond
            self._rules += [(condition, sp.Eq(value, 1)), (~condition, sp.Eq(value, 0))]
        elif isinstance(core, sp.Abs):
            self._rules.append((core.args[0] ** 2, value**2))
        elif core.is_Pow and core.exp.is_even:
            self._rules.append((sp.Abs(core.base), value ** (1 / core.exp)))

    def _one_term(self, total: sp.Expr, value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """total = value, solved for one term of the sum. Best is a coordinate that occurs in no other."""
        occurrences = Counter(x for term in total.args for x in term.free_symbols)
        terms = [
            term.as_independent(*(term.free_symbols & self.coordinates), as_Add=False) for term in total.args
        ]
        terms = [(c, part) for c, part in terms if c.is_number]
        if not terms:
            return total, value
        c, part = ([(c, x) for c, x in terms if occurrences[x] == 1] or terms)[-1]
        return part, (value - (total - c * part)) / c

    def _peeled(self, formula: sp.Expr, value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """formula = value, with the injective outer steps of the formula undone."""
        while True:
            if formula.is_Add or formula.is_Mul:
                known = formula.func(*(arg for arg in formula.args if self.is_known(arg)))
                rest = formula.func(*(arg for arg in formula.args if not self.is_known(arg)))
                if rest == formula or (
                    formula.is_Mul and not self.never_zero(substitute(known, self.meanings))
                ):
                    return formula, value
                formula, value = rest, value - known if formula.is_Add else value / known
            elif type(formula) in _INVERSES:
                formula, value = formula.args[0], _INVERSES[type(formula)](value)
            elif formula.is_Pow and formula.exp.is_Rational and formula.exp.p == 1:
                formula, value = formula.base, value**formula.exp.q
            elif formula.is_Pow and formula.exp.is_Integer and formula.exp.is_odd and formula.exp > 0:
                formula, value = formula.base, sp.sign(value) * sp.Abs(value) ** (1 / formula.exp)
            elif formula.is_Pow and formula.base.is_number and formula.base.is_positive and formula.base != 1:
                formula, value = formula.exp, sp.log(value) / sp.log(formula.base)
            else:
                return formula, value

    def express(self, formula: sp.Expr) -> sp.Expr | None:
        """The formula in the `symbols` alone, or None if no way was found."""
        whole = {Y: y for y, Y in self.meanings.items() if not Y.is_Atom}
        if self.is_known(direct := substitute(formula, whole)):
            return direct
        for start in dict.fromkeys((direct, formula)):
            if self.is_known(rewritten := self._rewritten(start)):
                return rewritten
            if sp.count_ops(rewritten) < _MOST_EXPANDED and rewritten.free_symbols & set(self.symbols):
                for form in (sp.expand, sp.factor_terms):
                    if self.is_known(other := self._rewritten(form(rewritten))):
                        return other
        return None
