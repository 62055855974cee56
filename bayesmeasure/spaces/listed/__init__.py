"""Finite spaces whose outcomes are listed: a function is a column, and a σ-algebra a partition."""

from bayesmeasure.spaces.listed.space import Listed

__all__ = ["Listed"]
