"""The sizes past which a call is a `LimitError`. The manual's page on limits lists them for users."""

#: The digits of a closed form, and of a result that is found numerically.
MOST_DIGITS, MOST_DIGITS_FOUND = 10_000, 200
#: The dimensions of an integral that are left after closed forms.
MOST_DIMENSIONS = 10

#: The points of a table.
MOST_OUTCOMES = 20_000_000
#: The 64-bit numbers in a table, over all its points.
MOST_ENTRIES = 5 * MOST_OUTCOMES
#: The bits in the exact law of a sum, over all its weights.
MOST_BITS = 4 * 10**9

#: The coordinates and the pieces of a measure that is written out.
MOST_COORDINATES, MOST_PIECES = 2000, 50_000
#: The coordinates of the argument of an opaque map or kernel.
MOST_OPAQUE = 60
#: The numbers that one call of `sample` returns.
MOST_DRAWN = 10**8

#: The draws from a Dirichlet process whose joint law is written out, and the sets that P is asked about.
MOST_TIED, MOST_SHARES = 7, 40
#: The states of a chain that are listed one by one, and those of which a formula in n is found.
MOST_STATES, MOST_IN_RECURRENCE = 200_000, 60

#: The coordinates of a probability space, each of which is a symbol of its own.
MOST_VARIABLES = 100_000
#: The cases of a formula that goes through the atoms of a σ-algebra one by one.
MOST_CASES = 5000
#: The coordinates of data for which C₀ and C∞ are worked out as sets.
MOST_IN_NULL_SETS = 12
#: The points of a space on which `falsify` searches.
MOST_POINTS = 12
#: The outcomes of a finite space that a picture shows one by one.
MOST_PICTURED = 5000
