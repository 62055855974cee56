"""One module for each library whose distributions become measures. Each has a `measure_of`."""

__all__ = [
    "conversion",
]  # fmt: skip
