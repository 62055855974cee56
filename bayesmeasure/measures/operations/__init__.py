"""New measures from old, and integrals against them."""
