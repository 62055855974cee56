"""μ ≪ ν, μ ⊥ ν and μ = ν, through the Lebesgue decomposition μ = μ_continuous + μ_singular.

Two sheets see each other only if their coordinates are of the same kinds, and then only where
they overlap. So the continuous part is μ on the like sheets of ν, and the singular part is the rest.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import sympy as sp

from bayesmeasure.answers import (
    TOLERANCE,
    Finding,
    agree,
    decide,
    differ,
    failing_for,
    is_empty,
    partition,
    sign,
    tolerating,
    weakest,
)
from bayesmeasure.core import (
    LimitError,
    MeasureError,
    Provenance,
    Rules,
    UndecidedError,
    Verdict,
    all_of,
    allowance,
    provenance_of,
)
from bayesmeasure.domains import points
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities.witnesses import at_parameters, cylinder, exact_value, telling_set
from bayesmeasure.measures.terms import (
    Form,
    Kind,
    Listed,
    Pieces,
    Power,
    Product,
    Sheet,
    as_set,
    for_all_symbols,
    of_keys,
    positions,
    where_positive,
)
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    all_smoothed,
    defined,
    disjoint,
    example,
    facts_of,
    narrowed,
    shadow,
    smoothed,
    value_at,
    without,
)
from bayesmeasure.symbolic import Counted, Held, Label, Opaque, substitute
from bayesmeasure.tables import Table, divergences

_RANK = {"pinned": 0, "cantor": 1, "lebesgue": 2}
#: Products with more coordinates than this are compared factor by factor.
_MOST_AT_ONCE = 4
#: The most points of a table that a witness lists.
_MOST_SHOWN = 1000
#: How far a few roundings may move a float, relative to its size.
_ROUNDING = 1e-14


def support(sheet: Sheet, facts: Facts) -> list[Conjunction]:
    """Where the sheet's density is positive, up to null sets, as constraints on the `positions`."""
    diffuse = {
        y for y, kind in zip(positions(len(sheet.kinds)), sheet.kinds, strict=True) if kind != "pinned"
    }
    exactly = sheet.fibre.weight.free_symbols - diffuse
    try:
        union = where_positive(sheet.fibre, facts, exactly)
        return [
            w
            for where in union
            for w in (
                shadow(Piece(sheet.fibre.variables, where), facts) if sheet.fibre.variables else [where]
            )
        ]
    except Unsolved:
        raise UndecidedError("The support of this measure could not be worked out.") from None


def same_space(mu: Form, nu: Form) -> Facts:
    empty = any(form.size == 0 for form in (mu, nu) if isinstance(form, Listed | Pieces) and form.law is None)
    if mu.dimension != nu.dimension and not empty:
        raise MeasureError(f"The measures live on points with {mu.dimension} and {nu.dimension} coordinates.")
    return facts_of(mu.conditions + nu.conditions)


def tables(mu: Form, nu: Form) -> tuple[Table, Table] | None:
    """The two measures as tables of numbers, if both are."""
    if isinstance(mu, Listed) and isinstance(nu, Listed) and not (mu.rows.is_symbolic or nu.rows.is_symbolic):
        return mu.rows, nu.rows
    return None


def _counts_a_continuum(form: Form) -> bool:
    return any(isinstance(v, Counted) for piece in form.pieces for v in piece.variables)


def _seeing(nu: Form, kinds: tuple[Kind, ...]) -> list[Sheet]:
    """The sheets of ν that can see one of these kinds. Counting the points of an interval sees any."""
    extra = "pinned" if _counts_a_continuum(nu) else None
    return [
        s for s in nu.sheets if all(own in (kind, extra) for own, kind in zip(s.kinds, kinds, strict=False))
    ]


def _split(mu: Form, nu: Form, facts: Facts) -> Iterator[tuple[Sheet, list[Piece], list[Piece]]]:
    """Each sheet of μ, with its pieces that ν sees and those that it does not."""
    supports = {
        kinds: [where for sheet in _seeing(nu, kinds) for where in support(sheet, facts)]
        for kinds in {sheet.kinds for sheet in mu.sheets}
    }
    for sheet in mu.sheets:
        seen, unseen = [], []
        for piece in smoothed(sheet.unfolded(), facts, weight=False):
            values = dict(zip(positions(mu.dimension), piece.point, strict=True))
            for where in where_positive(piece, facts):
                known = facts.given(*where)
                covers = [
                    w
                    for cover in supports[sheet.kinds]
                    if (w := narrowed(defined(cover, values), known)) is not None
                ]
                seen += [piece._replace(where=where + w) for w in disjoint(covers, known)]
                unseen += [piece._replace(where=w) for w in without([where], covers, facts)]
        yield sheet, seen, unseen


