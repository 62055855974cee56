"""The example that the README runs."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_example_prints_the_published_and_the_symbolic_answers_whatever_the_encoding():
    printed = subprocess.run(
        [sys.executable, ROOT / "docs" / "examples" / "bayes_theorem.py"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)},
        capture_output=True,
        check=True,
        encoding="utf-8",
    ).stdout
    for expected in ("0.529984", "Beta(3, 2)", "Beta(α + k, β", "0.446", "0.415 to 0.477", "0 lies in C∞"):
        assert expected in printed
