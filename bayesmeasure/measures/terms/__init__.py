"""The lazy terms that a measure is made of, and the sets, data and functions that meet them."""
