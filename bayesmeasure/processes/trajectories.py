"""The law of a Markov chain's path is μ(dx₀) K(x₀)(dx₁) K(x₁)(dx₂) …, by Ionescu-Tulcea's theorem.

It is kept as μ and K. Any finitely many entries have a law that is worked out when it is asked for.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import present
from bayesmeasure.core import MOST_COORDINATES, LimitError, MeasureError, check
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Dirac, Measure
from bayesmeasure.measures.kernels import Kernel, binding
from bayesmeasure.measures.kernels.markov.graphs import FEW_STATES, Graph, atoms_of, explored, graph_of
from bayesmeasure.measures.kernels.markov.powers import evolved
from bayesmeasure.measures.kernels.markov.steps import Step, step_of
from bayesmeasure.measures.kernels.markov.transitions import Transition, has_mass_one
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.operations import images
from bayesmeasure.measures.summaries import sampling
from bayesmeasure.measures.terms import Form, Listed, recognised
from bayesmeasure.regions import Conjunction, Piece, facts_of, integer, narrowed, nonnegative
from bayesmeasure.symbolic import exact, substitute
from bayesmeasure.tables import Table


class Trajectory(Form):
    """The first `length` states of a chain. Each state has `width` coordinates."""

    def __init__(
        self,
        initial: Form,
        kernel: Kernel,
        length: sp.Expr,
        conditions: Conjunction = (),
        inexact: bool = False,
    ) -> None:
        super().__init__(initial.conditions + conditions, initial.inexact or inexact, True)
        self.initial, self.kernel, self.length, self.width = initial, kernel, length, initial.dimension
        self.dimension = int(length) * self.width if length.is_Integer else length * self.width

    @property
    def transition(self) -> Transition:
        return self.kernel._transition

    @property
    def graph(self) -> Graph | None:
        """All that the chain can reach, if that is a short list or was given as one."""
        return graph_of(self.transition, self.initial, FEW_STATES)

    @property
    def step(self) -> Step | None:
        return step_of(self.transition, self.initial)

    @cached_property
    def rows(self) -> list[Form]:
        """Values of the kernel that show its symbols, and what it takes for granted."""
        if self.transition.matrix is not None:
            return []
        if self.transition.states is not None and (graph := self.graph) is not None:
            return [self.transition.row(state) for state in graph.states]
        if (atoms := atoms_of(self.initial)) is not None:
            first = [self.transition.row(state) for state in atoms.keys()[:FEW_STATES]]
            near = explored(
                self.transition,
                atoms.keys()[:FEW_STATES],
                FEW_STATES,
                depth=min(self.length - 1, 2) if self.length.is_Integer else 2,
            )
            return first if near is None else [self.transition.row(near.states[i]) for i in set(near.sources)]
        return [] if self.step is None else [form for _, form in self.step.cases]

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        found = set().union(
            self.length.free_symbols, *(form.parameters for form in (self.initial, *self.rows))
        )
        if (matrix := self.transition.matrix) is not None and matrix.is_symbolic:
            found |= sp.Tuple(*matrix.weights).free_symbols
        return found - set(self.step.state if atoms_of(self.initial) is None and self.step else ())

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return (), [self.initial, *self.rows[:1]]

    def entries(self, times: Sequence[sp.Expr], start: Form | None = None) -> Form:
        """The joint law of the states at some times, which do not decrease."""
        law = evolved(self.transition, (start or self.initial), times[0])
        for earlier, later in pairwise(times):
            check()
            kernel = self.kernel if later - earlier == 1 else self.kernel ** (later - earlier)
            if (atoms := atoms_of(law)) is not None:
                law = self._extended(law, atoms, later - earlier)
            else:
                law = binding.joint(law, binding.bind(law, Function(_FromLast(kernel, self.width))))
        return (
            law if len(times) == 1 else recognised(law.changed(normalised=(start or self.initial).normalised))
        )

    def _extended(self, law: Form, atoms: Table, gap: sp.Expr) -> Form:
        """A law on finitely many points, with the state a while after the last one."""
        rows: dict[Any, Form] = {}
        branches = []
        for key, weight in zip(atoms.keys(), atoms.weights_list(), strict=True):
            point = points.coordinates(key)
            if (last := points.key(point[-self.width :])) not in rows:
                here = Listed(Table.of([last], [1]), law.conditions, normalised=True)
                rows[last] = self.transition.row(last) if gap == 1 else evolved(self.transition, here, gap)
            branches.append(binding.Branch(Piece(weight=weight, point=point), rows[last]))
        conditions = tuple(c for row in (law, *rows.values()) for c in row.conditions)
        return binding.joint(
            law, binding.Bound(branches, conditions, any(r.inexact for r in (law, *rows.values())))
        )

    @cached_property
    def expanded(self) -> Form:
        if not self.length.is_Integer or self.dimension > MOST_COORDINATES:
            raise LimitError(
                f"A path of {self.length} states cannot be written out. Take a marginal, or ask about "
                "bm.joint(X=...).X."
            )
        return self.entries([sp.Integer(t) for t in range(self.length)])

    def _written_out(self) -> tuple[Piece, ...]:
        return self.expanded.pieces

    def _size(self) -> int | None:
        if (
            not self.length.is_Integer
            or self.length > MOST_COORDINATES
            or not (atoms := atoms_of(self.initial))
        ):
            return None
        if (graph := explored(self.transition, atoms.keys(), 10 * FEW_STATES, self.length - 1)) is None:
            return None
        return len(atoms) * int(np.bincount(graph.sources, minlength=1).max()) ** min(
            int(self.length) - 1, 200
        )

    def _table(self) -> Table:
        return self.expanded.table  # type: ignore[return-value]

    def at(self, values: Mapping[Any, Any]) -> Form:
        kernel = self.kernel._then(_Substituted(self.kernel, values))
        length = substitute(self.length, values)
        return Trajectory(self.initial.at(values), kernel, length, self._conditions_at(values), self.inexact)


class _FromLast:
    """A kernel of the last state, as a kernel of the whole path so far."""

    def __init__(self, kernel: Kernel, width: int) -> None:
        self.kernel, self.width = kernel, width

    def __call__(self, *path: Any) -> Measure:
        return self.kernel(*path[-self.width :])


class _Substituted:
    """A kernel with values for its symbols."""

    def __init__(self, kernel: Kernel, values: Mapping[Any, Any]) -> None:
        self.kernel, self.values = kernel, values

    def __call__(self, state: Any) -> Measure:
        return Measure._of(self.kernel(state)._form.at(self.values))


@images.marginal.rule(20, on=Trajectory)
def at_some_times(form: Trajectory, indices: Sequence[int]) -> Form:
    times = sorted({index // form.width for index in indices})
    places = [times.index(index // form.width) * form.width + index % form.width for index in indices]
    return images.marginal(form.entries(list(map(sp.Integer, times))), places).marked(
        form.conditions, form.inexact
    )


@sampling.draws.rule(20, on=Trajectory)
def step_by_step(form: Trajectory, n: int, rng: np.random.Generator) -> np.ndarray:
    def from_row(state: Any, count: int, rng: np.random.Generator) -> np.ndarray:
        return sampling.draws(form.transition.row(state), count, rng)

    # A sampler's kernel has a quicker way to draw than by its rows.
    path, draw = (
        [sampling.draws(form.initial, n, rng)],
        getattr(form.transition.function.function, "drawn", from_row),
    )
    for _ in range(int(form.length) - 1):
        together: dict[Any, list[int]] = {}
        for i, state in enumerate(path[-1].tolist()):
            together.setdefault(points.key(state), []).append(i)
        drawn = [draw(x, len(rows), rng) for x, rows in together.items()]
        path.append(
            np.concatenate(drawn)[np.argsort(np.concatenate(list(together.values())))] if n else path[0]
        )
    return np.hstack(path)


@NOTATIONS.rule(20, on=Trajectory)
def by_its_parts(form: Trajectory, notation: Notation) -> str:
    length = (
        []
        if form.length is sp.oo
        else [notation.choose("length=", r"\mathrm{length}{=}") + notation.value(form.length)]
    )
    return notation.call(
        "MarkovChain", notation.measure(form.initial), form.kernel._written(notation.latex), *length
    )


def MarkovChain(
    initial: Measure | Hashable,
    kernel: Kernel | Callable[..., Measure] | Mapping[Any, Measure],
    length: int | sp.Expr = sp.oo,
) -> Measure:
    """The law of the path X₀, X₁, … with X₀ ~ `initial` and Xₙ₊₁ ~ kernel(Xₙ).

    Parameters
    ----------
    initial : Measure or point
    kernel : Kernel, function or dict
        It must give a probability measure at each state that the chain can reach.
    length : int, symbol or ``sp.oo``
        The number of entries, X₀ included.

    Examples
    --------
    >>> X = bm.joint(X=bm.MarkovChain(3, lambda s: bm.Finite([s - 1, s + 1]))).X
    >>> T = bm.hitting_time(X, {0, 10})
    >>> bm.P(X[T] == 10), bm.E(T)
    (3/10, 21)
    """
    start = (initial if isinstance(initial, Measure) else Dirac(initial))._form
    if not has_mass_one(start):
        raise MeasureError(f"The initial law must have mass 1, not {present(start.mass, start.inexact)}.")
    count = exact(length, "The length")
    conditions = (
        ()
        if count is sp.oo
        else None
        if count.is_infinite
        else narrowed([integer(count), nonnegative(count)], facts_of())
    )
    if conditions is None:
        raise MeasureError(f"The length must be a whole number ≥ 0 or sp.oo, not {length}.")
    if count in (0, 1):
        return Measure._of(start) ** count
    kernel = kernel if isinstance(kernel, Kernel) else Kernel(kernel)
    form = Trajectory(start.changed(normalised=True), kernel, count, conditions)
    parts: list[Any] = [matrix] if (matrix := kernel._matrix) else form.rows
    own = set(form.step.state) if atoms_of(start) is None and form.step else set()
    taken = tuple(c for part in parts for c in part.conditions if not c.involves(*own))
    return Measure._of(form.marked(taken, any(part.inexact for part in parts)))
