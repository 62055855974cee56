"""Measures, families, kernels, Radon–Nikodym derivatives and disintegration."""
