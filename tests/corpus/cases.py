"""All the cases."""

from corpus import formulas, spaces
from corpus.statements import cases_of

CASES = [
    *cases_of("formulas", formulas.TABLE),
    *cases_of("spaces", spaces.TABLE),
    *cases_of("ranges", spaces.RANGES),
]
