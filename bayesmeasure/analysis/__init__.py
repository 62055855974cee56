"""Formulas on a region: their behaviour at an end, proofs of identities, and writing them well."""
