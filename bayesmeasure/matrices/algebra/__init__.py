"""Matrix expressions with no probability in them: their normal form, their values and their identities.

======================  =====================================================================
`words`                 the normal form, a sum of products that do not commute
`reading`, `writing`    from SymPy's matrices and arrays to that form, and back
`floats`, `values`      its entries, trace and determinant, in floats or exactly
`definite`              whether it is a covariance
`identities`            whether two forms are equal
`operands`              what a user's function receives for a vector
======================  =====================================================================
"""

from bayesmeasure.matrices.algebra import definite, floats, identities, values
from bayesmeasure.matrices.algebra.definite import is_singular
from bayesmeasure.matrices.algebra.operands import Factor, Vector
from bayesmeasure.matrices.algebra.reading import Reader, Substitution, exact_scalar
from bayesmeasure.matrices.algebra.words import ONE, Atom, Letter, Word, Words, shown, symbols_of, transpose
from bayesmeasure.matrices.algebra.writing import Tag, decimals, is_variable, written

__all__ = [
    "ONE", "Atom", "Factor", "Letter", "Reader", "Substitution", "Tag", "Vector", "Word", "Words", "decimals",
    "definite", "exact_scalar", "floats", "identities", "is_singular", "is_variable", "shown", "symbols_of",
    "transpose", "values", "written",
]  # fmt: skip