def decomposition(mu: Form, nu: Form) -> tuple[Form, Form]:
    """(continuous, singular)."""
    facts, inexact = same_space(mu, nu), mu.inexact
    if both := tables(mu, nu):
        continuous, rest = divergences.decomposition(*both)
        return Listed(continuous, inexact=inexact), Listed(rest, inexact=inexact)
    if _is_opaque(mu, nu):
        raise UndecidedError(
            "An opaque density may vanish anywhere, so the decomposition cannot be worked out."
        )
    found = [(seen, unseen) for _, seen, unseen in _split(mu, nu, facts)]
    smooth = [all_smoothed((p for row in found for p in row[i]), facts, weight=False) for i in (0, 1)]
    sides = [[piece for piece in side if is_empty(piece, facts).status != "proved"] for side in smooth]
    forms = [Pieces(pieces, mu.dimension, facts.constraints, inexact) for pieces in sides]
    return (mu if not sides[1] else forms[0]), (mu if not sides[0] else forms[1])


def _is_opaque(*forms: Form) -> bool:
    return Provenance.SAMPLED in provenance_of(forms)


def aligned(mu: Form, nu: Form, above: int = _MOST_AT_ONCE) -> list[tuple[Form, Form]] | None:
    """Matching factors of two products with more than `above` coordinates."""
    if isinstance(mu.dimension, int) and mu.dimension <= above:
        return None
    if (
        isinstance(mu, Power)
        and isinstance(nu, Power)
        and mu.count == nu.count
        and not (mu.columns or nu.columns)
    ):
        return [(mu.factor, nu.factor)]
    if isinstance(mu, Product | Power) and isinstance(nu, Product | Power):
        a, b = mu.factors, nu.factors
        if [f.dimension for f in a] == [f.dimension for f in b]:
            return list(zip(a, b, strict=True))
    return None


@for_all_symbols
def absolutely_continuous(mu: Form, nu: Form) -> Verdict:
    """μ ≪ ν. A witness has ν(A) = 0 < μ(A)."""
    facts = same_space(mu, nu)
    if (pairs := aligned(mu, nu)) is not None and all(a.mass != 0 for a, _ in pairs):
        steps = {
            f"factor {i}": absolutely_continuous(a.marked(facts.constraints), b)
            for i, (a, b) in enumerate(pairs)
        }
        return cylinder(all_of(steps, "Each factor is absolutely continuous."), pairs)
    if both := tables(mu, nu):
        if missed := divergences.decomposition(*both)[1].positive().take(slice(_MOST_SHOWN)).keys():
            return Verdict("refuted", "These points have mass under μ and none under ν.", of_keys(missed))
        return Verdict("proved", "Every atom of μ is an atom of ν.")
    try:
        if _is_opaque(mu, nu):
            return _by_probing(mu, nu, facts, singular=False)
        sheet, finding = _first_with_mass(
            ((sheet, unseen) for sheet, _, unseen in _split(mu, nu, facts)), facts
        )
        if sheet is None:
            return _holding(finding, "μ has a density against ν wherever it has mass.")
        values, when = at_parameters(finding)
        witness = _unseen_set(sheet, finding, nu, values, facts)
    except UndecidedError as error:
        return Verdict("undecided", str(error))
    return _refuted(f"The witness has positive measure under μ and is null for ν{when}.", witness, values)


def _refuted(reason: str, witness: Any, values: dict[sp.Symbol, sp.Expr]) -> Verdict:
    return failing_for(Verdict("refuted", reason, witness), {s: exact_value(v) for s, v in values.items()})


def _first_with_mass(
    parts: Iterable[tuple[Sheet, list[Piece]]], facts: Facts
) -> tuple[Sheet | None, Finding]:
    """The first sheet whose pieces are not all null, with a point of one; or None, and how sure that is."""
    findings = []
    for sheet, pieces in parts:
        findings.append(weakest(is_empty(piece, facts) for piece in pieces))
        if findings[-1].status == "refuted":
            return sheet, findings[-1]
    return None, weakest(findings)


def _holding(finding: Finding, reason: str) -> Verdict:
    if finding.status == "undecided":
        return Verdict("undecided", "No point was found at which to compare the measures.")
    checked = finding.status == "checked"
    return Verdict(
        finding.status,
        reason + " This was tried at scattered points." * checked,
        tolerance=TOLERANCE if checked else None,
    )


