"""Sample paths take the chain's steps, and a graph shows each edge with its weight."""

import matplotlib
import numpy as np
import sympy as sp
from matplotlib.figure import Figure

import bayesmeasure as bm

matplotlib.use("Agg")


def test_paths_of_a_walk_move_by_its_steps():
    law = bm.MarkovChain(5, lambda s: bm.Finite([s - 1, s + 2]), length=20)
    for obj, start, steps in [(law, 5, {-1, 2}), (10 * bm.joint(X=law).X, 50, {-10, 20})]:
        heights = [line.get_ydata() for line in bm.plot(obj, Figure().subplots()).lines]
        assert {path[0] for path in heights} == {start}
        assert set(np.diff(heights).ravel()) == steps


def test_graph_names_the_states_and_weighs_the_edges():
    K = bm.Kernel(
        {"$a$": bm.Finite({"$a$": sp.Rational(1, 3), "b": sp.Rational(2, 3)}), "b": bm.Dirac("$a$")}
    )
    texts = [text.get_text() for text in bm.plot(K, Figure().subplots()).texts]
    assert sorted(filter(None, texts)) == ["1", "1/3", "2/3", r"\$a\$", "b"]
