"""Measure-theoretic probability and Bayes' theorem."""