def _unseen_set(
    sheet: Sheet, finding: Finding, nu: Form, values: dict[sp.Symbol, sp.Expr], facts: Facts
) -> Any:
    assert finding.piece is not None
    if all(kind == "pinned" for kind in sheet.kinds) and not any(
        isinstance(v, Counted) for v in finding.piece.variables
    ):
        return of_keys([points.key(finding.point)])
    rank = sum(map(_RANK.__getitem__, sheet.kinds))
    # A sheet of ν with more dimensions gives this one no mass anyway.
    holes = [w for s in nu.sheets if sum(map(_RANK.__getitem__, s.kinds)) <= rank for w in support(s, facts)]
    numeric_holes = (
        [w for w in holes if not any(c.expr.has(Label) for c in w)]
        if not any(isinstance(e, Label) for e in finding.point)
        else holes
    )
    rest = [tuple(defined(w, values)) for w in without(support(sheet, facts), numeric_holes, facts)]
    return as_set(rest, positions(len(sheet.kinds)), facts_of())


@for_all_symbols
def singular(mu: Form, nu: Form) -> Verdict:
    """μ ⊥ ν. A witness is a set on which μ has mass and is absolutely continuous."""
    facts = same_space(mu, nu)
    if (pairs := aligned(mu, nu)) is not None:
        steps = [singular(a.marked(facts.constraints), b) for a, b in pairs]
        if (found := next((step for step in steps if step.status != "refuted"), None)) is not None:
            return found
        return Verdict("refuted", "No pair of factors is singular.", sp.S.UniversalSet)
    if both := tables(mu, nu):
        if shared := divergences.decomposition(*both)[0].positive().take(slice(_MOST_SHOWN)).keys():
            return Verdict("refuted", "These points have mass under both measures.", of_keys(shared))
        return Verdict("proved", "The measures share no atom.")
    try:
        if _is_opaque(mu, nu):
            return _by_probing(mu, nu, facts, singular=True)
        if _counts_a_continuum(mu):
            mu, nu = nu, mu
        sheet, finding = _first_with_mass(((sheet, seen) for sheet, seen, _ in _split(mu, nu, facts)), facts)
        if sheet is None:
            return _holding(finding, "The measures live on sets whose intersection is null.")
        values, when = at_parameters(finding)
        theirs = [where for other in _seeing(nu, sheet.kinds) for where in support(other, facts)]
        overlap = [tuple(defined(a + b, values)) for a in support(sheet, facts) for b in theirs]
        witness = as_set(overlap, positions(mu.dimension), facts_of())
    except UndecidedError as error:
        return Verdict("undecided", str(error))
    return _refuted(f"Both measures have a positive density on the witness{when}.", witness, values)


def density_cases(form: Form, kinds: tuple[Kind, ...], facts: Facts) -> list[Case]:
    return [
        c
        for s in form.sheets
        if s.kinds == kinds
        for c in (
            integrate(s.fibre, sp.S.One, facts, patient=False)
            if s.fibre.variables
            else [Case(s.fibre.weight, s.fibre.where)]
        )
    ]


def _side_by_side(mu: Form, nu: Form, facts: Facts) -> Iterator[tuple[Sheet, Piece, sp.Expr, sp.Expr]]:
    """Regions that cover both measures, each with the two densities on it."""
    for kinds in dict.fromkeys(sheet.kinds for sheet in mu.sheets + nu.sheets):
        both = [density_cases(form, kinds, facts) for form in (mu, nu)]
        for where in dict.fromkeys(case.where for cases in both for case in cases):
            sheet = Sheet(kinds, Piece((), where))
            for piece in smoothed(sheet.unfolded(), facts):
                values = dict(zip(positions(len(kinds)), piece.point, strict=True))
                for part, a, b in _overlaid(both, values, facts.given(*piece.where)):
                    yield sheet, piece.within(*part), a, b


def _overlaid(
    both: list[list[Case]], values: dict[sp.Symbol, sp.Expr], facts: Facts
) -> Iterator[tuple[Conjunction, sp.Expr, sp.Expr]]:
    """The regions on which each of two sums of cases is one formula, after a substitution."""
    here = [
        [
            Case(value, w)
            for value, where in cases
            if (w := narrowed(defined(where, values), facts)) is not None
        ]
        for cases in both
    ]

    def total_on(cases: list[Case], known: Facts) -> sp.Expr:
        applying = (
            v for v, w in cases if all(known.holds(c) if c.expr.free_symbols else decide(c) for c in w)
        )
        return sp.Add(*(substitute(value, values) for value in applying))

    for _, part in partition([Case(sp.Dummy(), where) for cases in here for _, where in cases], facts):
        yield part, total_on(here[0], facts.given(*part)), total_on(here[1], facts.given(*part))


