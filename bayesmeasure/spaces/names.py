"""What an event, a random variable or a σ-algebra is called, in plain text and in LaTeX."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.core import Typeset, latex_text, printable, quoted
from bayesmeasure.measures.notation import TexPrinter

#: How tightly each kind of name binds, from the loosest.
UNION, INTERSECTION, RELATION, REMAINDER, SUM, PRODUCT, POWER, ATOM = range(8)
#: The most rows or members that are printed.
SHOWN = 8
_LONGEST = 120
_OPERATORS = {
    "+": (" + ", " + ", SUM),
    "-": (" - ", " - ", SUM),
    "*": ("·", r" \cdot ", PRODUCT),
    "/": ("/", " / ", PRODUCT),
    "//": (" div ", r" \operatorname{div} ", REMAINDER),
    "%": (" mod ", r" \bmod ", REMAINDER),
    "<": (" < ", " < ", RELATION),
    "<=": (" ≤ ", r" \leq ", RELATION),
    ">": (" > ", " > ", RELATION),
    ">=": (" ≥ ", r" \geq ", RELATION),
    "==": (" = ", " = ", RELATION),
    "!=": (" ≠ ", r" \neq ", RELATION),
    "in": (" ∈ ", r" \in ", RELATION),
    "and": (" ∩ ", r" \cap ", INTERSECTION),
    "or": (" ∪ ", r" \cup ", UNION),
    "meet": (" ∧ ", r" \wedge ", INTERSECTION),
    "join": (" ∨ ", r" \vee ", UNION),
}
#: A name or label that cannot be mistaken for a formula or a list.
_WORD = re.compile(r"[^\W\d][\w']*")
_ELLIPSIS = ("…", r"\ldots")


class Name(NamedTuple):
    """A piece of notation, and how tightly it binds."""

    text: str
    latex: str
    binding: int = ATOM

    def within(self, binding: int) -> "Name":
        """The name as an operand, in brackets if it binds less tightly than `binding`."""
        return self if self.binding >= binding else self.inside("({})", r"\left({}\right)")

    def inside(self, text: str, latex: str) -> "Name":
        """The name in the place of ``{}`` in two patterns."""
        return Name(text.replace("{}", self.text), latex.replace("{}", self.latex))

    def braced(self) -> "Name":
        """A relation as the event that it describes."""
        return self.inside("{{}}", r"\left\{{}\right\}") if self.binding == RELATION else self


class Shown(Typeset, ABC):
    """An immutable object that prints as a `Name`."""

    @abstractmethod
    def _shown(self) -> Name: ...

    def __repr__(self) -> str:
        return self._shown().text

    def _latex(self, printer: Any) -> str:
        return self._shown().latex

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} objects are immutable.")
        super().__setattr__(name, value)


def word(text: str) -> Name:
    """A user's name for something: theta is θ in LaTeX, X1 is X₁, and other words stay words."""
    if not isinstance(text, str):
        raise TypeError(f"A name must be a string, not {text!r}.")
    if re.fullmatch(r"[A-Za-z]+_?\d*", text) and not text.endswith("_"):
        latex = sp.latex(sp.Symbol(text))
        if latex == "\\" + text or len(text.rstrip("_0123456789")) == 1:
            return Name(text, latex)
    return Name(text, latex_text(text), ATOM if _WORD.fullmatch(text) else UNION)


def of_value(value: Any) -> Name:
    """A number, label, point or set as it is written."""
    if isinstance(value, tuple):
        return listing(map(of_value, value)).within(ATOM)
    if isinstance(value, set | frozenset | list | range):
        members = sorted(value, key=in_order) if isinstance(value, set | frozenset) else value
        return set_of([of_value(member) for member in members[:SHOWN]], len(value))
    if isinstance(value := printable(value), sp.Basic):
        binding = ATOM if value.is_Symbol or isinstance(value, sp.Set) else SUM
        return (
            of_value(int(value))
            if value.is_Integer
            else Name(str(value), TexPrinter().doprint(value), binding)
        )
    if isinstance(value, int | float | Fraction):
        text = f"{value:.12g}" if isinstance(value, float) else str(value)
        latex = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text).replace("inf", r"\infty")
        return Name(text, latex, SUM if value < 0 or isinstance(value, Fraction) or "e" in text else ATOM)
    if callable(value):
        name = getattr(value, "__name__", "f")
        return word(name if name.isidentifier() else "f")
    label = quoted(value) if isinstance(value, str) and not _WORD.fullmatch(value) else str(value)
    return Name(label, latex_text(label))


