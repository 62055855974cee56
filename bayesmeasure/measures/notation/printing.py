"""Measures as mathematics, in plain text and in LaTeX."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import shortest, tidy
from bayesmeasure.answers import formula, present
from bayesmeasure.core import MeasureError, Rules, latex_text, quoted
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.measures.notation.conventions import indexes_data
from bayesmeasure.measures.notation.naming import levels, unshifted, untruncated
from bayesmeasure.measures.notation.printers import TexPrinter, TextPrinter, compact, named_apart
from bayesmeasure.measures.operations.components import components
from bayesmeasure.measures.terms import (
    Form,
    Law,
    Listed,
    Mixture,
    Pieces,
    Power,
    Product,
    as_set,
    canonical_pieces,
)
from bayesmeasure.regions import Conjunction, Facts, Piece, facts_of, integer, linear
from bayesmeasure.symbolic import Continuous, Discrete, Label, Numerical, Positive, Singular, Variable, fold

#: A longer sum or table is cut short.
MOST_SHOWN = 12
#: Digits of a number that was computed numerically, or whose closed form is too long to read.
_COMPUTED_DIGITS = 10
_BINDING = (Numerical, sp.Sum, sp.Product, sp.Integral)
_OPEN_SIGNS = (r"\int", r"\sum_", r"\prod_", r"\max_", r"\min_")
#: NOTATIONS(μ, notation) writes a kind of form that is defined elsewhere. These may all decline.
NOTATIONS = Rules[str | None]()


def user_point(point: Coordinates, inexact: bool) -> Any:
    """A point as the user gets it: a number or label, or a tuple of these."""
    entries = tuple(e.value if isinstance(e, Label) else present(e, inexact) for e in point)
    return entries[0] if len(entries) == 1 else entries


def text(expr: Any) -> str:
    """A SymPy expression or set as plain text."""
    return str(TextPrinter({"full_prec": False}).doprint(expr))


def with_distinct_names(piece: Piece) -> Piece:
    """The piece with an index on variables that share a name, and a prime on one named like a parameter."""
    names = [v.name for v in piece.variables]
    fresh = {
        v: type(v)(f"{v.name}_{i + 1}" if names.count(v.name) > 1 else v.name)
        for i, v in enumerate(piece.variables)
    }
    primed = named_apart(list(fresh.values()), piece.parameters)
    fresh = {v: primed.get(new, new) for v, new in fresh.items()}
    return piece.at(fresh, *fresh.values())


class Notation:
    """How things are written: as LaTeX or as plain text, and with floats to how many `digits`."""

    def __init__(self, latex: bool, inexact: bool = False, digits: int = 15) -> None:
        self.latex, self.inexact, self.digits = latex, inexact, digits

    def choose(self, plain: str, latex: str) -> str:
        return latex if self.latex else plain

    def words(self, words: str) -> str:
        return self.choose(words, latex_text(words))

    def bracketed(self, inner: str) -> str:
        return self.choose(f"({inner})", rf"\left({inner}\right)")

    def call(self, name: str, *arguments: str) -> str:
        sign = r"\mathcal{N}" if name == "MultivariateNormal" else rf"\operatorname{{{name}}}"
        return self.choose(name, sign) + self.bracketed(", ".join(arguments))

    def joined(self, parts: Sequence[str], plain: str, latex: str, total: int) -> str:
        more = [self.choose(f"… {total - len(parts)} more", r"\cdots")] * (total > len(parts))
        return self.choose(plain, latex).join([*parts, *more])

    # Numbers, points, sets and conditions

    def value(self, value: Any) -> str:
        """A formula, a label, or a vector or matrix of parameters."""
        if isinstance(value, tuple):
            if self.latex and value and all(isinstance(row, tuple) for row in value):
                return self._matrix(value)
            return self.choose("[{}]", r"\left[{}\right]").format(", ".join(map(self.value, value)))
        if isinstance(value, Label):
            plain = quoted(value.value) if isinstance(value.value, str) else repr(value.value)
            return self.choose(plain, latex_text(str(value.value)))
        with suppress(MeasureError):  # an integral that cannot be evaluated can still be shown
            value = self._readable(value)
        if value is sp.oo:
            return self.choose("∞", r"\infty")
        return str(TexPrinter().doprint(value)) if self.latex else text(value)

    def _matrix(self, rows: Sequence[Sequence[Any]]) -> str:
        body = r" \\ ".join(" & ".join(map(self.value, row)) for row in rows)
        return rf"\begin{{pmatrix}}{body}\end{{pmatrix}}"

    def _readable(self, value: Any) -> Any:
        if value.is_Float:  # rounded already, by whoever asks
            return value
        numerical = value.has(Numerical)
        if (
            isinstance(value, sp.Mul)
            and value.free_symbols
            and _is_long(coefficient := value.as_coeff_Mul()[0])
        ):
            value = coefficient.evalf(_COMPUTED_DIGITS) * (value / coefficient)
        if isinstance(value, sp.Expr) and not (value.free_symbols or value.is_infinite):
            computed = numerical or sp.count_ops(value) > 40 or _is_long(value)
            if computed or (self.inexact and not value.is_Integer):
                number = sp.S(present(value, True))
                digits = min(self.digits, _COMPUTED_DIGITS if numerical or not self.inexact else 15)
                return number if number.is_infinite else sp.Float(number, digits)
        value = formula(value, self.inexact)
        if value.is_Mul and (parts := value.as_independent(*value.free_symbols))[0].has(sp.Float):
            value = parts[0].evalf() * parts[1]  # one number, and not 0.3*sqrt(2)/pi
        return value.xreplace({x: sp.Float(x, self.digits) for x in value.atoms(sp.Float)})

    def point(self, point: Coordinates) -> str:
        entries = ", ".join(map(self.value, point))
        return entries if len(point) == 1 else self.bracketed(entries)

    def set(self, members: Any) -> str:
        """A SymPy set, or a `frozenset` of points."""
        if isinstance(members, sp.Set) or not members:
            return self.value(compact(members) if isinstance(members, sp.Set) else sp.S.EmptySet)
        shown = sorted(self.point(points.coordinates(key)) for key in members)[:MOST_SHOWN]
        return self.choose("{%s}", r"\left\{%s\right\}") % self.joined(shown, ", ", ", ", len(members))

    def conditions(self, piece: Piece) -> str:
        """A piece's constraints, each as a bound on its innermost variable, chained as in 0 ≤ x < y."""
        bounds: dict[sp.Symbol, tuple[list[str], list[str]]] = {}
        others = []
        for constraint in piece.where:
            symbols = [*piece.variables[::-1], *sorted(constraint.expr.free_symbols, key=str)]
            lines = ((x, linear(constraint.expr, x)) for x in symbols if constraint.relation[0] == ">")
            found = next(((x, *line) for x, line in lines if line and line[0].is_Rational and line[0]), None)
            if found is None:
                others.append(self.value(constraint.condition()))
                continue
            x, slope, intercept = found
            sign = " < " if constraint.relation == ">" else self.choose(" ≤ ", r" \leq ")
            bound = self.value(sp.expand_mul(-intercept / slope))
            lows, highs = bounds.setdefault(x, ([], []))
            (lows if slope > 0 else highs).append(bound + sign if slope > 0 else sign + bound)
        chains = [
            low + self.value(x) + high
            for x, sides in bounds.items()
            for low, high in zip_longest(*sides, fillvalue="")
        ]
        return self.choose(", ", r",\; ").join(chains + others)

    # Measures

    def measure(self, form: Form) -> str:
        """The measure. Whether floats went in is read from it."""
        return Notation(self.latex, self.inexact or form.inexact, self.digits)._measure(form)

    def _measure(self, form: Form) -> str:
        if (written := NOTATIONS(form, self)) is not None:
            return written
        if form.law is not None:
            return self._law(form.law)
        if isinstance(form, Listed):
            return self._table(form)
        if (words := getattr(form, "in_words", None)) is not None:  # it is too large to write out
            return self.choose(words, latex_text(words))
        if isinstance(form, Product):
            factors = [self._operand(factor) for factor in form.factors[:MOST_SHOWN]]
            if 2 < len(form.factors) <= MOST_SHOWN and len(set(factors)) == 1 and _is_named(form.factors[0]):
                return self._measure(Power(form.factors[0], sp.Integer(len(factors))))
            return self.joined(factors, " ⊗ ", r" \otimes ", len(form.factors)) or self._atom(sp.S.One, ())
        if isinstance(form, Power):
            count = self.value(form.count)
            if form.columns and isinstance(rows := form.columns[0], sp.Range):
                index = sp.Dummy("i", integer=True)
                index = named_apart([index], form.parameters).get(index, index)
                shift = int(
                    self.latex and any(indexes_data(form.symbols[0], e) for e in form.factor.parameters)
                )
                factor = self._operand(form.factor.at({form.symbols[0]: index - shift}))
                i, first, last = map(self.value, (index, rows.start + shift, rows.stop - 1 + shift))
                return (
                    self.choose(f"⊗[{i} = {first}, …, {last}] ", rf"\bigotimes_{{{i}={first}}}^{{{last}}} ")
                    + factor
                )
            primed = named_apart(form.symbols, form.parameters) if form.columns else {}
            factor = self._operand(form.factor.at(primed) if primed else form.factor)
            if form.columns:
                return self.choose(f"⊗[{count} rows] ", rf"\bigotimes_{{{count}\text{{ rows}}}} ") + factor
            exponent = count if form.count.is_Atom else self.bracketed(count)
            return self.choose(f"{factor} ** {exponent}", rf"{{{factor}}}^{{\otimes {exponent}}}")
        return self._sum(form)

    def _law(self, law: Law) -> str:
        family, params = law.family.__name__, law.params
        if self.latex and family == "Normal":
            moments = (params["mean"], fold(params["sd"] ** 2))
            return r"\mathcal{N}" + self.bracketed(", ".join(map(self.value, moments)))
        if self.latex and family == "MultivariateNormal":
            mean, covariance = params.values()
            return self.call(family, self._matrix([[entry] for entry in mean]), self.value(covariance))
        if self.latex and family == "ChiSquared":
            return rf"\chi^{{2}}_{{{self.value(*params.values())}}}"
        arguments = (
            self.choose(f"{name}=", rf"\mathrm{{{name}}}{{=}}") * bool(name) + self.value(value)
            for name, value in law.family.shown(**params)
        )
        return self.call(family, *arguments)

    def _operand(self, form: Form) -> str:
        written = self._measure(form)
        if form.law is not None or (isinstance(form, Listed) and not self.latex):
            return written
        return written if _is_named(form) else self.bracketed(written)

    def _table(self, form: Listed) -> str:
        table = form.rows.take(slice(MOST_SHOWN))
        places, weights = [points.coordinates(key) for key in table.keys()], table.weights_list()  # noqa: SIM118
        if len(places) < 2:
            return self._atom(weights[0], places[0]) if places else "0"
        # A posterior on two points reads best as a logistic function.
        weights = [shortest(w, form.facts) if w.has(sp.exp) else w for w in weights]
        top, bottom = list(map(self.point, places)), list(map(self.value, weights))
        if not self.latex:
            entries = [f"{point}: {weight}" for point, weight in zip(top, bottom, strict=True)]
            return f"Finite({{{self.joined(entries, ', ', '', len(form.rows))}}})"
        upper, lower = (self.joined(row, "", " & ", len(form.rows)) for row in (top, bottom))
        columns = "c" * min(len(form.rows), MOST_SHOWN + 1)
        rows = rf"\text{{point}} & {upper} \\ \hline \text{{mass}} & {lower}"
        return rf"\begin{{array}}{{c|{columns}}} {rows} \end{{array}}"

    def _atom(self, weight: sp.Expr, point: Coordinates) -> str:
        return self._times(weight, self.call("Dirac", self.point(point)))

    def _factor(self, c: sp.Expr) -> str:
        # A case inside a product over data is one for each row, so it must stay there.
        if c.is_Mul and c.has(sp.Piecewise) and not c.has(*_BINDING) and sp.count_ops(c) < 30:
            c = sp.piecewise_fold(c)
        written = self.value(c)
        # In LaTeX the sign of a sum, a product or a maximum would reach over the measure too.
        is_open = self.latex and any(sign in written for sign in _OPEN_SIGNS)
        is_number = written.replace(".", "").isdigit()
        return self.bracketed(written) if (c.is_Add and not is_number) or is_open else written

    def _times(self, c: sp.Expr, measure: str) -> str:
        return measure if c == 1 else self._factor(c) + self.choose("·", r" \cdot ") + measure

    def _sum(self, form: Form) -> str:
        terms = list(form.terms) if isinstance(form, Mixture) else None
        if terms is None and 1 < len(form.pieces) <= MOST_SHOWN:
            try:
                terms = components(form)
            except MeasureError:  # an infinite measure is shown piece by piece
                terms = None
        if terms is None:
            pieces = _plainest(form)
            if len(pieces) == 1 and form.normalised and (named := self._by_families(pieces[0], form.facts)):
                return named
            parts = [self._proportional(piece, form, len(pieces) == 1) for piece in pieces[:MOST_SHOWN]]
            return self.joined(parts, " + ", " + ", len(pieces)) or "0"
        parts = [
            self._atom(c * part.mass, points.coordinates(part.rows.key(0)))
            if isinstance(part, Listed) and len(part.rows) == 1
            else self._times(c, self._operand(part))
            for c, part in terms[:MOST_SHOWN]
        ]
        return self.joined(parts, " + ", " + ", len(terms)) or "0"

    def _by_families(self, piece: Piece, facts: Facts) -> str | None:
        """A probability measure as a marginal and conditionals, or as a family on a set."""
        if not piece.variables or sorted(piece.point, key=hash) != sorted(piece.variables, key=hash):
            return None
        piece = with_distinct_names(piece)
        if len(piece.variables) == 1:
            return self._on_the_line(piece, facts)
        if (found := levels(piece, facts)) is None:
            return None
        lines = []
        for k, (x, law) in enumerate(found):
            parents = [v for v, _ in found[:k]] if law.parameters & set(piece.variables) else []
            given = (self.choose(" | ", r" \mid ") + ", ".join(map(self.value, parents))) * bool(parents)
            lines.append(self.value(x) + given + self.choose(" ~ ", r" \sim ") + self._measure(law))
        body = self.choose(", ".join(lines), r"\begin{array}{l}" + r" \\ ".join(lines) + r"\end{array}")
        return self.words("law of ") + self.point(piece.point) + self.words(" where ") + body

    def _on_the_line(self, piece: Piece, facts: Facts) -> str | None:
        """A law as a family on a set, or as one that is shifted."""

        def is_shorter(law: Form) -> bool:
            """A density as short as exp(2 − x) says more than its name would."""
            return len(Notation(latex=False).measure(law)) < len(text(formula(piece.weight)))

        if (members := _support(piece, facts)) is None:
            return None
        if (law := next(untruncated(piece, facts), None)) is not None:
            return (
                self._measure(law) + self.words(" truncated to ") + self.set(members)
                if is_shorter(law)
                else None
            )
        if (found := unshifted(piece, facts)) is None or not is_shorter(found[1]):
            return None
        return self._measure(found[1]) + self.words(" shifted by ") + self.value(found[0])

    def _proportional(self, piece: Piece, form: Form, alone: bool) -> str:
        """A piece, without its normalising constant if that has no closed form or a very long one."""
        constant, varying = piece.weight.as_independent(*piece.variables, as_Add=False)
        if alone and form.normalised and piece.variables and (constant.has(Numerical) or _is_long(constant)):
            return self.piece(
                piece._replace(weight=varying), form.facts, prefix=self.choose("∝ ", r"\propto ")
            )
        return self.piece(
            piece._replace(weight=piece.weight.replace(Positive, lambda inner: inner)), form.facts
        )

    def piece(self, piece: Piece, facts: Facts, tidied: bool = True, prefix: str = "") -> str:
        """weight · base measure on a region, and the point whose law it is if that is not the variables."""
        if not piece.variables:
            return self._atom(piece.weight, piece.point) + self._where(piece)
        piece = with_distinct_names(piece._replace(where=_tightest(piece.where)))
        members = _support(piece, facts)
        if members is not None and _is_base(piece):
            if not isinstance(piece.point[0], Singular):
                name = "Lebesgue" if isinstance(piece.point[0], Continuous) else "Counting"
                return self.call(name, self.set(members))
            if members == sp.Interval(0, 1):
                return self.call("Cantor")
        weight = tidy(piece.weight, facts.given(*piece.where)) if tidied else piece.weight
        if tidied and any(power.base.has(sp.exp) for power in weight.atoms(sp.Pow) if power.exp == -1):
            weight = shortest(weight, facts)  # a normalising constant such as e⁻ᵗ − e⁻²ᵗ
        factors = [self._factor(weight)] * (weight != 1) + list(map(self._differential, piece.variables))
        region = self._where(piece) if members is None else self.words(" on ") + self.set(members)
        body = prefix + self.choose(" ", r"\,").join(factors) + region
        if piece.point == piece.variables:
            return body
        return self.words("law of ") + self.point(piece.point) + self.words(" under ") + body

    def _differential(self, variable: Variable) -> str:
        name = self.value(variable)
        is_word = len(text(variable).partition("_")[0].rstrip("'")) > 2
        dx = self.choose("d", "d ") + (self.bracketed(name) if is_word else name)
        if isinstance(variable, Continuous):
            return dx
        return (
            self.call("Cantor", dx) if isinstance(variable, Singular) else self.choose("#", r"\#") + f"({dx})"
        )

    def _where(self, piece: Piece) -> str:
        return self.words(" where ") + self.conditions(piece) if piece.where else ""


