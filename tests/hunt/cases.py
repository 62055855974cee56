"""Case number i of a seed: the same question every time."""

import warnings

import numpy as np

from . import feedback, formulas, line, models, pairs, plane
from .drawing import Draw
from .twins import NoAnswer

QUESTIONS = [q for module in (line, pairs, plane, formulas, models, feedback) for q in module.QUESTIONS]


def drawn(seed, i):
    """The case, and the values of its symbols."""
    for attempt in range(1000):
        draw = Draw(f"{seed} {i} {attempt}")
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                case = QUESTIONS[i % len(QUESTIONS)](draw)
        except (NoAnswer, OverflowError):
            continue
        return case, {name: value for name, value in draw.values.items() if name in case.source}
    raise NoAnswer
