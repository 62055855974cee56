"""The law after n steps, μKⁿ. For a symbol n it needs a closed form; no horizon is ever cut."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.answers import present
from bayesmeasure.core import MeasureError, Rules, UndecidedError, check
from bayesmeasure.domains import Function, points
from bayesmeasure.measures.kernels import binding
from bayesmeasure.measures.kernels.markov.flows import Flow, flow_for
from bayesmeasure.measures.kernels.markov.graphs import FEW_STATES, atoms_of, explored, graph_of
from bayesmeasure.measures.kernels.markov.recurrences import plain, times_power
from bayesmeasure.measures.kernels.markov.steps import Step, step_of
from bayesmeasure.measures.kernels.markov.transitions import Transition, atom, has_mass_one
from bayesmeasure.measures.operations import images
from bayesmeasure.measures.terms import Form, Pieces, Power, recognised
from bayesmeasure.regions import Piece, between, facts_of, integer, narrowed, nonnegative, positive, zero
from bayesmeasure.symbolic import Discrete, exact

if TYPE_CHECKING:
    from bayesmeasure.measures.kernels.kernel import Kernel

#: Up to this many steps, listing the states is quicker than finding a formula.
_FEW_STEPS = 30

#: after(transition, μ, n) is μKⁿ, for n ≥ 1.
after = Rules[Form]()


def evolved(transition: Transition, start: Form, n: sp.Expr) -> Form:
    """μKⁿ, for a whole number or a formula n ≥ 0."""
    if n == 0:
        return start
    if (law := after(transition, start, n)) is None:
        raise UndecidedError(
            f"No closed form was found for the law after {n} steps. Give a number of steps, or ask for "
            "a moment, as in E(X[n] ** 2)."
        )
    return law.marked(start.conditions, start.inexact).changed(normalised=start.normalised)


class Steps:
    """x ↦ Kⁿ(x)."""

    def __init__(self, kernel: Kernel, n: Any) -> None:
        self.transition, self.count = kernel._transition, exact(n, "The number of steps")
        whole = [integer(self.count), nonnegative(self.count)]
        if self.count.is_infinite or (conditions := narrowed(whole, facts_of())) is None:
            raise MeasureError(f"The number of steps must be a whole number ≥ 0, not {n}.")
        self.conditions = conditions

    def __call__(self, state: Any) -> Any:
        first = self.transition.kernel(state)
        start = atom(points.key(state)).marked(self.conditions + first._form.conditions, first._form.inexact)
        return first._of(evolved(self.transition, start, self.count))


@after.rule(10)
def on_finite_graph(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    if (n.is_Integer and n <= _FEW_STEPS and transition.matrix is None) or not (atoms := atoms_of(start)):
        return None
    if (graph := graph_of(transition, start, FEW_STATES)) is None:
        return None
    if n.is_Integer:
        return (flow := flow_for(graph, atoms, int(n))).law(flow.after(int(n)))
    return graph.law(Flow(graph, atoms).at(n, start.facts.given(*graph.conditions)))


def _from_each_state(step: Step, start: Form, law: Form, n: sp.Expr) -> Form:
    """∫ law dμ, for a law that holds the symbolic state and is right for n ≥ 1."""
    if len(start.pieces) == 1 and not (first := start.pieces[0]).variables:
        mixed = law.at(dict(zip(step.state, first.point, strict=True)))
    else:
        fresh = [piece.renamed() for piece in law.pieces]
        pieces = [
            first._replace(point=()).then(piece.at(dict(zip(step.state, first.point, strict=True))))
            for first in start.pieces
            for piece in fresh
        ]
        mixed = Pieces(pieces, start.dimension, start.conditions, law.inexact, start.normalised)
    if not start.facts.is_positive(n):
        pieces = [p.within(positive(n)) for p in mixed.pieces] + [p.within(zero(n)) for p in start.pieces]
        mixed = Pieces(pieces, start.dimension, start.conditions, law.inexact, start.normalised)
    return recognised(mixed.marked(step.facts.constraints, step.inexact))


def autoregression(step: Step) -> tuple[sp.Matrix, sp.Matrix, sp.Matrix] | None:
    """A, b and C, if the next state is normal with mean Ax + b and a fixed covariance C."""
    law = step.form and step.form.law
    if not law or law.family.__name__ not in ("Normal", "MultivariateNormal"):
        return None
    mean = sp.Matrix(points.flatten(law.params["mean"])).applyfunc(plain)
    spread = sp.Matrix(law.params["cov"] if "cov" in law.params else [law.params["sd"] ** 2]).applyfunc(plain)
    slope = mean.jacobian(step.state)
    if slope.has(*step.state) or spread.has(*step.state) or mean.has(sp.Piecewise, sp.floor, sp.sign):
        return None
    return slope, (mean - slope * sp.Matrix(step.state)).expand(), spread


def normal_like(step: Step, mean: Any, spread: sp.Matrix) -> Form:
    """The normal law on the states with this mean and covariance."""
    family = step.form.law.family  # type: ignore[union-attr]
    law = family(mean[0], var=spread[0]) if len(step.state) == 1 else family(list(mean), spread.tolist())
    return law._form.marked(step.facts.constraints, step.inexact)


@after.rule(20)
def of_autoregression(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    if n == 1 or not (step := _on_a_continuum(transition, start)) or not (found := autoregression(step)):
        return None
    A, b, C = found
    facts = step.facts.given(positive(n))

    def affine(first: Any, matrix: sp.Matrix, shift: sp.Matrix) -> list[sp.Expr]:
        """The n-th term of v ↦ matrix · v + shift."""
        square = sp.Matrix.vstack(matrix.T, shift.T).row_join(sp.Matrix([0] * matrix.rows + [1]))
        return times_power([*first, sp.S.One], square, n, facts, step.inexact)[:-1]

    spread = affine([0] * len(C), sp.kronecker_product(A, A), C.vec())
    law = normal_like(step, affine(step.state, A, b), sp.Matrix(spread).reshape(*C.shape))
    return _from_each_state(step, start, law.changed(conditions=step.facts.constraints), n)


def _on_a_continuum(transition: Transition, start: Form) -> Step | None:
    """The step, unless a first row shows at little cost that the chain moves among listed states."""
    if (atoms := atoms_of(start)) and transition.row(atoms.key(0)).size is not None:
        return None
    return step_of(transition, start)


@after.rule(30)
def of_independent_states(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    step = _on_a_continuum(transition, start)
    if not step or not step.form or not step.form.parameters.isdisjoint(step.state):
        return None
    return _from_each_state(step, start, step.form, n)


@after.rule(40)
def of_random_walk(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    """Xₙ = X₀ + a sum of n independent increments."""
    step = (
        _on_a_continuum(transition, start) if n.is_Integer and n <= _FEW_STEPS else step_of(transition, start)
    )
    if n == 1 or not step or not step.increment:
        return None
    increment = recognised(step.increment)
    if increment.size is not None and (len(table := increment.table.positive()) <= 2 or not n.is_Integer):  # type: ignore[union-attr]
        # How often each jump is taken is multinomial.
        counts = [Discrete("k") for _ in range(len(table) - 1)]
        counts = [*counts, n - sp.Add(*counts)]
        chances = (w**k / sp.factorial(k) for w, k in zip(table.weights_list(), counts, strict=True))
        jumps = sp.Matrix([points.coordinates(key) for key in table.keys()])  # noqa: SIM118
        where = tuple(c for k in counts for c in between(0, k, n))
        sums = [
            Piece(
                tuple(counts[:-1]),
                where,
                sp.factorial(n) * sp.Mul(*chances),
                tuple(sp.Matrix([counts]) * jumps),
            )
        ]
    elif increment.dimension == 1:
        sums = images.image(
            Power(increment, n, (), (positive(n),) * (not n.is_Integer)), Function(_sum)
        ).pieces  # type: ignore[assignment]
    else:
        return None
    pieces = [p._replace(point=tuple(map(sp.Add, step.state, p.point))) for p in sums]
    return _from_each_state(
        step, start, Pieces(pieces, start.dimension, step.facts.constraints, step.inexact, True), n
    )


def _sum(increments: Any) -> Any:
    return increments.sum()


@after.rule(50)
def state_by_state(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    if not n.is_Integer or not (atoms := atoms_of(start)):
        return None
    if (graph := explored(transition, atoms.keys(), depth=int(n))) is None:
        return None
    return (flow := flow_for(graph, atoms, int(n))).law(flow.after(int(n)))


def bound(transition: Transition, law: Form) -> binding.Bound:
    """The kernel along a law of the state, checked to be Markov there."""
    if atoms := atoms_of(law):
        for state in atoms.keys():  # noqa: SIM118
            transition.row(state)
    found = transition.kernel._bound(law)
    for source, form in found.branches:
        if source.variables and not has_mass_one(form.marked(source.where)):
            state = ", ".join(map(str, source.point))
            raise MeasureError(
                f"The kernel is not Markov: at the state {state} its mass is {present(form.mass)}."
            )
    return found


@after.rule(100)
def step_by_step(transition: Transition, start: Form, n: sp.Expr) -> Form | None:
    if not n.is_Integer:
        return None
    for _ in range(n):
        check()
        start = recognised(
            binding.mixture(start, bound(transition, start)).changed(normalised=start.normalised)
        )
    return start
