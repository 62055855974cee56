"""Steps, each a sentence and some formulas, written once for plain text, LaTeX and notebooks."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bayesmeasure.core import NullSetError, Typeset, latex_symbols, latex_text
from bayesmeasure.measures.notation import Notation
from bayesmeasure.spaces import Name

_WIDTH = 100
#: The steps that a short derivation does without.
_ASIDES = ("Check", "Null sets", "Result")


class Writer:
    """Writes each of the library's objects in both notations at once."""

    def __init__(self, inexact: bool) -> None:
        self.notations = [Notation(latex, inexact, digits=6) for latex in (False, True)]

    def __call__(self, write: Callable[..., str], *objects: Any) -> Name:
        """The result of a method of `Notation`, such as `Notation.measure`."""
        text, latex = (write(notation, *objects) for notation in self.notations)
        return Name(text, latex)

    def value(self, value: Any) -> Name:
        return self(Notation.value, value)


def _filled(pattern: str, entries: Sequence[str]) -> str:
    return "".join(a + b for a, b in zip(pattern.split("□"), [*entries, ""], strict=True))


def _as_latex(pattern: str) -> str:
    """A pattern of `maths` in LaTeX, with a thin space before each differential."""
    pattern = re.sub(r"d(?=[μν])|(?<=[□)]) d", lambda found: found[0].replace(" ", r"\,"), pattern)
    pattern = re.sub(r"(?<=□)·(?=□)", r"\\,", pattern)  # a product needs no dot
    pattern = pattern.replace("C∞", "C_∞").replace("Σ", r"\sum").replace("|", r"\mid ")
    pattern = latex_symbols(pattern.replace("E[", r"\mathbb{E}[").replace(",  ", r",\quad "))
    return re.sub(r"(?<=[a-z]) (?=[ _()/}\\])|(?<=C)\{\}", "", pattern)  # as a person would type it


def maths(pattern: str, *entries: Name) -> Name:
    r"""A formula from a pattern in Unicode, with a □ for each entry, and ``\{`` for a brace that is seen."""
    text = re.sub(r"\\([{}])", r"\1", pattern)
    return Name(
        _filled(text, [entry.text for entry in entries]),
        latex_symbols(_filled(_as_latex(pattern), [entry.latex for entry in entries])),
    )


def words(pattern: str, *entries: Name) -> Name:
    """A sentence from a pattern, whose formulas stand between dollar signs."""
    waiting, text, latex = list(entries), "", ""
    for i, part in enumerate(pattern.split("$")):
        if i % 2:
            formula = maths(part, *(waiting.pop(0) for _ in range(part.count("□"))))
            text, latex = text + formula.text, latex + f"${formula.latex.strip()}$"
        else:
            text, latex = text + part, latex + part
    return Name(text, latex)


def phrase(text: str) -> Name:
    """Words inside a formula."""
    return Name(text, latex_text(text))


class Step(NamedTuple):
    """One step of a derivation. Each part has its `text` and its `latex`."""

    title: Name
    sentence: Name
    formulas: tuple[Name, ...]

    def __repr__(self) -> str:
        head = textwrap.fill(f"{self.title.text}. {self.sentence.text}", _WIDTH, break_long_words=False)
        return "\n".join([head, *(textwrap.indent(formula.text, "    ") for formula in self.formulas)])


def step(title: str, sentence: str | Name, *formulas: Name) -> Step:
    return Step(words(title), words(sentence) if isinstance(sentence, str) else sentence, formulas)


@dataclass(frozen=True, repr=False)
class Derivation(Typeset):
    """The steps to a result. It comes from `explain`.

    Attributes
    ----------
    steps : tuple
        Each has a ``title``, a ``sentence`` and ``formulas``.

    Examples
    --------
    >>> model = bm.Model(bm.Gamma(3, rate=2), lambda rate: bm.Poisson(rate))
    >>> bm.explain(model, 4).steps[-1]
    Posterior. This derivative times the prior is
        μ_{Θ|X}(·|x) = Gamma(7, rate=3)
    """

    steps: tuple[Step, ...]
    _outcome: Any

    @property
    def result(self) -> Any:
        """The posterior or the conditional expectation. For data in C₀ or C∞ it raises `NullSetError`.

        Examples
        --------
        >>> bm.explain(bm.Model(bm.Uniform(0, 1), bm.Bernoulli), 1).result
        Beta(2, 1)
        """
        if isinstance(self._outcome, NullSetError):
            raise self._outcome
        return self._outcome

    def __repr__(self) -> str:
        numbered = (f"{n:2}. " + repr(s).replace("\n", "\n    ") for n, s in enumerate(self.steps, start=1))
        return "\n".join(numbered)

    def short(self) -> "Derivation":
        """The last three formulas that lead to the result, for a paper.

        Examples
        --------
        >>> model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
        >>> len(bm.explain(model, 7).short().steps)
        3
        """
        shown = [s for s in self.steps if s.formulas and s.title.text not in _ASIDES] or self.steps[-1:]
        return replace(self, steps=tuple(s._replace(formulas=s.formulas[-1:]) for s in shown[-3:]))

    def latex(self) -> str:
        r"""An ``enumerate`` environment to paste into a paper. It needs `amsmath` and `amssymb`.

        Examples
        --------
        >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Bernoulli(theta))
        >>> print(*bm.explain(model, 1).latex().splitlines()[-3:], sep="\n")
        \item \textbf{Posterior.} This derivative times the prior is
        \[ \mu_{\Theta\mid X}(\cdot\mid x) = \operatorname{Beta}\left(2, 1\right) \]
        \end{enumerate}
        """
        lines = []
        for title, sentence, formulas in self.steps:
            lines += [rf"\item \textbf{{{title.latex}.}} {sentence.latex}"]
            lines += [rf"\[ {_gathered(formulas)} \]"] if formulas else []
        return "\n".join([r"\begin{enumerate}", *lines, r"\end{enumerate}"])

    def _repr_markdown_(self) -> str:
        blocks = []
        for n, (title, sentence, formulas) in enumerate(self.steps, start=1):
            blocks += [f"**{n}. {title.latex}.** {sentence.latex}"]
            blocks += [f"$$\n{_gathered(formulas)}\n$$"] if formulas else []
        return "\n\n".join(blocks)

    def _latex(self, printer: Any) -> str:
        rows = (
            f"{'' if i else latex_text(s.title.text)} & {formula.latex}"
            for s in self.steps
            for i, formula in enumerate(s.formulas)
        )
        return r"\begin{array}{ll}" + r" \\ ".join(rows) + r"\end{array}"


def _gathered(formulas: Sequence[Name]) -> str:
    body = latex_symbols(r" \\ ".join(formula.latex for formula in formulas))
    body = re.sub(r"\\\\ (?!\\hline)", r"\\\\[4pt] ", body)  # room for fractions in adjacent rows
    body = body.replace(r"\hline ", r"\hline \rule{0pt}{2.8ex}")
    return body if len(formulas) == 1 else rf"\begin{{gathered}} {body} \end{{gathered}}"
