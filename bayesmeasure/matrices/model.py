"""Bayes' theorem in matrix form: the posterior is the network of (θ, x), given the value of x."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from inspect import isfunction
from typing import Any

import sympy as sp

from bayesmeasure.bayes import Model, Version
from bayesmeasure.callables import Reach, frozen, signature_of
from bayesmeasure.core import MeasureError, Provenance, UndecidedError, provenance_of
from bayesmeasure.matrices import inference
from bayesmeasure.matrices.forms import MOST_WRITTEN_OUT, measure_for, written_law
from bayesmeasure.matrices.laws import Normal, NoShape, OnTheLine, Wishart, number
from bayesmeasure.matrices.measure import REFUSALS
from bayesmeasure.matrices.network import Network, arguments_for, lifted
from bayesmeasure.matrices.squares import conditional
from bayesmeasure.measures import Measure
from bayesmeasure.measures.interop.conversion import as_kernel
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import Notation


def if_needed(build: Callable[[], Network], required: bool) -> Network | None:
    """The network that `build` makes, or None if the model is better written out in coordinates.

    If the matrix form is `required` there is no other route, so an error on the way is passed on to the user.
    """
    try:
        network = build()
    except REFUSALS:
        if required:
            raise
        return None
    has_coordinates = all(node.style in ("number", "tuple") for node in network.nodes)
    if has_coordinates and all(node.width <= MOST_WRITTEN_OUT for node in network.nodes):
        is_plain = not any(isinstance(symbol, sp.MatrixSymbol) for symbol in network.symbols)
        if is_plain and not _is_linear(network):
            return None
    return network if network.needs_matrices else None


def _is_linear(network: Network) -> bool:
    """Whether the normal variables enter only the means of other normal laws, and those affinely."""
    normals = {node.symbol for node in network.nodes if isinstance(node.law, Normal)}
    try:
        for node in network.nodes:
            if isinstance(node.law, Normal):
                conditional(node, normals)
    except NoShape:
        return False
    return all(isinstance(node.law, Normal) or node.law.symbols.isdisjoint(normals) for node in network.nodes)


def is_required(measure: Measure) -> bool:
    """Whether a measure has no coordinates to be written out in."""
    return measure._raw.is_whole and not (measure._has_tuples and measure.dimension <= MOST_WRITTEN_OUT)  # type: ignore[attr-defined]


class Now:
    """A kernel that is called only once, at once.

    Other kernels keep a copy of the arrays that they read, in case those change. That would be slow for a
    large one.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = frozen(function) if Reach(function).repeats else function
        self.__signature__ = signature_of(function)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def bound(mu: Measure, kernel: Kernel) -> tuple[Network, int] | None:
    """μ ⊗ K as a network, with the number of outputs that are μ's. None if it needs no matrices."""
    function, count = kernel._function, []
    if kernel.domain is not None or function.is_table:
        return None

    def build() -> Network:
        prior = lifted(mu._form)
        prior = prior.renamed(function.names if len(function.names) == len(prior.outputs) else ["θ"])
        count.append(len(prior.outputs))
        return prior.then(function.function, arguments_for(prior, function))

    network = if_needed(build, is_required(mu))
    return None if network is None else (network, count[0])


def composed(mu: Measure, kernel: Kernel, joint: bool) -> Measure | None:
    """μ ⊗ K if `joint`, and otherwise its second marginal."""
    if (found := bound(mu, kernel)) is None:
        return None
    network, count = found
    return measure_for(network.showing(*network.outputs[0 if joint else count :]))


class MatrixKernel(Kernel):
    """A kernel that takes its point as it is given, which may be a matrix."""

    def __call__(self, *t: Any) -> Any:
        return self._function.function(t[0] if len(t) == 1 else t)


