"""Integration about the peaks of a smooth weight, in all its variables at once."""
