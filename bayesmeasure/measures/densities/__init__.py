"""Densities against a base measure, and what rests on them: ≪, equality and disintegration."""
