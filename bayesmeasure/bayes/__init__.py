"""Bayes' theorem: models, the evidence, the null sets C₀ and C∞, and posteriors."""
