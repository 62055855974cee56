"""The named families. Each is defined once, by its support and density; everything else follows
from those.
"""
