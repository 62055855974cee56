"""The factorisation lemma by algebra: X is σ(Y)-measurable if X can be rewritten as g(Y).

Each equation Yᵢ = yᵢ is solved for some part of Yᵢ, by steps that hold at every outcome, and the
solution is put into X. If no coordinate is left, what remains is g. Failure proves nothing.
"""

from collections.abc import Callable, Sequence, Set

import sympy as sp

from bayesmeasure.calculus.numbers import substitute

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

    def __init__(
        self,
        generators: Sequence[sp.Expr],
        coordinates: Set[sp.Symbol],
        never_zero: Callable[[sp.Expr], bool],
    ) -> None:
        self.coordinates, self.never_zero = coordinates, never_zero
        self.symbols = [sp.Dummy("y", real=True) for _ in generators]
        self.meanings = dict(zip(self.symbols, generators, strict=True))
        self.basis: list[sp.Expr] = []
        self._solved: dict[sp.Basic, sp.Basic] = {}  # coordinates, in terms of what is not solved for
        self._rules: list[tuple[sp.Basic, sp.Basic]] = []  # larger parts, in the order they were found
        self._whole = {Y: y for y, Y in self.meanings.items() if not Y.is_Atom}
        for symbol, generator in self.meanings.items():
            self._learn(generator, symbol)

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

    def _learn(self, generator: sp.Expr, symbol: sp.Symbol) -> None:
        formula = self._rewritten(generator)
        if self.is_known(formula):
            return
        core, value = self._peeled(formula, symbol)
        self.basis.append(core if core.free_symbols.isdisjoint(self.symbols) else generator)
        if core.is_Add:  # any one term is the value less the others; best is a coordinate that occurs once
            terms = [term.as_independent(*self.coordinates, as_Add=False) for term in core.args]
            terms = [(c, part) for c, part in terms if c.is_number]
            lone = [(c, x) for c, x in terms if x.is_Symbol and not (core - c * x).has(x)]
            for c, part in (lone or terms)[-1:]:
                core, value = part, (value - (core - c * part)) / c
        if core.is_Symbol and not value.has(core):
            self._solved = {x: substitute(e, {core: value}) for x, e in self._solved.items()} | {core: value}
            self._rules = [
                (substitute(a, {core: value}), substitute(b, {core: value})) for a, b in self._rules
            ]
            return
        self._rules.append((core, value))
        if is_indicator(core):
            condition = core.args[0].cond
            self._rules += [(condition, sp.Eq(value, 1)), (~condition, sp.Eq(value, 0))]
        elif isinstance(core, sp.Abs):
            self._rules.append((core.args[0] ** 2, value**2))
        elif core.is_Pow and core.exp.is_even:
            self._rules.append((sp.Abs(core.base), value ** (1 / core.exp)))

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
        if self.is_known(direct := substitute(formula, self._whole)):
            return direct
        for start in dict.fromkeys((direct, formula)):
            if self.is_known(rewritten := self._rewritten(start)):
                return rewritten
            if sp.count_ops(rewritten) < _MOST_EXPANDED and rewritten.free_symbols & set(self.symbols):
                for form in (sp.expand, sp.factor_terms):
                    if self.is_known(other := self._rewritten(form(rewritten))):
                        return other
        return None
