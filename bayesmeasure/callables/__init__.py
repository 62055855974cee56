"""Reading a user's Python function: as a formula, as exact cases, or not at all.

A function means what calling it at the point gives. `Snapshot` fixes that meaning when the function is
given, and `read` runs it on stand-ins for the point, once for each way of answering the questions that it
asks of them. Whatever a stand-in cannot follow makes the function *opaque*, to be called on numbers only.
"""

from bayesmeasure.callables.code import author_of, signature_of
from bayesmeasure.callables.elementary import UFUNCS
from bayesmeasure.callables.reading import (
    MOST_PATHS,
    Path,
    Untraceable,
    ask,
    is_reading,
    note,
    noting,
    read,
    where_defined,
)
from bayesmeasure.callables.snapshot import Reach, Snapshot, frozen, reaches
from bayesmeasure.callables.stand_ins import Guarded, StandIn, guard, plain
from bayesmeasure.callables.tuples import METHODS, Point, Unlisted

__all__ = [
    "MOST_PATHS",
    "Path",
    "Snapshot",
    "Untraceable",
    "frozen",
    "is_reading",
    "note",
    "noting",
    "reaches",
    "read",
    "signature_of",
    "where_defined",
]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "METHODS", "UFUNCS", "Guarded", "Point", "Reach", "StandIn", "Unlisted", "ask", "author_of", "guard",
    "plain",
]  # fmt: skip
