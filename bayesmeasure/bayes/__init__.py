"""Bayes' theorem: models, the evidence, the null sets C₀ and C∞, and posteriors."""

from bayesmeasure.bayes.evidence import evidence_cases, joint_pieces
from bayesmeasure.bayes.factors import bayes_factor
from bayesmeasure.bayes.likelihoods import Given, OfKernel
from bayesmeasure.bayes.model import KINDS, Model
from bayesmeasure.bayes.versions import Version

__all__ = [
    "KINDS", "Given", "Model", "OfKernel", "Version", "bayes_factor", "evidence", "evidence_cases",
    "joint_pieces",
]  # fmt: skip
