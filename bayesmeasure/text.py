"""Users' words stay words: how plain text enters LaTeX, and how objects reach a notebook."""

import sympy as sp

_SPECIAL = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def latex_text(text: str) -> str:
    """`text` as upright words inside a formula, with nothing in it left to interpret."""
    return r"\text{" + "".join(_SPECIAL.get(character, character) for character in text) + "}"


class Typeset:
    """An object with a `_latex(printer)` method, which `sp.latex` and Jupyter then both use."""

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {sp.latex(self)}$"
