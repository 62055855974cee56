"""Expressions: the few kinds that SymPy lacks, quick ways to build them, and enclosures of their values."""
