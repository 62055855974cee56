"""Equality, absolute continuity and divergence of measures in matrix form.

The parameters of a named law are fixed by the law, so two such laws are compared by their parameters.
"""

from typing import Any

import sympy as sp

from bayesmeasure.core import TOLERANCE, MeasureError, Verdict
from bayesmeasure.domains import containers
from bayesmeasure.matrices import summaries
from bayesmeasure.matrices.algebra import Reader, Tag, Words, identities, shown, written
from bayesmeasure.matrices.forms import independent_parts
from bayesmeasure.matrices.inference import evidence, solved
from bayesmeasure.matrices.laws import Law, Normal, NoShape, OnTheLine, Wishart
from bayesmeasure.matrices.network import Network, lifted
from bayesmeasure.measures import Measure, form_of_argument
from bayesmeasure.measures.densities import SPECIAL_EQUALITIES
from bayesmeasure.measures.kernels import has_hidden
from bayesmeasure.measures.summaries import divergences
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import ROUNDED, Conjunction, Facts
from bayesmeasure.symbolic import is_expression

_NAMES = {"mean": "means", "loc": "centres", "cov": "covariances", "df": "degrees of freedom"}


def equal(a: Any, b: Any, tol: float | None, facts: Facts) -> Verdict:
    """The verdict on two measures, matrices or scalar formulas."""
    if isinstance(a, Measure) or isinstance(b, Measure):
        return _equal_forms(form_of_argument(a), form_of_argument(b), tol, facts.constraints)
    reader = Reader()
    left, right = (
        reader.matrix(side) if is_expression(side) or containers.is_sequence(side) else reader.scalar(side)
        for side in (a, b)
    )
    if isinstance(left, Words) != isinstance(right, Words):
        matrix, number = (left, right) if isinstance(left, Words) else (right, left)
        if number == 0 and matrix.shape != (1, 1):
            left, right = matrix, Words.zero(*matrix.shape)
        elif matrix.shape == (1, 1):
            left, right = reader.scalar(a), reader.scalar(b)
        else:
            left, right = matrix, Words.number(number)
    elif isinstance(left, Words) and left.shape == right.shape == (1, 1):
        left, right = reader.scalar(written(left)), reader.scalar(written(right))
    return identities.agree(
        {"two sides": (left, right)}, set(), facts.constraints, _tolerance(tol, reader.inexact)
    )


def _tolerance(tol: float | None, inexact: bool) -> float | None:
    return TOLERANCE if tol is None and inexact else tol


@SPECIAL_EQUALITIES.rule(10)
def in_matrices(mu: Form, nu: Form) -> Verdict | None:
    return _equal_forms(mu, nu, None, ()) if any(f.is_whole or has_hidden(f) for f in (mu, nu)) else None


def _parameters(form: Form, network: Network) -> tuple[str, dict[str, Any]] | None:
    """The name of the family, and the parameters."""
    if isinstance(law := network.law, OnTheLine):
        return None if form.law is None else (form.law.family.__name__, form.law.params)
    return None if law is None else (law.name, law.params)


def _equal_forms(mu: Form, nu: Form, tol: float | None, where: Conjunction) -> Verdict:
    networks = [solved(lifted(form)) for form in (mu, nu)]
    shapes = [[node.law.shape for node in network.shown] for network in networks]
    if shapes[0] != shapes[1]:
        written_shapes = (", ".join(map(shown, each)) for each in shapes)
        return Verdict(
            "refuted", "Their points have different shapes: {} and {}.".format(*written_shapes), tuple(shapes)
        )
    symmetric = networks[0].symmetric | networks[1].symmetric
    conditions = tuple(c for c in (*mu.conditions, *nu.conditions, *where) if c != ROUNDED)
    first, second = map(_parameters, (mu, nu), networks)
    if first and second and first[0] == second[0] and first[1].keys() == second[1].keys():
        sides = {_NAMES.get(k, f"values of {k}"): (first[1][k], second[1][k]) for k in first[1]}
    else:
        point = [
            sp.Symbol(f"point{i}", **n.symbol.assumptions0)
            if n.style == "number"
            else sp.MatrixSymbol(f"point{i}", *n.law.shape)
            for i, n in enumerate(networks[0].shown)
        ]
        symmetric |= {
            x for x, node in zip(point, networks[0].shown, strict=True) if isinstance(node.law, Wishart)
        }
        sides = {
            "densities": tuple(
                evidence(n, zip(n.outputs, point, strict=True), True, "The point") for n in networks
            )
        }

    def again(side: Any, name: str) -> Any:
        """With the symbols symmetric that either measure takes to be so."""
        if not isinstance(side, Words):
            return Reader(symmetric).scalar(side)
        side = Reader(symmetric).matrix(written(side)) if side.symbols else side
        return side if name in ("means", "centres") or side == side.T else (side + side.T) * sp.S.Half

    pairs = {name: (again(left, name), again(right, name)) for name, (left, right) in sides.items()}
    return identities.agree(pairs, symmetric, conditions, _tolerance(tol, mu.inexact or nu.inexact))


def _laws(mu: Form, nu: Form) -> tuple[Law, Law]:
    first, second = (solved(lifted(form)).law for form in (mu, nu))
    if first is None or second is None or isinstance(first, OnTheLine) or isinstance(second, OnTheLine):
        raise NoShape("In matrix form, only normal, Student and Wishart laws are compared.")
    if first.shape != second.shape:
        raise MeasureError(
            f"The points of these measures are {shown(first.shape)} and {shown(second.shape)}."
        )
    return first, second


def supports(mu: Form, nu: Form, singular: bool) -> Verdict:
    """Whether μ ≪ ν, or whether they are `singular`. A law with a regular spread charges every open set."""
    laws = _laws(mu, nu)
    flat = [law.is_flat(mu.inexact or nu.inexact) for law in laws]
    if isinstance(laws[0], Wishart) != isinstance(laws[1], Wishart) or all(flat):
        return Verdict("undecided", "Both may live on subspaces. Substitute numbers for the symbols first.")
    if not any(flat):
        reason = "Both have a positive density against one base measure."
        return Verdict("refuted", reason, sp.S.UniversalSet) if singular else Verdict("proved", reason)
    summaries.require_plainly_singular(laws[flat.index(True)].matrices[-1])
    if singular:
        return Verdict("proved", "One lives on a subspace, which is null for the other.")
    centre, spread = map(written, laws[flat.index(True)].matrices)
    t = sp.MatrixSymbol(Tag("t"), *centre.shape)
    subspace = sp.ImageSet(sp.Lambda(t, centre + spread * t), sp.S.UniversalSet)
    witness = subspace if flat[0] else sp.Complement(sp.S.UniversalSet, subspace, evaluate=False)
    return Verdict("refuted", "One lives on a subspace, which is null for the other.", witness)


@divergences.kl.rule(10)
def of_normal_laws(mu: Form, nu: Form, facts: Facts) -> sp.Expr | None:
    if not (mu.is_whole or nu.is_whole):
        return None
    if len(factors := independent_parts(mu)) == len(others := independent_parts(nu)) > 1:
        return sp.Add(*(divergences.kl(a, b, facts) for a, b in zip(factors, others, strict=True)))
    p, q = _laws(mu, nu)
    if not isinstance(p, Normal) or not isinstance(q, Normal):
        raise NoShape("In matrix form, the divergence is known for normal laws only.")
    return summaries.divergence(p, q, mu.inexact or nu.inexact)
