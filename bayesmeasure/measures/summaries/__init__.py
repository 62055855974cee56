"""What only a probability measure has: moments, quantiles, a mode and draws."""
