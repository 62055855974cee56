"""The class of measures in matrix form. What it does not answer itself goes to the law written out."""

from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MOST_DRAWN, LimitError, MeasureError, Verdict
from bayesmeasure.domains import Function
from bayesmeasure.matrices import comparisons, families, images, inference, laws, summaries
from bayesmeasure.matrices.algebra import Reader, Words, floats, values
from bayesmeasure.matrices.forms import (
    MOST_WRITTEN_OUT,
    Whole,
    independent_parts,
    measure_for,
    seen,
)
from bayesmeasure.matrices.laws import Law, Normal, NoShape, Wishart
from bayesmeasure.matrices.network import Network, Style, arguments_for, called, lifted
from bayesmeasure.measures import Lebesgue, Measure, form_of_argument
from bayesmeasure.measures.summaries import divergences
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import integer, narrowed, nonnegative

#: What a function may raise when it is handed a whole vector and wants numbers.
REFUSALS = (TypeError, ValueError, AttributeError, IndexError, NotImplementedError)


class MatrixMeasure(Measure):
    """A measure whose point holds a whole vector or matrix."""

    @cached_property
    def _network(self) -> Network:
        return lifted(self._raw)

    @property
    def _law(self) -> Law:
        if (law := self._network.law) is None:
            if len(self._network.outputs) == 1:
                # This fails again, and says why.
                return inference.Elimination(self._network, *self._network.outputs).law()
            raise NoShape("This is the law of several variables in matrix form. Take the marginal of one.")
        return law

    @property
    def _has_tuples(self) -> bool:
        """Whether it can be written out in coordinates."""
        law = self._network.law
        return law is not None and self._network.nodes[0].style == "tuple" and law.is_explicit

    def _seen(self, matrix: Words) -> Any:
        return seen(matrix, self._network.nodes[0].style, self._raw.inexact)

    @property
    def family(self) -> Any:
        law = self._network.law
        return None if law is None or law.count is not None else getattr(families, law.name)

    @property
    def params(self) -> dict[str, Any] | None:
        if self.family is None:
            return None
        return {
            "shape" if name == "spread" else name: self._seen(v)
            if isinstance(v, Words)
            else laws.number(v, self._raw.inexact)
            for name, v in self._law.params.items()
        }

    @property
    def base(self) -> Measure:
        rows, columns = (law := self._law).shape
        if isinstance(law, Wishart):
            return Lebesgue() ** (rows * (rows + 1) / 2)
        return super().base if law.is_flat(self._raw.inexact) else Lebesgue() ** (rows * columns)

    @property
    def atoms(self) -> Any:
        return sp.S.EmptySet if self._law.matrices[-1] else super().atoms

    def __mul__(self, other: Any) -> Measure:
        if isinstance(other, Measure):
            return measure_for(self._network.beside(lifted(other._form).renamed()))
        return super().__mul__(other)

    def __rmul__(self, other: Any) -> Measure:
        if isinstance(other, Measure):
            return measure_for(lifted(other._form).beside(self._network.renamed()))
        return super().__rmul__(other)

    def __pow__(self, n: Any) -> Measure:
        count, network = Reader().scalar(n, "The number of factors"), self._network
        if (conditions := narrowed([integer(count), nonnegative(count)], self._raw.facts)) is None:
            raise MeasureError(f"The number of factors must be a whole number ≥ 0, not {n}.")
        if count != 0 and isinstance(law := network.law, Normal) and law.count is None:
            style: Style = "entries" if network.nodes[0].style == "tuple" else "expression"
            return self._of(
                Whole(
                    Network.of(
                        replace(law, count=count), style, network.conditions + conditions, network.inexact
                    )
                )
            )
        if not count.is_Integer or count > MOST_WRITTEN_OUT:
            raise LimitError(
                f"Of the laws in matrix form, only a normal one has more than {MOST_WRITTEN_OUT} copies."
            )
        product = Network()
        for _ in range(count):
            product = product.beside(network.renamed())
        return measure_for(product) if count else Lebesgue() ** 0

    def normalize(self) -> Measure:
        return self if self._raw.normalised else super().normalize()

    def marginal(self, *indices: int) -> Measure:
        nodes = self._network.shown
        places = [(node, i) for node in nodes for i in range(node.width)]
        if not indices or not all(
            isinstance(i, Integral) and -len(places) <= i < len(places) for i in indices
        ):
            return super().marginal(*indices)  # which says what is wrong
        chosen = [places[i] for i in indices]
        wanted = list(dict.fromkeys(node.symbol for node, _ in chosen))
        if [(n.symbol, i) for n, i in chosen] == [
            (s, i) for s in wanted for i in range(self._network[s].width)
        ]:
            return measure_for(self._network.showing(*wanted))
        if len(wanted) == 1 and chosen[0][0].style == "tuple":
            picked = [i for _, i in chosen]
            return measure_for(
                images.image(self._network, chosen[0][0].argument[picked if picked[1:] else picked[0]])
            )
        entries = [node.argument[i] if node.style == "tuple" else node.argument for node, i in chosen]
        return measure_for(images.image(self._network, entries))

    def pushforward(self, f: Any) -> Measure:
        function = Function(f, "The map")
        try:
            result = called(function.function, arguments_for(self._network, function))
            parts = result if isinstance(result, tuple) else (result,)
            if all(any(part is symbol for symbol in self._network.outputs) for part in parts) and len(
                set(parts)
            ) == len(parts):
                return measure_for(self._network.showing(*parts))
            return measure_for(images.image(self._network, result))
        except REFUSALS:
            if not self._has_tuples:
                raise
        return super().pushforward(f)

    def integrate(self, f: Any, over: Any = None, **options: Any) -> Any:
        if over is None and not any(options.values()):
            function = Function(f, "The integrand")
            try:
                return expectation(
                    self._network, called(function.function, arguments_for(self._network, function))
                )
            except REFUSALS:
                if not self._has_tuples:
                    raise
        return super().integrate(f, over, **options)

    def _density_at(self, x: Any, log: bool) -> Any:
        network = self._network
        if self._has_tuples and self._law.is_flat(network.inexact):
            return self._pointwise(log)(x)
        shape = network.shown[0].law.shape
        axes = 1 if network.shown[0].style == "tuple" else 2
        if (
            network.law
            and isinstance(x, np.ndarray | list)
            and np.ndim(x) == axes + 1
            and np.shape(x) != shape
        ):
            return np.array([float(self._density_at(point, log)) for point in x])
        return inference.evidence(network, network.paired(network.outputs, x, "The point"), log, "The point")

    def density(self, x: Any) -> Any:
        return self._density_at(x, log=False)

    def log_density(self, x: Any) -> Any:
        return self._density_at(x, log=True)

    def mean(self) -> Any:
        network = self._network
        if len(network.outputs) > 1:
            means = [(node, measure_for(network.showing(node.symbol)).mean()) for node in network.shown]
            return tuple(e for node, mean in means for e in (mean if isinstance(mean, tuple) else [mean]))
        return self._seen(summaries.mean(self._law, self._raw.facts))

    def covariance(self) -> Any:
        found = self._seen(summaries.covariance(self._law, self._raw.facts))
        return floats.symmetrised(found) if isinstance(found, np.ndarray) else found

    def variance(self) -> Any:
        if not self._has_tuples:
            raise NoShape("A law in matrix form has a covariance(), whose diagonal holds the variances.")
        return tuple(np.diagonal(np.asarray(self.covariance())).tolist())

    def mode(self, base: Any = None) -> Any:
        return self._seen(summaries.mode(self._law, self._raw.facts)) if base is None else super().mode(base)

    def sample(self, n: int, rng: Any = None) -> np.ndarray:
        if not isinstance(n, Integral) or isinstance(n, bool) or n < 0 or self.free_symbols:
            return super().sample(n, rng)  # which says what is wrong
        if n * sp.prod(self._law.shape) > MOST_DRAWN:
            raise LimitError(f"One call of sample is limited to {MOST_DRAWN:,} numbers.")
        return summaries.draws(self._law, int(n), np.random.default_rng(rng))

    def _supports(self, other: Measure, singular: bool) -> Verdict | None:
        try:
            verdict = comparisons.supports(self._raw, form_of_argument(other), singular)
        except NoShape as error:
            verdict = Verdict("undecided", str(error))
        return None if verdict.status == "undecided" and self._has_tuples else verdict

    def __lshift__(self, other: Measure) -> Verdict:
        verdict = self._supports(other, singular=False) if isinstance(other, Measure) else None
        return super().__lshift__(other) if verdict is None else verdict

    def is_singular(self, other: Measure) -> Verdict:
        verdict = self._supports(other, singular=True)
        return super().is_singular(other) if verdict is None else verdict


