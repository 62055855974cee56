"""Draw the picture that the README and the manual open with: ``python docs/readme_picture.py``."""

from pathlib import Path

from matplotlib import pyplot

import bayesmeasure as bm

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
bm.plot(bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta)), 7, ax=left)
bm.plot(bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta)), ax=right)
left.set_title("Binomial(10, θ), given x = 7", fontsize="medium")
right.set_title("Uniform(0, θ): the evidence and its null sets", fontsize="medium")
figure.savefig(Path(__file__).parent / "_static" / "bayes_update.png", dpi=100)
