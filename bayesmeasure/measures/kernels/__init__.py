"""Kernels t ↦ K(t), and the joint measures and mixtures that they make."""