Whole.face = MatrixMeasure


def expectation(network: Network, result: Any) -> Any:
    """The mean of a function of one variable, from what it returned for that."""
    matrix, style, inexact = images.as_matrix(result, network)
    inexact |= network.inexact
    used = [node.symbol for node in network.nodes if node.symbol in matrix.symbols]
    if used:
        alone = inference.solved(network.showing(*used))
        if alone.law is None or alone.nodes[0].style == "number":
            return measure_for(images.image(network, result)).mean()
        matrix = summaries.expectation(matrix, alone.nodes[0], Whole(alone).facts)
    if matrix.shape == (1, 1):
        return laws.number(values.trace(matrix, inexact), inexact)
    return seen(matrix, style, inexact)


@divergences.entropy.rule(10, on=Whole)
def entropy(form: Form) -> sp.Expr | None:
    """The entropy of a named law, or of independent ones together."""
    network = lifted(form)
    if network.law is not None:
        is_flat = network.law.is_flat(form.inexact)
        return (
            None
            if is_flat and network.nodes[0].style == "tuple"
            else summaries.entropy(network.law, form.inexact)
        )
    if len(factors := independent_parts(form)) < 2:
        raise NoShape("In matrix form, the entropy is known for named laws and their products.")
    return sp.Add(*map(divergences.entropy, factors))
