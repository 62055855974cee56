"""Integration along one axis at a time: slow in many variables, but safe at kinks, poles and far peaks."""
