"""The example that the README runs."""

import runpy
from pathlib import Path


def test_the_example_prints_the_published_and_the_symbolic_answers(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "docs" / "examples" / "bayes_theorem.py"))
    printed = capsys.readouterr().out
    for expected in ("0.529984", "Beta(3, 2)", "Beta(α + k, β", "0.446", "0.415 to 0.477", "0 lies in C∞"):
        assert expected in printed
