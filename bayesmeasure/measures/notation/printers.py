"""Formulas and sets as a textbook writes them: θ, [0, ∞), k ∈ ℤ and 1{x > 0}, in plain text and in LaTeX."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE, PRECEDENCE_TRADITIONAL
from sympy.printing.pretty.pretty_symbology import greek_unicode
from sympy.printing.str import StrPrinter

from bayesmeasure.core import latex_symbols, printable
from bayesmeasure.measures.notation.conventions import as_quotient, conventional, with_one_base, with_one_root
from bayesmeasure.symbolic import Indicator, Largest, column

#: λ is a keyword of Python, so it goes by other names.
_GREEK = greek_unicode | {"lam": "λ", "lambda_": "λ", "lambda": "λ"}
_COLUMNS = {column(j): f"{letter}_i" for j, letter in enumerate("xyzw")}
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
#: A letter with one of SymPy's accents, such as xbar or thetahat_1.
_ACCENTED = re.compile(r"([^\W\d_]+?)(bar|hat|tilde|dot|ddot|check|breve|vec|prime)(\d*|_.*)", re.IGNORECASE)
#: An exponent of more operations than this is too small to read above an e.
_LONGEST_EXPONENT = 7
_WORDS = (r"\mathit", r"\text")

# In LaTeX these are a sign with an operand to its right, which would swallow an exponent or a further factor.
PRECEDENCE_TRADITIONAL.update(dict.fromkeys(("Largest", "Pending", "RowProduct"), PRECEDENCE["Add"]))


def _name_of(symbol: sp.Symbol) -> str:
    name = _COLUMNS.get(symbol, symbol.name)
    stem = name.partition("_")[0].rstrip("0123456789'")
    return str(_GREEK.get(name) or _GREEK.get(stem, stem) + name[len(stem) :])


def _looks(symbol: sp.Basic) -> set[str]:
    """How a symbol reads. In LaTeX x1, x_1 and x[1] are all x₁."""
    if isinstance(symbol, sp.Indexed):
        return {_name_of(symbol.base.label) + "".join(str(printable(i)).lstrip("_") for i in symbol.indices)}
    return {_name_of(symbol).replace("_", "")} if isinstance(symbol, sp.Symbol) else set()


def named_apart(variables: Sequence[sp.Symbol], others: Iterable[sp.Basic]) -> dict[sp.Symbol, sp.Symbol]:
    """A stand-in for each variable that would print like one of the `others`, or like an earlier variable.

    The stand-in has the same assumptions, and primes after its name: y' beside a user's y.
    """
    taken = set().union(*(_looks(symbol) for symbol in others if symbol not in variables))
    stand_ins = {}
    for variable in variables:
        new, kind = variable, type(variable) if variable.is_Dummy else sp.Dummy
        while _looks(new) & taken:
            new = stand_ins[variable] = kind(_COLUMNS.get(new, new.name) + "'", **variable.assumptions0)
        taken |= _looks(new)
    return stand_ins


class _Scoped:
    """What both printers do first: they name bound variables apart from free ones, and round vast numbers."""

    def doprint(self, expr: Any) -> str:
        self._stand_ins: dict[sp.Symbol, sp.Symbol] = {}
        if isinstance(expr := printable(expr), sp.Basic):
            symbols = expr.atoms(sp.Symbol)
            for bound in symbols - (free := expr.free_symbols):
                if any(_looks(bound) & _looks(symbol) for symbol in free):
                    self._stand_ins |= named_apart([bound], symbols | free)
        return str(super().doprint(expr))  # type: ignore[misc]

    def _name(self, symbol: sp.Symbol) -> str:
        return _name_of(self._stand_ins.get(symbol, symbol))


def _whole_number(relation: sp.Rel) -> sp.Expr | None:
    """The e of a relation between e and ⌊e⌋, which is how a formula says e ∈ ℤ."""
    whole = relation.rel_op in ("==", "!=") and relation.rhs.has(sp.floor)
    return relation.lhs if whole and relation.rhs == sp.floor(relation.lhs) else None


def _is_line(interval: sp.Interval) -> bool:
    return bool((interval.start, interval.end) == (-sp.oo, sp.oo))


def _run_of_integers(members: sp.Set) -> tuple[sp.Expr, sp.Expr] | None:
    """The first and last of a set of consecutive integers, which may be infinite or symbolic."""
    if isinstance(members, sp.FiniteSet) and all(k.is_Integer for k in members):
        return (members.inf, members.sup) if members.sup - members.inf == len(members) - 1 else None
    if isinstance(members, sp.Range) and members.step == 1:
        return members.start, members.stop - 1
    if members in (sp.S.Naturals, sp.S.Naturals0):
        return members.inf, sp.oo
    if isinstance(members, sp.Intersection) and len(members.args) == 2 and sp.S.Integers in members.args:
        (span,) = set(members.args) - {sp.S.Integers}
        closed = isinstance(span, sp.Interval) and all(
            end.is_infinite or (end.is_integer and not is_open)
            for end, is_open in zip(span.args[:2], span.args[2:], strict=True)
        )
        return span.args[:2] if closed else None
    return None


def compact(members: sp.Set) -> sp.Set:
    """The same set as it is written shortest: {0, 1, …, n}, or all real numbers but those."""
    if (run := _run_of_integers(members)) is not None and not (
        isinstance(members, sp.FiniteSet) and len(members) < 5
    ):
        return sp.Range(run[0], run[1] + 1)
    between_integers = sp.Complement(sp.S.Reals, sp.S.Integers, evaluate=False)
    if isinstance(members, sp.Union) and between_integers in members.args:
        runs = [_run_of_integers(part) for part in members.args if part != between_integers]
        below = [run[1] for run in runs if run and run[0] is -sp.oo]
        above = [run[0] for run in runs if run and run[1] is sp.oo]
        if len(below) == 1 >= len(above) == len(runs) - 1:
            return sp.Complement(sp.S.Reals, sp.Range(below[0] + 1, *above or [sp.oo]), evaluate=False)
    return members


def _entries(members: sp.Range) -> list[sp.Expr | None]:
    """The members to write, with None for the dots."""
    start, stop, step = members.args
    if not members.free_symbols and members.size <= 4:
        return list(members)
    first = [] if start.is_infinite else [start, start + step]
    last = [] if stop.is_infinite else [stop - 2 * step, stop - step][bool(first) :]
    return [*first, None, *last]


def _is_indicator(cases: sp.Piecewise) -> bool:
    return [case.expr for case in cases.args] == [1, 0] and cases.args[-1].cond is sp.true


def _chain(both: sp.And) -> tuple[sp.Rel, sp.Rel] | None:
    """The two halves of a condition a < x < b."""
    if len(both.args) != 2 or not all(isinstance(test, sp.Lt | sp.Le | sp.Gt | sp.Ge) for test in both.args):
        return None
    return next((pair for pair in (both.args, both.args[::-1]) if pair[0].gts == pair[1].lts), None)


def _is_long_exponent(exponent: sp.Expr) -> bool:
    return bool(sp.count_ops(exponent) > _LONGEST_EXPONENT or exponent.has(sp.Sum, sp.Integral))


class TextPrinter(_Scoped, StrPrinter):
    """SymPy's plain text, with Greek letters and the notation of sets."""

    def _print(self, expr: Any, **options: Any) -> str:
        return self._name(expr) if isinstance(expr, sp.Symbol) else str(super()._print(expr, **options))

    def _listed(self, entries: Any, between: str = ", ") -> str:
        return between.join(self._print(entry) for entry in entries)

    def _operands(self, whole: sp.Basic, between: str) -> str:
        loose = sp.Union | sp.Intersection | sp.Complement | sp.Or | sp.And
        return between.join(
            f"({self._print(a)})" if isinstance(a, loose) else self._print(a) for a in whole.args
        )

    def _print_Interval(self, interval: sp.Interval) -> str:
        ends = self._listed({sp.oo: "∞", -sp.oo: "-∞"}.get(end, end) for end in interval.args[:2])
        return (
            "ℝ" if _is_line(interval) else "(["[not interval.left_open] + ends + ")]"[not interval.right_open]
        )

    _print_Reals = _print_Interval

    def _print_Integers(self, _: sp.Set) -> str:
        return "ℤ"

    def _print_Naturals(self, naturals: sp.Set) -> str:
        return self._print_Range(sp.Range(naturals.inf, sp.oo))

    _print_Naturals0 = _print_Naturals

    def _print_EmptySet(self, _: sp.Set) -> str:
        return "∅"

    def _print_Range(self, members: sp.Range) -> str:
        return f"{{{self._listed('…' if entry is None else entry for entry in _entries(members))}}}"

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

    def _print_Abs(self, size: sp.Abs) -> str:
        return f"|{self._print(size.args[0])}|"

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