def _by_probing(mu: Form, nu: Form, facts: Facts, singular: bool) -> Verdict:
    """For opaque densities: look for a point where μ's is positive and ν's is (or, for ≪, is not)."""
    for sheet, piece, a, b in _side_by_side(mu, nu, facts):
        for seed in range(1, 60):
            try:
                values = example(piece, facts, seed)
            except Unsolved:
                return Verdict("undecided", "An opaque set cannot be searched.")
            if values is None:
                break
            if sign(value_at(a, values)) > 0 and (sign(value_at(b, values)) > 0) == singular:
                if not singular and b.has(Opaque):
                    return Verdict(
                        "undecided", "An opaque density evaluates to 0 somewhere, which may be underflow."
                    )
                return Verdict(
                    "refuted",
                    "The densities at the witness show it.",
                    as_set([sheet.fibre.where], positions(mu.dimension), facts)
                    if singular
                    else _unseen_set(sheet, Finding("refuted", piece, values), nu, {}, facts),
                )
    return _holding(Finding("checked"), "No point contradicts it.")


def identical(mu: Form, nu: Form) -> bool:
    """Whether the two are written alike, with numbers that came from floats compared as floats."""
    if mu.law is None or nu.law is None or mu.law.family is not nu.law.family:
        return mu is nu
    rounded = mu.inexact or nu.inexact
    a, b = (points.flatten(list(form.law.params.values())) for form in (mu, nu))  # type: ignore[union-attr]
    return len(a) == len(b) and all(
        x == y or (rounded and (x - y).has(Held) and x.is_number and y.is_number and float(x) == float(y))
        for x, y in zip(a, b, strict=True)
    )


#: SPECIAL_EQUALITIES(μ, ν) is the verdict on μ = ν where pieces cannot give it. These may all decline.
SPECIAL_EQUALITIES = Rules[Verdict | None]()


@allowance()
def equal(mu: Form, nu: Form) -> Verdict:
    """μ = ν. A witness is a set that they measure differently."""
    if (mu.law is not None and mu.law == nu.law) or mu is nu:
        return Verdict(
            "proved", "They are the same member of one family." if mu.law else "They are the same measure."
        )
    special = SPECIAL_EQUALITIES(mu, nu)
    return _equal(mu, nu) if special is None else special


def _rounded_alike(mu: Form, nu: Form) -> bool:
    """Whether they are members of one family whose parameters differ by no more than floats round.

    Far in its tails a narrow density would magnify that beyond any tolerance.
    """
    if mu.law is None or nu.law is None or mu.law.family is not nu.law.family:
        return False
    a, b = (points.flatten(list(law.params.values())) for law in (mu.law, nu.law))
    with tolerating(_ROUNDING):
        return len(a) == len(b) and all(
            x == y or ((x - y).has(Held) and x.is_number and y.is_number and not differ(x, y, True))
            for x, y in zip(a, b, strict=True)
        )


@for_all_symbols
def _equal(mu: Form, nu: Form) -> Verdict:
    if mu.law is not None and mu.law == nu.law:
        return Verdict("proved", "They are the same member of one family.")
    if mu.dimension != nu.dimension and 0 not in (mu.mass, nu.mass):
        return Verdict(
            "refuted",
            f"They live on points with {mu.dimension} and {nu.dimension} coordinates.",
            sp.S.UniversalSet,
        )
    facts, inexact = facts_of(mu.conditions + nu.conditions), mu.inexact or nu.inexact
    if (pairs := aligned(mu, nu)) is not None:
        steps = {f"factor {i}": equal(a.marked(facts.constraints), b) for i, (a, b) in enumerate(pairs)}
        by_factors = all_of(steps, "The factors are equal.")
        # Factors that are not normalised may differ, and yet have one product: 2μ ⊗ ν = μ ⊗ 2ν.
        if by_factors.status == "proved" or (mu.normalised and nu.normalised):
            return cylinder(by_factors, pairs)
    if both := tables(mu, nu):
        return _equal_tables(*both, inexact)
    if inexact and _rounded_alike(mu, nu):
        return Verdict("checked", "Their parameters agree up to rounding.", tolerance=_ROUNDING)
    try:
        findings = []
        for sheet, piece, a, b in _side_by_side(mu, nu, facts):
            findings.append(finding := agree(piece, a, b, facts, inexact))
            if finding.status == "refuted":
                values, when = at_parameters(finding)
                witness = telling_set(mu, nu, sheet, finding, values, inexact)
                return _refuted(f"They give the witness different measures{when}.", witness, values)
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))
    return _holding(weakest(findings), "Their densities agree almost everywhere.")


def _equal_tables(mu: Table, nu: Table, inexact: bool) -> Verdict:
    if mu.same(nu):
        return Verdict("proved", "Every point has the same mass under both.")
    for key, p, q in divergences.differences(mu, nu):
        if differ(p, q, inexact):
            return Verdict("refuted", "They give the witness different masses.", of_keys([key]))
        if inexact:  # the other masses agree at least as well
            break
    return Verdict(
        "checked", "Every point has the same mass under both, to within the tolerance.", tolerance=TOLERANCE
    )
