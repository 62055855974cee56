"""Measures on finitely many points, held in arrays: ∫ f dμ = Σᵢ f(xᵢ) wᵢ."""

from bayesmeasure.tables.laws import image_of, law_of
from bayesmeasure.tables.table import Table

__all__ = ["Table", "image_of", "law_of"]
