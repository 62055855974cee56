"""Formulas and sets as a textbook writes them: θ, [0, ∞), k ∈ ℤ and 1{x > 0}, in plain text and in LaTeX."""

from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter, tex_greek_dictionary
from sympy.printing.pretty.pretty_symbology import greek_unicode
from sympy.printing.str import StrPrinter

from bayesmeasure.calculus.nodes import column
from bayesmeasure.text import latex_symbols

#: λ is a keyword of Python, so it goes by other names.
_GREEK = greek_unicode | {"lam": "λ", "lambda_": "λ", "lambda": "λ"}
_COLUMNS = {column(j): f"{letter}_i" for j, letter in enumerate("xyzw")}
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}


def _name_of(symbol: sp.Symbol) -> str:
    name = _COLUMNS.get(symbol, symbol.name)
    stem, mark, index = name.partition("_")
    return str(_GREEK.get(name) or _GREEK.get(stem, stem) + mark + index)


def _whole_number(relation: sp.Rel) -> sp.Expr | None:
    """The e of a relation between e and ⌊e⌋, which is how a formula says e ∈ ℤ."""
    whole = relation.rel_op in ("==", "!=") and relation.rhs.has(sp.floor)
    return relation.lhs if whole and relation.rhs == sp.floor(relation.lhs) else None


def _is_indicator(cases: sp.Piecewise) -> bool:
    return [case.expr for case in cases.args] == [1, 0] and cases.args[-1].cond is sp.true


class TextPrinter(StrPrinter):
    """SymPy's plain text, with Greek letters and the notation of sets."""

    def _print(self, expr: Any, **options: Any) -> str:
        return _name_of(expr) if isinstance(expr, sp.Symbol) else str(super()._print(expr, **options))

    def _listed(self, entries: Any, between: str = ", ") -> str:
        return between.join(self._print(entry) for entry in entries)

    def _operands(self, whole: sp.Basic, between: str) -> str:
        loose = sp.Union | sp.Intersection | sp.Complement | sp.Or | sp.And
        return between.join(
            f"({self._print(a)})" if isinstance(a, loose) else self._print(a) for a in whole.args
        )

    def _print_Interval(self, interval: sp.Interval) -> str:
        ends = self._listed({sp.oo: "∞", -sp.oo: "-∞"}.get(end, end) for end in interval.args[:2])
        whole = interval.args[:2] == (-sp.oo, sp.oo)
        return "ℝ" if whole else "(["[not interval.left_open] + ends + ")]"[not interval.right_open]

    _print_Reals = _print_Interval

    def _print_Integers(self, _: sp.Set) -> str:
        return "ℤ"

    def _print_Naturals(self, naturals: sp.Set) -> str:
        return self._print_Range(sp.Range(naturals.inf, sp.oo))

    _print_Naturals0 = _print_Naturals

    def _print_EmptySet(self, _: sp.Set) -> str:
        return "∅"

    def _print_Range(self, members: sp.Range) -> str:
        start, stop, step = members.args
        if not members.free_symbols and members.size <= 4:
            return f"{{{self._listed(members)}}}"
        first = [] if start.is_infinite else [start, start + step]
        last = [] if stop.is_infinite else [stop - step]
        return f"{{{self._listed([*first, '…', *last])}}}"

    def _print_Union(self, union: sp.Union) -> str:
        return self._operands(union, " ∪ ")

    def _print_Intersection(self, common: sp.Intersection) -> str:
        return self._operands(common, " ∩ ")

    def _print_Complement(self, rest: sp.Complement) -> str:
        return self._operands(rest, " \\ ")

    def _print_ProductSet(self, box: sp.ProductSet) -> str:
        return self._operands(box, " × ")

    def _print_ConditionSet(self, members: sp.ConditionSet) -> str:
        return "{{{} ∈ {} : {}}}".format(
            *map(self._print, (members.sym, members.base_set, members.condition))
        )

    def _print_And(self, both: sp.And) -> str:
        return self._operands(both, " and ")

    def _print_Or(self, either: sp.Or) -> str:
        return self._operands(either, " or ")

    def _print_Relational(self, relation: sp.Rel) -> str:
        if (whole := _whole_number(relation)) is not None:
            return f"{self._print(whole)} {'∈' if relation.rel_op == '==' else '∉'} ℤ"
        return self._listed(relation.args, f" {_RELATIONS.get(relation.rel_op, relation.rel_op)} ")

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        if _is_indicator(cases):
            return f"1{{{self._print(cases.args[0].cond)}}}"
        lines = (
            self._print(value) + (" otherwise" if where is sp.true else f" if {self._print(where)}")
            for value, where in cases.args
        )
        return f"{{{'; '.join(lines)}}}"


class TexPrinter(LatexPrinter):
    """SymPy's LaTeX, with a word as one name and not as a product of its letters."""

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        name = _name_of(symbol)
        if len(name) > 2 and name.isidentifier() and name not in tex_greek_dictionary:
            if len(name.partition("_")[0]) > 2 and not name[-1].isdigit():
                return r"\mathit{" + name.replace("_", r"\_") + "}"
        return latex_symbols(self._deal_with_super_sub(name, style=style)).strip()

    def _print_Relational(self, relation: sp.Rel) -> str:
        if (whole := _whole_number(relation)) is not None:
            return self._print(whole) + (r" \in " if relation.rel_op == "==" else r" \notin ") + r"\mathbb{Z}"
        return str(super()._print_Relational(relation))

    def _print_Naturals(self, naturals: sp.Set) -> str:
        return str(self._print(sp.Range(naturals.inf, sp.oo)))

    _print_Naturals0 = _print_Naturals

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        if _is_indicator(cases):
            return rf"\mathbf{{1}}\left\{{{self._print(cases.args[0].cond)}\right\}}"
        return str(super()._print_Piecewise(cases))
