"""Integrals, sums, inequalities and inverses of expressions: exact first, then numerical."""