class TexPrinter(_Scoped, LatexPrinter):
    """SymPy's LaTeX with a book's conventions, and a word as one name and not as a product of its letters."""

    _in_formula = False

    def __init__(self) -> None:
        super().__init__(
            {"full_prec": False, "mat_str": "pmatrix", "mat_delim": "", "inv_trig_style": "full"}
        )

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, Indicator):
            return self._indicator(expr.args[0])
        if self._in_formula or not isinstance(expr, sp.Basic):
            return str(super()._print(expr, **options))
        self._in_formula = True  # the conventions apply once, to the whole formula
        try:
            return self._print(conventional(expr), **options)
        finally:
            self._in_formula = False

    def _indicator(self, condition: sp.Basic) -> str:
        return rf"\mathbf{{1}}\left\{{{self._print(condition)}\right\}}"

    def _as_ordered_terms(self, expr: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        """A positive term first, as in y − m, and last the sums, whose sign would reach over what follows."""
        terms = super()._as_ordered_terms(expr, order)
        if all(term.is_Atom or (-term).is_Symbol for term in terms):  # β + n − k − 1
            terms.sort(key=lambda t: (t.is_number, t.could_extract_minus_sign()))
        terms.sort(key=lambda t: t.has(sp.Sum, sp.Product, Largest))
        first = next((i for i, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
        return [terms.pop(first), *terms]

    def _needs_mul_brackets(self, factor: sp.Expr, first: bool = False, last: bool = False) -> bool:
        # SymPy brackets whatever holds a sum, even Γ(a + Σxᵢ).
        if isinstance(factor, sp.Piecewise) and _is_indicator(factor):
            return False
        is_closed = factor.is_Pow or isinstance(factor, sp.Function)
        return bool(super()._needs_mul_brackets(factor, first, last or is_closed))

    def _print_Mul(self, product: sp.Expr) -> str:
        """A product, with a thin space between factors if a word would otherwise run into the next."""
        bases = (factor.as_base_exp()[0] for factor in product.args if isinstance(factor, sp.Expr))
        has_word = any(base.is_Atom and self._print(base).startswith(_WORDS) for base in bases)
        outer, self._settings["mul_symbol_latex"] = (
            self._settings["mul_symbol_latex"],
            r" \, " if has_word else " ",
        )
        try:
            return self._product(product)
        finally:
            self._settings["mul_symbol_latex"] = outer

    def _print_Identity(self, _: sp.Identity) -> str:
        return "I"

    def _print_tuple(self, entries: Sequence[Any]) -> str:
        return rf"\left({', '.join(map(self._print, entries))}\right)"

    def _product(self, product: sp.Expr) -> str:
        if not product.is_Mul or not product.is_commutative:
            return str(super()._print_Mul(product))
        long = [f for f in product.args if isinstance(f, sp.exp) and _is_long_exponent(f.exp)]
        rest = sp.Mul(*(factor for factor in product.args if factor not in long)) if long else product
        is_closed = len(long) == 1 and not rest.has(sp.Sum, sp.Product, sp.Integral, Largest)
        if is_closed and not rest.is_Add and sp.fraction(rest, exact=True)[1] != 1:
            return f"{self._print(rest)} {self._print(long[0])}"  # beside the fraction, not on it
        if (quotient := as_quotient(product)) is not None:
            return r"\frac{{{}}}{{{}}}".format(*map(self._print, quotient))
        joined = with_one_root(with_one_base(product))
        return str(super()._print_Mul(joined)) if joined.is_Mul else self._print(joined)

    def _print_ExpBase(self, power: sp.Expr, exp: str | None = None) -> str:
        if not _is_long_exponent(power.args[0]):
            return str(super()._print_ExpBase(power, exp))
        return rf"\exp\left({self._print(power.args[0])}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_Indexed(self, entry: sp.Indexed) -> str:
        base = self._print(entry.base)
        return (f"{{{base}}}" if "_" in base or "^" in base else base) + (
            f"_{{{','.join(map(self._print, entry.indices))}}}"
        )

    def _print_Trace(self, trace: sp.Trace) -> str:
        if trace.arg.shape == (1, 1):  # it is the number yᵀCy
            return str(self.parenthesize(trace.arg, PRECEDENCE["Mul"], strict=True))
        return str(super()._print_Trace(trace))

    def _print_Pow(self, power: sp.Expr) -> str:
        if isinstance(power.base, sp.Trace | Indicator) and power.exp not in (-1, sp.S.Half, -sp.S.Half):
            return rf"\left({self._print(power.base)}\right)^{{{self._print(power.exp)}}}"
        return str(super()._print_Pow(power))

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        name = self._name(symbol).rstrip("'")
        primes = self._name(symbol)[len(name) :]
        if (found := _ACCENTED.fullmatch(name)) and len(letter := _GREEK.get(found[1], found[1])) == 1:
            return (
                latex_symbols(self._deal_with_super_sub(letter + found[2] + found[3], style=style)) + primes
            )
        if name.isidentifier() and len(name.partition("_")[0].rstrip("0123456789")) > 2:
            return r"\mathit{" + latex_symbols(name.replace("_", r"\_")) + "}" + primes
        return latex_symbols(self._deal_with_super_sub(name, style=style)).strip() + primes

    def _print_Relational(self, relation: sp.Rel) -> str:
        if (whole := _whole_number(relation)) is not None:
            return self._print(whole) + (r" \in " if relation.rel_op == "==" else r" \notin ") + r"\mathbb{Z}"
        return str(super()._print_Relational(relation))

    def _print_And(self, both: sp.And) -> str:
        if (chain := _chain(both)) is None:
            return str(super()._print_And(both))
        lower, upper = (r"<" if isinstance(test, sp.Lt | sp.Gt) else r"\leq" for test in chain)
        low, x, high = map(self._print, (chain[0].lts, chain[0].gts, chain[1].gts))
        return f"{low} {lower} {x} {upper} {high}"

    def _print_polygamma(self, psi: sp.Expr, exp: str | None = None) -> str:
        order, z = map(self._print, psi.args)
        marks = {"0": "", "1": "'"}.get(order, f"^{{({order})}}")
        return rf"\psi{marks}\left({z}\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_log(self, log: sp.Expr, exp: str | None = None) -> str:
        if isinstance(log.args[0], sp.Determinant | sp.gamma) and exp is None:
            return rf"\log {self._print(log.args[0])}"
        return str(super()._print_log(log, exp))

    def _print_Range(self, members: sp.Range) -> str:
        entries = (r"\ldots" if entry is None else self._print(entry) for entry in _entries(members))
        return rf"\left\{{{', '.join(entries)}\right\}}"

    def _print_Interval(self, interval: sp.Interval) -> str:
        return r"\mathbb{R}" if _is_line(interval) else str(super()._print_Interval(interval))

    def _print_beta(self, beta: sp.Expr, exp: str | None = None) -> str:
        # SymPy 1.14 writes the arguments of this one function as plain text.
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\operatorname{{B}}{power}\left({', '.join(map(self._print, beta.args))}\right)"

    def _print_Naturals(self, naturals: sp.Set) -> str:
        return str(self._print(sp.Range(naturals.inf, sp.oo)))

    _print_Naturals0 = _print_Naturals

    def _print_Piecewise(self, cases: sp.Piecewise) -> str:
        if _is_indicator(cases):
            return self._indicator(cases.args[0].cond)
        return str(super()._print_Piecewise(cases))