def in_order(value: Any) -> tuple[bool, Any]:
    """A key that sorts numbers by size, and labels after them."""
    return (False, value) if isinstance(value, int | float | Fraction) else (True, str(printable(value)))


def listing(names: Iterable[Name], total: int | None = None) -> Name:
    """Names with commas between them, cut short if there are many. They may be the first of `total`."""
    names = list(names)
    if len(names) == 1 and total in (None, 1):
        return names[0]
    if total is not None and total > len(names):
        names = [*names, Name(*_ELLIPSIS)]
    elif len(names) > SHOWN:
        names = [*names[:2], Name(*_ELLIPSIS), names[-1]]
    return Name(", ".join(n.text for n in names), ", ".join(n.latex for n in names), UNION)


def of_names(entries: Sequence[Name]) -> Name:
    """One name as it is, and several as a tuple."""
    return entries[0] if len(entries) == 1 else listing(entries).within(ATOM)


def set_of(members: Sequence[Name], total: int) -> Name:
    """A set of `total` members, of which these are the first."""
    return listing(members, total).inside("{{}}", r"\left\{{}\right\}") if total else Name("∅", r"\emptyset")


def infix(left: Name, operator: str, right: Name) -> Name:
    """left operator right, with the brackets that it needs. A long chain loses its beginning."""
    if operator == "**":
        base = left.within(ATOM)
        return Name(f"{base.text}^{right.within(ATOM).text}", f"{{{base.latex}}}^{{{right.latex}}}", POWER)
    text, latex, binding = _OPERATORS[operator]
    loosest = PRODUCT if operator in ("%", "//") else binding
    if binding == UNION:  # books do not agree that ∩ binds more tightly than ∪
        left, right = (name.within(ATOM) if name.binding == INTERSECTION else name for name in (left, right))
    left, right = left.within(loosest), right.within(loosest + (operator not in ("+", "and", "or", "join")))
    left, right = (Name(*_ELLIPSIS) if len(name.text) > _LONGEST else name for name in (left, right))
    return Name(left.text + text + right.text, left.latex + latex + right.latex, binding)


def applied(function: Name, *arguments: Name) -> Name:
    """f(x, y, …)."""
    inner = listing(Name(*_ELLIPSIS) if len(name.text) > _LONGEST else name for name in arguments)
    return Name(f"{function.text}({inner.text})", rf"{function.latex}\left({inner.latex}\right)")


def conditioned(operator: Name, subject: Name, given: Name) -> Name:
    """E[X | G] and the like."""
    return Name(
        f"{operator.text}[{subject.text} | {given.text}]",
        rf"{operator.latex}\left[{subject.latex} \,\middle|\, {given.latex}\right]",
    )


def entry(name: Name, k: int) -> Name:
    """The coordinate x[k]. In LaTeX coordinates are counted from 1, as in a book, so x[0] is x₁."""
    return indexed(name, Name(str(k), str(k + 1 if k >= 0 else k)))


def indexed(name: Name, index: Name) -> Name:
    """x[i], which is xᵢ in LaTeX."""
    base = name.within(ATOM)
    return Name(f"{base.text}[{index.text}]", f"{{{base.latex}}}_{{{index.latex}}}")


def equation(left: Name, right: Name) -> Name:
    """A name beside what it stands for, unless they read the same."""
    return (
        left
        if left.text == right.text
        else Name(f"{left.text} = {right.text}", f"{left.latex} = {right.latex}")
    )


def table(head: Sequence[Name], rows: Sequence[Sequence[Name]], total: int) -> Name:
    """A table of `total` rows, of which these are the first."""
    lines = [head, *rows]
    widths = [max(len(line[j].text) for line in lines) for j in range(len(head))]
    text = ["  ".join(n.text.ljust(w) for n, w in zip(line, widths, strict=True)).rstrip() for line in lines]
    latex = [" & ".join(name.latex for name in line) for line in lines]
    if total > len(rows):
        text.append(f"… ({total:,} rows in all)")
        latex.append(" & ".join([r"\vdots"] * len(head)))
    body = latex[0] + r" \\ \hline " + r" \\ ".join(latex[1:])
    return Name("\n".join(text), rf"\begin{{array}}{{{'|'.join('c' * len(head))}}}{body}\end{{array}}")


OMEGA = Name("ω", r"\omega")
SIGMA = Name("σ", r"\sigma")
PROBABILITY = Name("P", r"\mathbb{P}")
EXPECTATION = Name("E", r"\mathbb{E}")
