"""Measures on finitely many points, held in arrays: ∫ f dμ = Σᵢ f(xᵢ) wᵢ."""

from bayesmeasure.tables.laws import image_of, law_of
from bayesmeasure.tables.table import MOST_OUTCOMES, Table

__all__ = ["MOST_OUTCOMES", "Table", "image_of", "law_of"]