class MatrixModel(Model):
    """A `Model` whose parameter or data hold a whole vector or matrix."""

    _in_matrices = True
    _network: Network
    _theta: tuple[Any, ...]
    _x: tuple[Any, ...]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        """`model_of` has built it."""

    @cached_property
    def _provenance(self) -> Provenance:
        return provenance_of(self.joint)

    @cached_property
    def joint(self) -> Measure:
        return measure_for(self._network)

    @cached_property
    def marginal(self) -> Measure:
        return measure_for(self._network.showing(*self._x))

    @property
    def dominating(self) -> Measure:
        return measure_for(Network.of(self._network[self._x[0]].law, "expression")).base

    @cached_property
    def C0(self) -> Any:
        if any(isinstance(self._network[x].law, OnTheLine | Wishart) for x in self._x):
            raise NoShape("In matrix form, C₀ is known only for normal and Student data.")
        return self.Cinf

    @cached_property
    def Cinf(self) -> Any:
        prior = (self._network[theta].law for theta in self._theta)
        if not all(isinstance(law, Normal) for law in prior):
            raise NoShape("In matrix form, C₀ and C∞ are known only for a normal prior.")
        for x in self._x:
            self._network[x].law.require_density(self._network.inexact)
        return sp.S.EmptySet

    def _given(self, x: Any) -> Network:
        return self._network.observing(self._network.paired(self._x, x)).showing(*self._theta)

    def _posterior(self, x: Any) -> Measure:
        return measure_for(inference.checked(self._given(x)))

    def _evidence_at(self, x: Any, log: bool, digits: int | None, certify: bool) -> Any:
        found = inference.evidence(self._network, self._network.paired(self._x, x), log)
        if (certify or digits is not None) and (
            not isinstance(found, sp.Expr) or found.free_symbols or found.has(sp.Float)
        ):
            raise UndecidedError(
                "In matrix form, digits= and certify= need exact numbers: floats are rounded."
            )
        return found if digits is None else found.evalf(digits)

    def evidence(self, x: Any, *, digits: int | None = None, certify: bool = False) -> Any:
        return self._evidence_at(x, False, digits, certify)

    def log_evidence(self, x: Any, *, digits: int | None = None, certify: bool = False) -> Any:
        return self._evidence_at(x, True, digits, certify)

    def _at(self, theta: Any) -> Network:
        """P_θ."""
        pairs = self._network.paired(self._theta, theta, "The parameter")
        given = self._network.observing(pairs, "The parameter")
        return replace(given, nodes=tuple(n for n in given.nodes if n.symbol in self._x), outputs=self._x)

    def _law_at(self, theta: Any) -> Measure:
        return measure_for(self._at(theta))

    def _likelihood_at(self, x: Any, *theta: Any) -> Any:
        law = self._at(theta[0] if len(theta) == 1 else theta)
        return inference.evidence(law, law.paired(self._x, x), log=False)

    def likelihood(self, x: Any) -> Any:
        self._given(x)
        return partial(self._likelihood_at, x)

    def _ratio_at(self, x: Any, evidence: Any, *theta: Any) -> Any:
        return self._likelihood_at(x, *theta) / evidence

    def derivative(self, x: Any) -> Any:
        self._posterior(x)
        return partial(self._ratio_at, x, self.evidence(x))

    def posterior_kernel(self, on_null: Any = None) -> Kernel:
        return MatrixKernel(Version(self.posterior, on_null))

    def _written(self, latex: bool) -> str:
        notation = Notation(latex, self._network.inexact)
        lines = (
            notation.value(node.symbol) + notation.choose(" ~ ", r" \sim ") + written_law(node, notation)
            for node in self._network.nodes
        )
        return notation.choose(";  ", r",\quad ").join(lines)


def bayes_factor(first: Model, second: Model, x: Any) -> Any:
    """m₁(x)/m₂(x), where both evidences are against Lebesgue measure."""
    laws = [
        model._network[model._x[0]].law if isinstance(model, MatrixModel) else None
        for model in (first, second)
    ]
    if any(law is None or isinstance(law, OnTheLine) for law in laws):
        raise NoShape("A Bayes factor in matrix form needs two models with normal, Student or Wishart data.")
    difference = first.log_evidence(x) - second.log_evidence(x)
    return (
        number(sp.exp(difference), True)
        if isinstance(difference, float)
        else first.evidence(x) / second.evidence(x)
    )


def model_of(prior: Measure, kernel: Any) -> Model | None:
    """The model in matrix form, if it needs that."""
    if (found := bound(prior, as_kernel(Now(kernel) if isfunction(kernel) else kernel))) is None:
        return None
    (network, count), model = found, object.__new__(MatrixModel)
    if not all(node.law.is_proper for node in network.shown[count:]):
        raise MeasureError("The kernel must be Markov.")
    theta, x = network.outputs[:count], network.outputs[count:]
    model.__dict__.update(prior=prior, _network=network, _theta=theta, _x=x)
    is_vast = any(
        "sums" in atom.known for node in network.nodes for m in node.law.matrices for atom in m.atoms()
    )
    model.__dict__["kernel"] = MatrixKernel(model._law_at) if is_vast else as_kernel(kernel)
    return model