def _plainest(form: Form) -> Sequence[Piece]:
    """The pieces, with an image on the line written by its own density where that is short."""
    (piece, *others) = form.pieces or [Piece()]
    is_image = form.dimension == 1 and not others and piece.variables and piece.point != piece.variables
    if is_image and len(piece.variables) <= 3 and not piece.weight.has(Numerical):
        with suppress(MeasureError):
            own = canonical_pieces(form)
            closed = all(len(p.variables) <= 1 and not p.weight.has(Numerical) for p in own)
            if closed and len(own) <= 3 and sum(sp.count_ops(p.weight) for p in own) <= 40:
                return own
    return form.pieces


def _tightest(where: Conjunction) -> Conjunction:
    """The constraints without those that a later one in the same symbols implies."""
    return tuple(
        c
        for i, c in enumerate(where)
        if not any(
            d.expr.free_symbols == c.expr.free_symbols and facts_of([d]).holds(c)
            for d in where[i + 1 : i + 24]
        )
    )


def _is_named(form: Form) -> bool:
    """Whether it prints as one base measure, such as Counting(ℤ)."""
    return type(form) is Pieces and len(form.pieces) == 1 and _is_base(form.pieces[0])


def _is_base(piece: Piece) -> bool:
    """Whether it is Lebesgue, counting or Cantor measure on part of the line."""
    return piece.weight == 1 and len(piece.variables) == 1 and piece.point == piece.variables


def _support(piece: Piece, facts: Facts) -> sp.Set | None:
    """The set that a piece's one variable runs through, if it can be worked out."""
    (x, *others), y = piece.variables, sp.Dummy("x", real=True)
    if others or any(not c.involves(x) or c.expr.has(Numerical) for c in piece.where):
        return None
    where = (*(c.at({x: y}) for c in piece.where), *[integer(y)] * isinstance(x, Discrete))
    try:
        members = as_set([where], [y], facts)
    except MeasureError:
        return None
    return members if isinstance(members, sp.Set) and not members.has(sp.ConditionSet) else None


def _is_long(value: sp.Expr) -> bool:
    return any(max(abs(r.p), r.q) > 10**24 for r in value.atoms(sp.Rational))
