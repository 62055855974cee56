"""The sample space of a graph with vector or matrix variables. A function on it is a formula in them."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from inspect import isfunction
from typing import Any, NoReturn

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bayesmeasure.core import MeasureError, NotIntegrableError
from bayesmeasure.domains import Function
from bayesmeasure.matrices import images, inference
from bayesmeasure.matrices.algebra import exact_scalar
from bayesmeasure.matrices.forms import Whole, measure_for, seen
from bayesmeasure.matrices.laws import NoShape
from bayesmeasure.matrices.measure import expectation
from bayesmeasure.matrices.model import MatrixKernel, Now, if_needed, is_required
from bayesmeasure.matrices.network import Network, Node, called, lifted
from bayesmeasure.measures import Dirac, Measure
from bayesmeasure.measures.families.elliptical import MOST_EXACT
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import Name, Outcomes, RandomVariable, Values, hierarchy, names
from bayesmeasure.symbolic import exact, is_expression, revealed
from bayesmeasure.symbolic.hidden import hidden

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow,
    "max": sp.Max, "min": sp.Min,
}  # fmt: skip


def _entries(node: Node) -> Values:
    if node.style == "tuple":
        return tuple(MatrixElement(node.symbol, i, 0) for i in range(node.width))
    return (node.symbol,)


def _unanswered(*arguments: Any, **options: Any) -> NoReturn:
    raise NoShape(
        "A space with vector or matrix variables gives laws, means and probabilities, also given its "
        "named variables. It cannot be conditioned on anything else, and has no verdicts."
    )


class MatrixVariable(RandomVariable):
    """A random variable whose value is one column or matrix."""

    def _derived(self, value: Any) -> RandomVariable:
        return RandomVariable(self._outcomes, (value,), names.of_value(value), self._inexact)

    def __getitem__(self, index: Any) -> RandomVariable:
        (matrix,) = self._values
        index = (
            index
            if isinstance(index, tuple)
            else (index, 0 if matrix.cols == 1 and not isinstance(index, slice) else slice(None))
        )
        try:
            return self._derived(matrix[index])
        except IndexError:
            raise MeasureError(f"The index lies outside {self.name}.") from None

    @property
    def T(self) -> RandomVariable:
        return self._derived(self._values[0].T)

    def sum(self, *options: Any, **named: Any) -> RandomVariable:
        rows, columns = self._values[0].shape
        return self._derived(sp.Trace(sp.OneMatrix(1, rows) * self._values[0] * sp.OneMatrix(columns, 1)))

    def mean(self, *options: Any, **named: Any) -> RandomVariable:
        return self.sum() / sp.Mul(*self._values[0].shape)

    def _by_entries(self, *arguments: Any, **named: Any) -> NoReturn:
        raise NoShape(f"{self.name} is in matrix form, so it takes only products, sums and indices.")

    __matmul__, __rmatmul__ = RandomVariable.__mul__, RandomVariable.__rmul__
    prod = var = max = min = order = cumsum = each = __abs__ = _by_entries


class InMatrices(Outcomes):
    """The space of a network, whose outputs are the named variables."""

    has_formulas = True
    whole = sp.true
    matrix_variable = MatrixVariable

    def __init__(self, network: Network) -> None:
        unknown = [node.symbol for node in network.shown if node.value is None]
        super().__init__(Measure._of(Whole(network.showing(*unknown))))
        self.network, self.inexact = network, network.inexact
        self.named = {symbol.name: symbol for symbol in network.outputs}
        self._laws: dict[Values, Measure] = {}
        self._means: dict[Any, Any] = {}

    @cached_property
    def coordinates(self) -> Values:  # type: ignore[override]
        return tuple(entry for node in self.network.shown for entry in _entries(node))

    def coordinate_names(self) -> list[Name]:
        return [names.of_value(entry) for entry in self.coordinates]

    def indices_of(self, values: Values) -> None:
        return None

    def constant(self, value: Any) -> Any:
        return value if is_expression(value) else exact_scalar(value, "A constant")

    def operate(self, operator: str, a: Any, b: Any) -> Any:
        if operator == "-" and a == 0:
            return -b
        return called(_OPERATIONS.get(operator, _unanswered), (a, b))

    def absolute(self, a: Any) -> Any:
        return abs(a)

    def call(self, f: Function, values: Values) -> Values:
        result = called(f.function, f.arguments(values))
        return tuple(map(self.constant, result if isinstance(result, tuple | list) else [result]))

    def compare(self, relation: str, a: Any, b: Any) -> Any:
        return sp.Rel(a, b, relation, evaluate=not (a - b).free_symbols)

    def _variables(self, values: Values) -> list[Any] | None:
        """The variables that the values make up, if they are whole ones."""
        nodes = {entry: node for node in self.network.nodes for entry in _entries(node)[:1]}
        found = [nodes[value] for value in dict.fromkeys(values) if value in nodes]
        is_whole = tuple(entry for node in found for entry in _entries(node)) == values
        return [node.symbol for node in found] if is_whole else None

    def law(self, values: Values, given: Any, inexact: bool) -> Measure:
        if given is not None:
            _unanswered()
        if not self.measure._raw.normalised:
            raise NotIntegrableError("The prior is improper. Condition on some data first, with given.")
        if values not in self._laws:
            self._laws[values] = self._law_of(values)
        found = self._laws[values]
        return found._of(found._raw.marked(inexact=inexact))

    def _law_of(self, values: Values) -> Measure:
        network, whole = self.network, self._variables(values)
        if whole and all(network[symbol].value is None for symbol in whole):
            return measure_for(network.showing(*whole))
        if whole and len(whole) == 1 and (node := network[whole[0]]).style in ("number", "tuple"):
            return Dirac(seen(node.point, "tuple", self.inexact))
        try:
            return measure_for(images.image(network, values[0] if len(values) == 1 else values))
        except NoShape:
            leaves = self._leaves(values)
            if leaves == values or any(map(is_expression, leaves + values)):
                raise
        return self.law(leaves, None, False).pushforward(_function_of(leaves, sp.Tuple(*values)))

    def _leaves(self, formulas: Sequence[Any]) -> Values:
        """The variables and the entries of variables that some formulas mention."""
        own, found = {node.symbol for node in self.network.nodes}, {}
        for part in (walk := sp.preorder_traversal(sp.Tuple(*formulas))):
            if part in own or (isinstance(part, MatrixElement) and part.parent in own):
                found[part] = walk.skip()
        return tuple(found)

    def probability(self, condition: Any) -> sp.Expr:
        sides = {test: test.lhs - test.rhs for test in condition.atoms(sp.Rel)}
        parts = {
            test: side.as_independent(*self._leaves([side]), as_Add=True) for test, side in sides.items()
        }
        varying = tuple(dict.fromkeys(part for _, part in parts.values()))
        plain = condition.xreplace(
            {test: test.func(part, -c, evaluate=False) for test, (c, part) in parts.items()}
        )
        return _formula(self.law(varying, None, False)(_function_of(varying, plain)))

    def mean(self, value: Any, given: Any = None) -> Any:
        if given is not None or not self.measure._raw.normalised:
            self.law((value,), given, False)
        if isinstance(value, MatrixElement) and (node := self._node(value.parent)) and node.style == "tuple":
            if node.symbol not in self._means:  # a vector is asked for entry by entry
                self._means[node.symbol] = self.law(_entries(node), None, False).mean()
            means = self._means[node.symbol]
            return _formula(
                means[value.i] if node.width > 1 or not isinstance(means, sp.Expr | float) else means
            )
        if self._node(value) and self.network[value].value is None:
            return _formula(self.law((value,), None, False).mean())
        leaves = self._leaves([value])
        if not leaves or is_expression(value) or any(map(is_expression, leaves)):
            return _formula(expectation(self.network, value))
        if len(owners := {getattr(leaf, "parent", leaf) for leaf in leaves}) == 1 and self.network[
            owners.pop()
        ].style in ("expression", "entries"):
            with suppress(NoShape):  # which leaves the law of just these entries
                return _formula(expectation(self.network, value))
        return _formula(self.law(leaves, None, False).integrate(_function_of(leaves, value)))

    def _node(self, symbol: Any) -> Node | None:
        return next((node for node in self.network.nodes if node.symbol == symbol), None)

    def covariance(self, a: Any, b: Any, given: Any = None) -> Any:
        if is_expression(a) or is_expression(b):
            raise TypeError("Var and Cov take numbers. For a random vector X, use X.law().covariance().")
        if a == b:
            return _formula(self.law((a,), given, False).variance())
        return _formula(self.law((a, b), given, False).covariance()[0, 1])

    def _at(self, given: Values, point: Any) -> "InMatrices":
        if (whole := self._variables(given)) is None:
            _unanswered()
        point = point[0] if isinstance(point, tuple) and len(point) == 1 == len(given) else point
        return InMatrices(inference.checked(self.network.observing(self.network.paired(whole, point))))

    def mean_at(self, value: Any, given: Values, point: Any) -> Any:
        return self._at(given, point).mean(value)

    def covariance_at(self, a: Any, b: Any, given: Values, point: Any) -> Any:
        return self._at(given, point).covariance(a, b)

    def generate(self, values: Values) -> Values:
        return values

    def generators(self, algebra: Values) -> Values:
        return algebra

    def _given_variables(self, algebra: Values, answer: Callable[["InMatrices"], Any]) -> Any:
        """A conditional moment as a formula in the variables: it is found at symbols, which then give way."""
        if (whole := self._variables(algebra)) is None or any(
            self.network[s].style == "tuple" for s in whole
        ):
            _unanswered()
        symbols = {
            old: sp.Symbol(f"{old.name} given", **old.assumptions0)
            if old.is_Dummy
            else sp.MatrixSymbol(f"{old.name} given", *old.shape)
            for old in whole
        }
        found = answer(InMatrices(self.network.observing(symbols.items())))
        return revealed(found).xreplace({new: old for old, new in symbols.items()})

    def conditional_mean(self, value: Any, algebra: Values, on_null: Any) -> Any:
        return self._given_variables(algebra, lambda space: space.mean(value))

    def conditional_covariance(self, a: Any, b: Any, algebra: Values, on_null: Any) -> Any:
        return self._given_variables(algebra, lambda space: space.covariance(a, b))

    def law_given_values(self, values: Values, given: Values, inexact: bool) -> Kernel:
        if self._variables(given) is None:
            _unanswered()
        return MatrixKernel(_Conditional(self, values, given))

    def show_values(self, values: Values, name: Name, inexact: bool) -> Name:
        shown = names.listing(map(names.of_value, values[: names.SHOWN]), len(values))
        return name if self._variables(values) or shown.text == name.text else names.infix(name, "==", shown)

    def show_set(self, condition: Any) -> Name:
        return names.of_value(condition)

    # fmt: off
    from_array = preimage = cases = at = array = members = everywhere = _unanswered
    join = meet = completion = atoms = measurable = factor = _unanswered
    law_given_algebra = almost_surely = equal = integrable = _unanswered
    compare_integrals = independent = regular_conditional_steps = show_algebra = _unanswered
    # fmt: on


class _Conditional:
    """y ↦ the law of some values given others at y."""

    def __init__(self, space: InMatrices, values: Values, given: Values) -> None:
        self.space, self.values, self.given = space, values, given

    def __call__(self, y: Any) -> Measure:
        return self.space._at(self.given, y).law(self.values, None, False)


def _function_of(leaves: Values, expr: Any) -> sp.Lambda:
    symbols = tuple(sp.Dummy("x", real=True) for _ in leaves)
    return sp.Lambda(symbols, expr.xreplace(dict(zip(leaves, symbols, strict=True))))


def _formula(result: Any) -> Any:
    """A result as a space hands it on. A matrix stays as it is."""
    return (
        result
        if hasattr(result, "shape") and result.shape
        else exact(hidden(result) if isinstance(result, sp.Expr) else result)
    )


def space_of(graph: hierarchy.Graph) -> Outcomes | None:
    """The space of a graph in matrix form, if it needs that."""

    def build() -> Network:
        network, nodes = Network(), dict[str, Node]()
        for name, node in graph.items():
            law = node.law._function.function if isinstance(node.law, Kernel) else node.law
            if node.parents:
                network = network.then(
                    Now(law) if isfunction(law) else law,
                    [nodes[parent].argument for parent in node.parents],
                    [name],
                )
            else:
                network = network.beside(lifted(node.law._form).renamed([name]))
            if len(network.outputs) != len(nodes) + 1:
                raise NoShape(f"In matrix form, {name} must be one number, vector or matrix.")
            nodes[name] = network[network.outputs[-1]]
        return network

    network = if_needed(build, any(is_required(node.law) for node in graph.values() if not node.parents))
    return None if network is None else InMatrices(network)


@hierarchy.variable_of.rule(10, on=InMatrices)
def by_name(space: InMatrices, name: str) -> RandomVariable:
    return RandomVariable(space, _entries(space.network[space.named[name]]), names.word(name))


def _data(space: InMatrices, values: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    return [(space.named[name], value) for name, value in values.items()]


@hierarchy.conditioned.rule(10, on=InMatrices)
def given(space: InMatrices, values: Mapping[str, Any]) -> InMatrices:
    return InMatrices(inference.checked(space.network.observing(_data(space, values))))


@hierarchy.evidence_of.rule(10, on=InMatrices)
def evidence(space: InMatrices, values: Mapping[str, Any], log: bool) -> Any:
    return inference.evidence(space.network, _data(space, values), log)


@hierarchy.full_conditional_of.rule(10, on=InMatrices)
def full_conditional(space: InMatrices, X: RandomVariable) -> Measure:
    if (whole := space._variables(X._values)) is None or len(whole) > 1:
        raise NoShape("In matrix form, a full conditional is that of a whole named variable.")
    if space.network[whole[0]].value is not None:
        raise MeasureError(f"{X.name} has been given, so it has no full conditional.")
    others = (node for node in space.network.shown if node.value is None and node.symbol != whole[0])
    return measure_for(
        space.network.observing((node.symbol, _named(node)) for node in others).showing(*whole)
    )


def _named(node: Node) -> Any:
    """A symbol with the variable's own name."""
    name = node.symbol.name
    if node.style == "number":
        return sp.Symbol(name, **{"positive" if node.symbol.is_positive else "real": True})
    if node.style == "tuple" and node.width <= MOST_EXACT:
        return [sp.IndexedBase(name)[i] for i in range(node.width)]
    return sp.MatrixSymbol(name, *node.law.shape)
