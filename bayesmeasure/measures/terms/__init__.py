"""The lazy terms that a measure is made of, and the sets, data and functions that meet them."""

from bayesmeasure.measures.terms.applying import (
    MOST_CALLS,
    as_number,
    as_point,
    at_point,
    holds_almost_everywhere,
    named,
    real_valued,
    required,
    sample_points,
    values_on,
)
from bayesmeasure.measures.terms.cases import by_cases
from bayesmeasure.measures.terms.forms import Form, Law, Listed, Member, Mixture, Pieces, Power, Product
from bayesmeasure.measures.terms.nesting import require_shape
from bayesmeasure.measures.terms.observations import (
    Observation,
    for_floats,
    near_steps,
    observed,
    of_coordinates,
    on_floats,
)
from bayesmeasure.measures.terms.recognition import (
    BY_OTHER_MEANS,
    FAMILIES,
    canonical_pieces,
    gathered,
    is_numerical,
    member,
    recognised,
    shaped,
    varying_part,
    with_plain_bounds,
)
from bayesmeasure.measures.terms.sets import Region, as_set, dimension_of, of_keys, where_true
from bayesmeasure.measures.terms.sheets import (
    VARIABLE_OF,
    Kind,
    Sheet,
    position,
    positions,
    sheets_of,
    where_positive,
)
from bayesmeasure.measures.terms.substitution import substituted
from bayesmeasure.measures.terms.symbols import for_all_symbols

__all__ = [
    "BY_OTHER_MEANS", "FAMILIES", "MOST_CALLS", "VARIABLE_OF", "Form", "Kind", "Law", "Listed", "Member",
    "Mixture", "Observation", "Pieces", "Power", "Product", "Region", "Sheet", "applying", "as_number",
    "as_point", "as_set", "at_point", "by_cases", "canonical_pieces", "cases", "dimension_of",
    "for_all_symbols", "for_floats", "forms", "gathered", "holds_almost_everywhere", "is_numerical",
    "member", "named", "near_steps", "observed", "of_coordinates", "of_keys", "on_floats", "position",
    "positions", "real_valued", "recognised", "require_shape", "required", "sample_points", "shaped",
    "sheets_of", "substituted", "values_on", "varying_part", "where_positive", "where_true",
    "with_plain_bounds",
]  # fmt: skip
