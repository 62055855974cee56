"""a = b, in the sense that suits the objects: by value, by members, on every set, or almost everywhere."""

import inspect
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import sympy as sp

from bayesmeasure.answers import Finding, is_empty, over_data, tolerating, values_in, weakest
from bayesmeasure.checking.conclusions import at_most_checked, conjunction, verdict_of
from bayesmeasure.checking.conditions import in_each_case, within
from bayesmeasure.checking.identities import agree_as_reals
from bayesmeasure.checking.integrands import Formulas, charged
from bayesmeasure.checking.quantities import compare
from bayesmeasure.core import LimitError, MeasureError, NotIntegrableError, Rules, UndecidedError, Verdict
from bayesmeasure.domains import Function, indicator, is_condition, points
from bayesmeasure.measures import Measure, SignedMeasure, form_of_argument
from bayesmeasure.measures.densities import Pointwise, exact_value
from bayesmeasure.measures.kernels import Kernel, holds_matrices, matrices
from bayesmeasure.measures.terms import Region, dimension_of
from bayesmeasure.regions import Conjunction, Facts, Piece, Unsolved, example, facts_of, value_at, without
from bayesmeasure.spaces import Event, RandomVariable, SigmaAlgebra, almost_surely, maximum
from bayesmeasure.symbolic import Counted, Label, is_number

_TRUTHS = (bool, sp.logic.boolalg.BooleanAtom)
_SETS, _LISTS = (sp.Set, set, frozenset), (sp.FiniteSet, set, frozenset)
#: Points at which an inequality that cannot be solved is often an equation, as in eˣ ≥ 1 + x.
_LANDMARKS = (sp.S.Zero, sp.S.One)

#: EQUAL(a, b, ae, tol, facts) is the verdict on a = b, for all values of the symbols that the facts allow.
EQUAL = Rules[Verdict]()


def equal(
    a: object, b: object, ae: Measure | None = None, tol: float | None = None, where: sp.Basic | None = None
) -> Verdict:
    """Whether two objects are equal, however each is written.

    Parameters
    ----------
    a, b : number, formula, set, measure, random variable, event, σ-algebra, function or kernel
        Or tuples, arrays or matrices of these. Formulas and conditions must agree at all values of
        their symbols where both are defined and real, and random variables almost surely.
    ae : Measure, optional
        Functions, kernels, sets and formulas in one symbol need then agree only almost everywhere.
    tol : float, optional
        A relative tolerance. Without it exact inputs get none and floats get 1e-9. The error of an
        `Estimate` is allowed for as well.
    where : SymPy condition, optional
        The symbols range only over the values at which it holds. It may use `Eq`, ``&`` and ``|``.

    Returns
    -------
    Verdict
        If refuted, the witness is a point, a set, or a dict of exact values for the symbols.

    Examples
    --------
    >>> a, b = sp.symbols("a b", positive=True)
    >>> bm.equal(sp.beta(a + 1, b) / sp.beta(a, b), a / (a + b)).status
    'proved'
    >>> bm.equal(sp.Interval(0, 1), sp.Interval.Ropen(0, 1)).witness
    1
    >>> bm.equal(abs, lambda x: x, ae=bm.Exponential(1)).status
    'proved'
    >>> bm.equal(0.7616, sp.tanh(1), tol=1e-4).status
    'checked'
    """
    if tol is not None and not (isinstance(tol, Real | sp.Number) and 0 <= tol < math.inf):
        error = MeasureError if is_number(tol) else TypeError
        raise error(f"tol must be a number ≥ 0, not {tol!r}.")
    tol = None if tol is None else float(tol)
    if ae is not None:
        form_of_argument(ae, "ae")
    try:
        with tolerating(tol):
            verdict = in_each_case(where, lambda facts: EQUAL(a, b, ae, tol, facts))
    except (UndecidedError, LimitError, NotIntegrableError) as error:
        verdict = Verdict("undecided", str(error))
    stated = tol if tol is not None and verdict.status == "checked" else verdict.tolerance
    lhs, rhs = (None if inspect.isroutine(side) else side for side in (a, b))  # these have nothing to show
    return replace(verdict, lhs=lhs, rhs=rhs, tolerance=stated)


def _either(a: Any, b: Any, kind: Any) -> bool:
    return isinstance(a, kind) or isinstance(b, kind)


def _is_function(value: Any) -> bool:
    return isinstance(value, Mapping | sp.Lambda) or (callable(value) and not is_number(value))


