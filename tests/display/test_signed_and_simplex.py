"""Pictures of a signed measure, and of a law of three shares."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import bayesmeasure as bm


def test_a_signed_measure_is_drawn_on_both_sides_of_the_axis():
    ax = bm.plot(bm.Normal(0, 1) - bm.Normal(2, 1), ax=Figure().subplots())
    curves = {line.get_label(): line.get_xydata() for line in ax.lines}
    for name, side in (("positive part", 1), ("negative part", -1)):
        x, y = curves[name][np.isfinite(curves[name][:, 1])].T
        assert (side * (1 - x) >= 0).all()
        assert y == pytest.approx((np.exp(-(x**2) / 2) - np.exp(-((x - 2) ** 2) / 2)) / np.sqrt(2 * np.pi))
    assert {"positive Hahn set", "negative Hahn set"} <= set(ax.get_legend_handles_labels()[1])


def test_the_contours_of_a_dirichlet_law_surround_its_mode():
    ax = bm.plot(bm.Dirichlet([3, 3, 17]), ax=Figure().subplots())
    innermost = ax.collections[-1].get_paths()[-1]
    assert innermost.contains_point((0.5, 0.8 * np.sqrt(3) / 2))
    assert not innermost.contains_point((0.5, 0.3))
