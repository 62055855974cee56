"""Integration about the peaks of a smooth weight, in all its variables at once."""

__all__ = [
    "cubature", "grids", "landscape", "modes", "quasirandom", "sobol",
]  # fmt: skip
