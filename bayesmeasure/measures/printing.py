"""Measures as mathematics, in plain text and in LaTeX."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.printing.pretty.pretty_symbology import greek_unicode
from sympy.printing.str import StrPrinter

from bayesmeasure.calculus.constraints import Conjunction, integer
from bayesmeasure.calculus.nodes import Counted, Discrete, Label, Numerical, Positive, Singular
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.results import formula, present
from bayesmeasure.calculus.tidy import tidy
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures import points
from bayesmeasure.measures.components import components
from bayesmeasure.measures.forms import Form, Listed, Mixture, Power, Product
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.sets import as_set
from bayesmeasure.text import latex_text

#: A longer sum or table is cut short.
MOST_SHOWN = 12


def user_point(point: Coordinates, inexact: bool) -> Any:
    """A point as the user gets it: a number or label, or a tuple of these."""
    entries = tuple(e.value if isinstance(e, Label) else present(e, inexact) for e in point)
    return entries[0] if len(entries) == 1 else entries


class _Text(StrPrinter):
    """SymPy's plain text, with Greek letters and without trailing zeros."""

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return str(greek_unicode.get(symbol.name, symbol.name))

    _print_Dummy = _print_Symbol

    def _print(self, expr: Any, **options: Any) -> str:
        return (
            self._print_Symbol(expr) if isinstance(expr, sp.Symbol) else str(super()._print(expr, **options))
        )

    def _print_Interval(self, interval: sp.Interval) -> str:
        ends = ", ".join(map(self._print, interval.args[:2]))
        return "(["[not interval.left_open] + ends + ")]"[not interval.right_open]

    def _print_Union(self, union: sp.Union) -> str:
        return " ∪ ".join(map(self._print, union.args))


def text(expr: Any) -> str:
    """A SymPy expression or set as plain text."""
    return str(_Text({"full_prec": False}).doprint(expr))


