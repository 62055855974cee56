"""Users' words stay words: how plain text enters LaTeX, and how objects reach a notebook."""

import unicodedata
from fractions import Fraction
from itertools import groupby
from typing import Any

import sympy as sp

_SPECIAL = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _commands(characters: str, names: str) -> dict[str, str]:
    return {c: rf"\{name} " for c, name in zip(characters, names.split(), strict=True)}


#: Mathematical characters, which pdfLaTeX does not take as they are.
_MATHEMATICS = {
    **_commands("αβγδεζηθικλμ", "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu"),
    **_commands("νξπρστυφχψω", "nu xi pi rho sigma tau upsilon varphi chi psi omega"),
    **_commands("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"),
    **_commands("∫∏∞∝·×⊗∘↦→∅…±", "int prod infty propto cdot times otimes circ mapsto to emptyset ldots pm"),
    **_commands("≤≥≠≈≪⊥∈∉⊂⊆∪∩∧∨", "leq geq neq approx ll perp in notin subset subseteq cup cap wedge vee"),
    **{c: rf"\mathbb{{{letter}}}" for c, letter in zip("ℝℤℕℙ", "RZNP", strict=True)},
    **{c: f"{{}}_{{{index}}}" for c, index in zip("₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₙ₊", "0123456789ijkn+", strict=True)},
    **{c: f"{{}}^{{{power}}}" for c, power in zip("⁰⁴⁵⁶⁷⁸⁹⁻ⁿᶜ", "0456789-nc", strict=True)},
    **{c: f"{{}}^{{{power}}}" for c, power in zip("¹²³", "123", strict=True)},
    **_commands(
        "√∑∂∇∀∃¬⇒⇔≡∼∖‖ℓ",
        "surd sum partial nabla forall exists neg Rightarrow iff equiv sim setminus Vert ell",
    ),
    **_commands("ϵϕϑςΥ", "epsilon phi vartheta varsigma Upsilon"),
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο−′", "ABEZHIKMNOPTXo-'", strict=True)),
}


def latex_symbols(formula: str) -> str:
    """A LaTeX formula with commands in place of characters such as θ and ∞."""
    return formula.translate(str.maketrans(_MATHEMATICS))


#: LaTeX's accents, by the combining character, and its letters and marks that are not made with one.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LETTERS = _commands("ßøØæÆœŒłŁ§£", "ss o O ae AE oe OE l L S pounds") | dict(
    zip("–—‘’“”", ["--", "---", "`", "'", "``", "''"], strict=True)
)


def in_ascii(formula: str) -> str:
    """A LaTeX formula in ASCII alone. A character that LaTeX lacks is shown by its number in Unicode."""

    def spelled(character: str) -> str:
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and all(mark in _ACCENTS for mark in marks):
            for mark in marks:
                letter = rf"\{_ACCENTS[mark]}{{{letter}}}"
            return letter
        return _LETTERS.get(character, f"[U+{ord(character):04X}]")

    return "".join(c if c.isascii() else rf"\text{{{spelled(c)}}}" for c in latex_symbols(formula))


def latex_words(text: str) -> str:
    """`text` with LaTeX's special characters escaped."""
    return text.translate(str.maketrans(_SPECIAL))


def latex_text(text: str) -> str:
    """`text` as upright words inside a formula, with nothing in it left to interpret."""
    # MathJax has no \textbar, \textless or \textgreater, so these three are set as mathematics too.
    groups = groupby(text, lambda character: character in _MATHEMATICS or character in "|<>")
    runs = ((symbols, "".join(run)) for symbols, run in groups)
    parts = [latex_symbols(run) if symbols else rf"\text{{{latex_words(run)}}}" for symbols, run in runs]
    return parts[0] if len(parts) == 1 and parts[0].endswith("}") else "{" + "".join(parts) + "}"


#: Python may refuse to write an integer of more than 640 digits, and by default does so from 4,300 on.
_TOO_LONG = 10**640


def printable(value: Any) -> Any:
    """`value` with each number that is too long to write out rounded to 15 digits, for messages and reports.

    It may be a number, a formula, or a collection of these. Anything else comes back as it is.
    """
    if isinstance(value, int | Fraction | sp.Rational):
        fraction = sp.Rational(value.numerator, value.denominator)
        return fraction.evalf(15) if max(abs(fraction.p), fraction.q) >= _TOO_LONG else value
    if isinstance(value, sp.Basic | sp.MatrixBase):
        rounded = {r: short for r in value.atoms(sp.Rational) if (short := printable(r)) is not r}
        return value.xreplace(rounded)
    if type(value) is dict:
        return dict(map(printable, value.items()))
    return type(value)(map(printable, value)) if type(value) in (tuple, list, set, frozenset) else value


def quoted(label: str) -> str:
    """A label as it was typed, between quotation marks that it does not hold itself."""
    return next((mark + label + mark for mark in "'\"" if mark not in label), repr(str(label)))


class Typeset:
    """An object with a `_latex(printer)` method, which `bm.latex`, `sp.latex` and Jupyter all use."""

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {sp.latex(self)}$"