def _refuse_ae(ae: Measure | None) -> None:
    if ae is not None:
        raise TypeError("ae= is for functions, kernels, sets and formulas.")


@EQUAL.rule(5)
def as_matrices(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    return matrices.equal(a, b, tol, facts) if ae is None and holds_matrices(a, b) else None


@EQUAL.rule(8)
def as_signed(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    if not _either(a, b, SignedMeasure):
        return None
    _refuse_ae(ae)
    return within(a.equals(b) if isinstance(a, SignedMeasure) else b.equals(a), facts)


@EQUAL.rule(10)
def as_measures(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    if not _either(a, b, Measure):
        return None
    _refuse_ae(ae)
    form_of_argument(b if isinstance(a, Measure) else a, "What is compared with a measure")
    left, right = (
        side._of(side._form.marked(facts.constraints)) if facts.constraints else side for side in (a, b)
    )
    return _measures(left, right, tol, facts)


@EQUAL.rule(20)
def on_a_space(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    if not _either(a, b, RandomVariable | Event | SigmaAlgebra):
        return None
    _refuse_ae(ae)
    return within(_on_a_space(a, b, tol), facts)


@EQUAL.rule(30)
def as_sets(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    return _sets(a, b, ae, facts) if _either(a, b, _SETS) else None


@EQUAL.rule(35)
def as_inequality(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    """An inequality equals True if it always holds. Whether a strict one does is left to the next rule."""
    claim, truth = (a, b) if isinstance(a, sp.Rel) else (b, a)
    if (
        ae is not None
        or not isinstance(claim, sp.Le | sp.Ge | sp.Lt | sp.Gt)
        or not isinstance(truth, _TRUTHS)
    ):
        return None
    claim = claim if truth else claim.negated
    verdict = compare(claim.lts, "≤", claim.gts, facts)
    return verdict if verdict.status == "refuted" or isinstance(claim, sp.Le | sp.Ge) else None


@EQUAL.rule(40)
def as_conditions(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    if not any(stated := [isinstance(side, sp.Basic) and is_condition(side) for side in (a, b)]):
        return None
    left, right = (
        indicator(side) if is_stated else side for side, is_stated in zip((a, b), stated, strict=True)
    )
    return EQUAL(left, right, ae, tol, facts)


@EQUAL.rule(50)
def as_functions(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    if not (_is_function(a) or _is_function(b) or ae is not None):
        return None
    if any(_is_kernel(side, ae) for side in (a, b)):
        return within(Kernel(a).equals(b, ae=ae), facts)
    return _functions(a, b, ae, facts)


@EQUAL.rule(60)
def entry_by_entry(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict | None:
    return _sequences(a, b, tol, facts) if points.is_sequence(a) or points.is_sequence(b) else None


@EQUAL.rule(100)
def by_value(a: Any, b: Any, ae: Measure | None, tol: float | None, facts: Facts) -> Verdict:
    return compare(a, "=", b, facts, tol)


def _measures(a: Measure, b: Measure, tol: float | None, facts: Facts) -> Verdict:
    verdict = a.equals(b)
    if verdict.status == "refuted" and (values := values_in(verdict)):
        sets = {"the measures": replace(verdict, reason="This set shows it.", steps={})}
        reason = verdict.reason.replace("the witness", "a set")
        return replace(verdict, reason=reason, witness=_with_the_rest(values, a, b), steps=sets)
    if verdict.status != "undecided" or a.family is None or a.family is not b.family:
        return verdict
    # Equal parameters make equal measures, even where densities cannot be probed.
    assert a.params is not None and b.params is not None
    steps = {name: EQUAL(value, b.params[name], None, tol, facts) for name, value in a.params.items()}
    by_parameters = conjunction(steps, "They are members of one family, with the same parameters.")
    return verdict if by_parameters.status == "refuted" else by_parameters


def _with_the_rest(values: dict[Any, sp.Expr], a: Measure, b: Measure) -> dict[Any, sp.Expr]:
    """The values, with admissible ones for the symbols that played no part in the refutation."""
    with suppress(LimitError, Unsolved):
        forms = [side._form.at(values).at(values) for side in (a, b)]  # x[0] appears once n is a number
        rest = tuple(s for form in forms for s in form.parameters if not over_data([s]))
        found = example(Piece(point=rest), facts_of(forms[0].conditions + forms[1].conditions))
        return values | {s: exact_value(value) for s, value in (found or {}).items() if s not in values}
    return values


def _on_a_space(a: Any, b: Any, tol: float | None) -> Verdict:
    if _either(a, b, SigmaAlgebra) or (isinstance(a, Event) and isinstance(b, Event)):
        if _either(a, b, SigmaAlgebra) and not (isinstance(a, SigmaAlgebra) and isinstance(b, SigmaAlgebra)):
            raise TypeError("A σ-algebra can be compared only with another, such as bm.sigma(X).")
        return conjunction({"left ⊆ right": a <= b, "right ⊆ left": b <= a}, "Each holds the other.")
    X, Y = (side.indicator if isinstance(side, Event) else side for side in (a, b))
    X, Y = (X, Y) if isinstance(X, RandomVariable) else (Y, X)
    verdict: Verdict = X.equals(Y)
    if tol is None or verdict.status == "proved":
        return verdict
    Y = 0 * X + Y
    pairs = zip(X, Y, strict=True) if len(X._values) > 1 else [(X, Y)]
    near = (almost_surely(abs(x - y) <= sp.Rational(tol) * maximum(abs(x), abs(y))) for x, y in pairs)
    steps = {f"coordinate {i}": step for i, step in enumerate(near)}
    return at_most_checked(conjunction(steps, "They agree almost surely, within the tolerance."))


def _nesting(value: Any) -> tuple[Any, ...]:
    """How the entries are grouped. A group of one is its entry, so a column is a row."""
    if not points.is_sequence(value):
        return ()
    groups = tuple(map(_nesting, value.tolist() if hasattr(value, "tolist") else value))
    return groups[0] if len(groups) == 1 else groups


def _sequences(a: Any, b: Any, tol: float | None, facts: Facts) -> Verdict:
    left, right = points.flatten(a), points.flatten(b)
    if len(left) != len(right):
        return Verdict("refuted", f"They have {len(left)} and {len(right)} entries.")
    # Two tuples are points, and products are flat.
    if not (isinstance(a, tuple) and isinstance(b, tuple)) and _nesting(a) != _nesting(b):
        return Verdict("refuted", "They have different shapes.")
    steps = {}
    for i, (x, y) in enumerate(zip(left, right, strict=True)):
        steps[f"entry {i}"] = step = EQUAL(x, y, None, tol, facts)
        if step.status == "refuted":
            return replace(step, reason=f"Entry {i}: {step.reason}", witness=i)
    return replace(conjunction(steps, "They agree entry by entry."), steps={})


def _domain(dimension: int, ae: Measure | None, facts: Facts) -> tuple[list[Piece], Facts]:
    """Where two objects must agree: on what `ae` charges, or else at every point."""
    if ae is not None:
        return charged(ae._form), ae._form.facts.given(*facts.constraints)
    variables = tuple(Counted("x") for _ in range(dimension))
    return [Piece(variables, point=variables)], facts


def _width(members: Any) -> int | None:
    """How many coordinates the points of a set have, if it shows that."""
    if not isinstance(members, _SETS) or members in (sp.S.EmptySet, sp.S.UniversalSet, set()):
        return None
    return dimension_of(members)


def _is_listed(members: Any, beside: Any) -> bool:
    """Whether a set lists its members, or is a range that is little longer than such a set beside it."""
    if isinstance(members, sp.Range) and isinstance(beside, _LISTS) and not members.free_symbols:
        return bool(members.size <= 2 * len(beside))
    return isinstance(members, _LISTS)


def _keys(members: Iterable[Any]) -> dict[Hashable, None]:
    return dict.fromkeys(map(points.key, members))


def _in_one_only(a: Collection[Hashable], b: Collection[Hashable]) -> list[Hashable]:
    return [key for key in a if key not in b] + [key for key in b if key not in a]


def _members_in(region: Piece, members: Region, facts: Facts) -> list[Conjunction]:
    """The cases in which the region's point is a member. A number is never a label."""
    cases = members.at(region.point, facts.given(*region.where))
    return [where for where in cases if not any(c.relation == "==" and c.expr.has(Label) for c in where)]


def _sets(a: Any, b: Any, ae: Measure | None, facts: Facts) -> Verdict:
    A, B = Region(a), Region(b)
    if a == b:
        return Verdict("proved", "They are the same set.")
    widths = {width for width in map(_width, (a, b)) if width is not None}
    if len(widths) > 1:
        # Points of different lengths are different, so such sets are equal only if both are empty.
        return conjunction(
            {"left": _sets(a, set(), None, facts), "right": _sets(b, set(), None, facts)}, "Both are empty."
        )
    regions, facts = _domain(min(widths, default=1), ae, facts)
    if ae is None:
        # Labels lie in no region of numbers, so listed members are asked about one by one.
        listed = [_keys(side) for side in (a, b) if _is_listed(side, beside=b if side is a else a)]
        if len(listed) == 2:
            regions, keys = [], _in_one_only(*listed)
        else:
            keys = [*(listed[0] if listed else ()), *((t,) * min(widths, default=1) for t in _LANDMARKS)]
        regions = [Piece(point=points.coordinates(key)) for key in keys] + regions

    def one_sided() -> Iterator[Finding]:
        for region in regions:
            first, second = (_members_in(region, side, facts) for side in (A, B))
            for where in without(first, second, facts) + without(second, first, facts):
                yield is_empty(region.within(*where), facts)

    holds = "They have the same members" if ae is None else "They differ by a null set"
    verdict = verdict_of(weakest(one_sided()), holds, "Only one of them has a member")
    labelled = ae is None and any(entry.has(Label) for region in regions for entry in region.point)
    if labelled and (A.predicate or B.predicate) and verdict.status != "refuted":
        return Verdict("undecided", "A predicate does not show which other labels it accepts. Give ae=.")
    return verdict


def _is_kernel(f: Any, ae: Measure | None) -> bool:
    """Whether f returns measures. Only a call at a point of its domain can tell."""
    if isinstance(f, Mapping):
        return any(isinstance(value, Measure) for value in f.values())
    if isinstance(f, Kernel | Pointwise) or not _is_function(f):
        return isinstance(f, Kernel)
    function = Function(f)
    regions, facts = _domain(len(function.names) or 1, ae, facts_of())
    for region in regions[:1]:
        for seed in range(4):
            try:
                values = example(region, facts, seed) or {}
                return isinstance(function(points.key([value_at(e, values) for e in region.point])), Measure)
            except (ValueError, ArithmeticError, Unsolved):  # the point may lie outside its domain
                continue
    return False


def _as_function(f: Any, symbols: set[sp.Symbol]) -> Formulas:
    """A function as it is, a number as a constant, and a formula as a function of its one symbol."""
    if _is_function(f):
        return Formulas(f)
    if not is_number(f):
        raise TypeError(f"A function cannot be compared with {type(f).__name__} {f!r}.")
    if len(symbols) > 1:
        raise TypeError("A formula in several symbols is not a function of one point. Use sp.Lambda.")
    return Formulas(sp.Lambda(tuple(symbols), f) if symbols else lambda point: f)


def _functions(a: Any, b: Any, ae: Measure | None, facts: Facts) -> Verdict:
    symbols = set().union(*(getattr(side, "free_symbols", ()) for side in (a, b) if not _is_function(side)))
    f, g = (_as_function(side, symbols) for side in (a, b))
    tables = [side for side in (a, b) if isinstance(side, Mapping)]
    if tables and ae is None:
        keys = list(map(_keys, tables))
        if only := _in_one_only(keys[0], keys[-1]):
            return Verdict("refuted", f"Only one of them is defined at {only[0]}.", only[0])
        regions = [Piece(point=points.coordinates(key)) for key in keys[0]]
    else:
        widths = [
            s._dimension if isinstance(s, Pointwise) else len(h.function.names) for s, h in ((a, f), (b, g))
        ]
        regions, facts = _domain(max(*widths, 1), ae, facts)
    extent = "everywhere" if ae is None else "almost everywhere"
    findings = (finding for region in regions for finding in _on_region(f, g, region, facts))
    return f.judged(g.judged(verdict_of(weakest(findings), f"They agree {extent}", "They differ")))


def _on_region(f: Formulas, g: Formulas, region: Piece, facts: Facts) -> Iterator[Finding]:
    left, right = f.point_at(region.point), g.point_at(region.point)
    if len(left) != len(right):
        yield is_empty(region, facts)
    for x, y in zip(left, right, strict=False):
        if isinstance(x, Label) or isinstance(y, Label):
            yield Finding("proved") if x == y else is_empty(region, facts)
        else:
            yield agree_as_reals(region, x, y, facts, f.inexact or g.inexact)
