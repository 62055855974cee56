"""Measures, sets and formulas as a textbook writes them."""
