"""Case number i of a topic and a seed: the same question every time."""

import warnings
from typing import NamedTuple

import numpy as np

from . import (
    chains,
    containers,
    edges,
    experiments,
    feedback,
    foreign,
    formulas,
    functions,
    hierarchies,
    information,
    limits,
    line,
    matrices,
    models,
    pairs,
    peaks,
    plane,
    samples,
    verdicts,
)
from .drawing import Draw
from .twins import NoAnswer


class Topic(NamedTuple):
    """The generators of a topic, which take turns, and how many cases one run draws from them."""

    questions: list
    cases: int


#: The numbers of cases share out about three minutes of processor time.
TOPICS = {
    "textbook": Topic(
        [q for m in (line, pairs, plane, formulas, models, feedback) for q in m.QUESTIONS], 1000
    ),
    "functions": Topic(functions.QUESTIONS, 300),
    "hierarchies": Topic(hierarchies.QUESTIONS, 60),
    "peaks": Topic(peaks.QUESTIONS, 28),
    "edges": Topic(edges.QUESTIONS, 280),
    "foreign": Topic(foreign.QUESTIONS, 300),
    "verdicts": Topic(verdicts.QUESTIONS, 90),
    "information": Topic(information.QUESTIONS, 140),
    "experiments": Topic(experiments.QUESTIONS, 100),
    "limits": Topic(limits.QUESTIONS, 60),
    "samples": Topic(samples.QUESTIONS, 100),
    "matrices": Topic(matrices.QUESTIONS, 100),
    "chains": Topic(chains.QUESTIONS, 100),
    "containers": Topic(containers.QUESTIONS, 180),
}


def drawn(topic, seed, i):
    """The case, and the values of its symbols."""
    questions = TOPICS[topic].questions
    for attempt in range(1000):
        draw = Draw(f"{seed} {i} {attempt}")
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                case = questions[i % len(questions)](draw)
        except (NoAnswer, OverflowError):
            continue
        return case, {name: value for name, value in draw.values.items() if name in case.source}
    raise NoAnswer
