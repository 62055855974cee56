"""What a result rests on. Provenances join with ``|``, and no verdict is stronger than its provenance."""

from collections.abc import Mapping
from enum import Flag, auto


class Provenance(Flag):
    """What went into a measure or a result, beyond exact numbers and formulas.

    Examples
    --------
    >>> Provenance.FLOAT.allows_proof, (Provenance.FLOAT | Provenance.SAMPLED).allows_proof
    (True, False)
    """

    EXACT = 0
    #: A float was given. It stands for an exact number, so only the type of a result changes.
    FLOAT = auto()
    #: Some work was done in floats, such as a sum over many data.
    ROUNDED = auto()
    #: An opaque function was called at some points only.
    SAMPLED = auto()

    @property
    def allows_proof(self) -> bool:
        return not self & (Provenance.ROUNDED | Provenance.SAMPLED)


def provenance_of(*values: object) -> Provenance:
    """The join over some measures, random variables, models or results, or collections of them."""
    found = Provenance.EXACT
    for value in values:
        if isinstance(value, tuple | list | Mapping):
            found |= provenance_of(*(value.values() if isinstance(value, Mapping) else value))
        elif hasattr(type(value), "_provenance"):
            found |= value._provenance  # type: ignore[attr-defined]
    return found
