"""What it means for an object to print as mathematics."""

import re

import sympy as sp


def assert_sound_latex(latex):
    """Every group is closed in order, and nothing is left that pdfLaTeX cannot read."""
    depth = 0
    for character in re.sub(r"\\.", "", latex):
        depth += {"{": 1, "}": -1}.get(character, 0)
        assert depth >= 0, latex
    assert depth == 0, latex
    assert len(re.findall(r"\\left\b", latex)) == len(re.findall(r"\\right\b", latex)), latex
    assert all(character < "\u0100" or character in "–—’" for character in latex), latex
    assert not re.search(r"(?<!\\)[%#]", latex), latex


def assert_prints_as_mathematics(obj):
    plain, latex = repr(obj), sp.latex(obj)
    for text in (plain, latex):
        assert text.strip()
        assert " at 0x" not in text
        assert "Dummy" not in text
    assert not latex.startswith(r"\mathtt{\text{"), "this is SymPy's way with objects it cannot typeset"
    assert_sound_latex(latex)
    assert latex in obj._repr_latex_()