class Notation:
    """How things are written: as LaTeX, or as plain text."""

    def __init__(self, latex: bool, inexact: bool = False) -> None:
        self.latex, self.inexact = latex, inexact

    def choose(self, plain: str, latex: str) -> str:
        return latex if self.latex else plain

    def value(self, value: Any) -> str:
        if isinstance(value, tuple):
            return self.choose("[{}]", r"\left[{}\right]").format(", ".join(map(self.value, value)))
        if isinstance(value, Label):
            return self.choose(
                repr(value.value) if not isinstance(value.value, str) else f"'{value.value}'",
                latex_text(str(value.value)),
            )
        if not value.has(Numerical) or not value.free_symbols:
            number = (
                isinstance(value, sp.Expr)
                and not value.free_symbols
                and not value.is_Integer
                and value.is_finite is not False
            )
            if number and (
                self.inexact or value.has(Numerical) or sp.count_ops(value) > 40 or _is_long(value)
            ):
                value = sp.Float(
                    present(value, True), 15 if self.inexact and not value.has(Numerical) else 10
                )
        value = formula(value, self.inexact) if not value.has(Numerical) else value
        return sp.latex(value, full_prec=False) if self.latex else text(value)

    def point(self, point: Coordinates) -> str:
        entries = ", ".join(map(self.value, point))
        return entries if len(point) == 1 else self.bracketed(entries)

    def bracketed(self, inner: str) -> str:
        return self.choose(f"({inner})", rf"\left({inner}\right)")

    def call(self, name: str, *arguments: str) -> str:
        return self.choose(name, rf"\operatorname{{{name}}}") + self.bracketed(", ".join(arguments))

    def joined(self, parts: Sequence[str], plain: str, latex: str, total: int) -> str:
        more = [self.choose(f"… {total - len(parts)} more", r"\cdots")] * (total > len(parts))
        return self.choose(plain, latex).join([*parts, *more])

    def measure(self, form: Form) -> str:
        """The measure. Whether floats went in is read from it."""
        notation = Notation(self.latex, self.inexact or form.inexact)
        if form.law is not None:
            shown = form.law.family.shown(**form.law.params)
            arguments = (
                self.choose(f"{k}=", rf"\mathrm{{{k}}}{{=}}") * bool(k) + notation.value(v) for k, v in shown
            )
            return self.call(form.law.family.__name__, *arguments)
        if isinstance(form, Listed):
            return notation._table(form)
        if isinstance(form, Product):
            return self.joined(
                [notation._operand(f) for f in form.factors[:MOST_SHOWN]],
                " ⊗ ",
                r" \otimes ",
                len(form.factors),
            )
        if isinstance(form, Power):
            factor, count = notation._operand(form.factor), notation.value(form.count)
            if form.columns:
                return self.choose(
                    f"⊗[{count} rows] {factor}", rf"\bigotimes_{{{count}\text{{ rows}}}} {factor}"
                )
            return self.choose(f"{factor} ** {count}", rf"{{{factor}}}^{{\otimes {count}}}")
        return notation._sum(form)

    def _operand(self, form: Form) -> str:
        return (
            self.measure(form)
            if form.law is not None or isinstance(form, Listed)
            else self.bracketed(self.measure(form))
        )

    def _table(self, form: Listed) -> str:
        table = form.rows.take(slice(MOST_SHOWN))
        rows = [
            (self.point(points.coordinates(k)), w)
            for k, w in zip(table.keys(), table.weights_list(), strict=True)
        ]
        if len(form.rows) == 1:
            return self._times(rows[0][1], self.call("Dirac", rows[0][0]))
        if not self.latex:
            return (
                "Finite({"
                + self.joined([f"{p}: {self.value(w)}" for p, w in rows], ", ", "", len(form.rows))
                + "})"
            )
        cut = [r"\cdots"] * (len(form.rows) > len(rows))
        top, bottom = (
            " & ".join(["x", *(p for p, _ in rows), *cut]),
            " & ".join([r"\mu\{x\}", *(self.value(w) for _, w in rows), *cut]),
        )
        return rf"\begin{{array}}{{c|{'c' * (len(rows) + len(cut))}}} {top} \\ \hline {bottom} \end{{array}}"

    def _times(self, c: sp.Expr, measure: str) -> str:
        factor = (
            self.bracketed(self.value(c))
            if c.is_Add and not self.value(c).replace(".", "").isdigit()
            else self.value(c)
        )
        return measure if c == 1 else factor + self.choose("·", r" \cdot ") + measure

    def _sum(self, form: Form) -> str:
        terms = list(form.terms) if isinstance(form, Mixture) else None
        if terms is None and 1 < len(form.pieces) <= MOST_SHOWN:
            try:
                terms = components(form)
            except MeasureError:  # an infinite measure is shown piece by piece
                terms = None
        if terms is None:
            parts = [self._piece(piece, form) for piece in form.pieces[:MOST_SHOWN]]
            return self.joined(parts, " + ", " + ", len(form.pieces)) or "0"
        parts = []
        for c, part in terms[:MOST_SHOWN]:
            if isinstance(part, Listed) and len(part.rows) == 1:
                parts.append(
                    self._times(
                        c * part.mass, self.call("Dirac", self.point(points.coordinates(part.rows.key(0))))
                    )
                )
            else:
                parts.append(self._times(c, self._operand(part)))
        return self.joined(parts, " + ", " + ", len(terms))

    def _piece(self, piece: Piece, form: Form) -> str:
        if not piece.variables:
            return self._times(piece.weight, self.call("Dirac", self.point(piece.point))) + self._where(
                piece.where
            )
        names: dict[Any, sp.Symbol] = {}
        taken = {str(s) for s in piece.parameters}
        for i, v in enumerate(piece.variables):
            clash = v.name in taken or sum(v.name == other.name for other in piece.variables) > 1
            names[v] = type(v)(f"{v.name}_{i + 1}" if clash else v.name)
        piece = piece.at(names, *names.values())
        region, on = piece.where, ""
        if (
            len(piece.variables) == 1
            and all(c.involves(*piece.variables) for c in region)
            and not any(c.expr.has(Numerical) for c in region)
        ):
            (x,) = piece.variables
            y = sp.Dummy(x.name, real=True)
            members = as_set(
                [(*Piece((), region).at({x: y}).where, *[integer(y)] * isinstance(x, Discrete))],
                [y],
                form.facts,
            )
            if piece.weight == 1 and piece.point == piece.variables and not isinstance(x, Singular):
                return self.call(
                    "Counting" if isinstance(x, Discrete | Counted) else "Lebesgue", self.value(members)
                )
            region, on = (), self.choose(" on ", r" \text{ on } ") + self.value(members)
        if (
            piece.weight == 1
            and len(piece.variables) == 1
            and piece.point == piece.variables
            and isinstance(piece.variables[0], Singular)
        ):
            return self.call("Cantor") + (on if members != sp.Interval(0, 1) else "")
        constant, varying = piece.weight.as_independent(*piece.variables, as_Add=False)
        proportional = form.normalised and len(form.pieces) == 1 and constant.has(Positive, Numerical)
        weight = tidy(varying if proportional else piece.weight, form.facts.given(*piece.where))
        written = self.bracketed(self.value(weight)) if weight.is_Add else self.value(weight)
        bases = {
            Discrete: ("#(d{})", r"\,\#(d{})"),
            Counted: ("#(d{})", r"\,\#(d{})"),
            Singular: ("Cantor(d{})", r"\,\mathcal{{C}}(d{})"),
        }
        differentials = " ".join(
            self.choose(*bases.get(type(v), ("d{}", r"\,d{}"))).format(self.value(v)) for v in piece.variables
        )
        body = (
            self.choose("∝ ", r"\propto ") * proportional
            + f"{written} {differentials}{on}{self._where(region)}"
        )
        if piece.point == piece.variables:
            return body
        return (
            self.choose("law of ", r"\text{law of } ")
            + self.point(piece.point)
            + self.choose(" under ", r" \text{ under } ")
            + body
        )

    def _where(self, where: Conjunction) -> str:
        conditions = ", ".join(self.value(c.condition()) for c in where)
        return self.choose(" where ", r" \text{ where } ") + conditions if where else ""


def _is_long(value: sp.Expr) -> bool:
    return any(max(abs(r.p), r.q) > 10**24 for r in value.atoms(sp.Rational))
