"""Integrals and sums with proved bounds on their errors.

`cubature` covers the range by boxes, and `growth` bounds those that reach a singular or an infinite end.
"""

__all__ = [
    "cubature",
]  # fmt: skip
