"""Integration along one axis at a time: slow in many variables, but safe at kinks, poles and far peaks."""

__all__ = [
    "cantor", "inversion", "iterated", "line", "panels", "survey", "tails",
]  # fmt: skip
