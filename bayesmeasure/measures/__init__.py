"""Measures, families, kernels, Radon–Nikodym derivatives and disintegration."""

from bayesmeasure.measures.constructors import Cantor, Counting, Dirac, Finite, Lebesgue
from bayesmeasure.measures.derivatives import (
    f_divergence,
    hellinger,
    is_sigma_finite,
    kl_divergence,
    lebesgue_decomposition,
    quotient,
    radon_nikodym,
    renyi_divergence,
    total_variation,
)
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.measures.products import OVER_COLUMNS, as_column, product
from bayesmeasure.measures.signed import SignedMeasure
from bayesmeasure.measures.stieltjes import Stieltjes
from bayesmeasure.measures.wrapped import Wrapped, form_of

__all__ = [
    "OVER_COLUMNS", "Cantor", "Counting", "Dirac", "Finite", "Lebesgue", "Measure", "SignedMeasure",
    "Stieltjes", "Wrapped", "as_column", "chart", "f_divergence", "form_of", "form_of_argument",
    "hellinger", "is_sigma_finite", "kl_divergence", "lebesgue_decomposition", "product", "quotient",
    "radon_nikodym", "renyi_divergence", "total_variation",
]  # fmt: skip
