"""The law of one variable of a network, and the density of its data, with all else integrated out.

Normal variables go first, by completing squares. What they leave is one `Exponent`. A matrix Σ that stands
in it as p·log |Σ| − ½ tr(ΨΣ⁻¹) is inverse Wishart, and likewise for Σ in place of Σ⁻¹. The numbers that
remain, such as unknown variances, go to the library's own integration, which reads their shapes as usual.
"""

from collections.abc import Iterable, Set
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula, present
from bayesmeasure.core import NotIntegrableError, NullSetError
from bayesmeasure.matrices import laws, squares
from bayesmeasure.matrices.algebra import Words, values
from bayesmeasure.matrices.laws import Exponent, Law, Normal, NoShape, OnTheLine, Student, Wishart
from bayesmeasure.matrices.network import Network, Node, giving, piece_of
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import logarithm
from bayesmeasure.measures.families.bounded import InverseGamma
from bayesmeasure.measures.operations import images, normalising
from bayesmeasure.measures.terms import Form, Pieces
from bayesmeasure.regions import ROUNDED, Piece, facts_of, narrowed
from bayesmeasure.symbolic import Continuous, Hidden, exact, revealed, symbols_in
from bayesmeasure.symbolic.hidden import hidden


def _no_shape(symbol: Any) -> NoShape:
    return NoShape(
        f"The variable {symbol.name} cannot be integrated out in closed form, since its law given the data "
        "has no known shape. Ask for its full conditional, or give its value."
    )


class Elimination:
    """A network with everything removed that is neither data nor the `target`."""

    def __init__(self, network: Network, target: Any = None) -> None:
        self.network, self.target, self.inexact = network, target, network.inexact
        needed, self.nodes = {target}, list[Node]()
        for node in reversed(network.nodes):  # a variable that nothing depends on integrates to 1
            if node.symbol in needed or node.value is not None or not node.law.is_proper:
                self.nodes.insert(0, node)
                needed |= node.law.symbols
        self.hidden = {node.symbol for node in self.nodes if node.value is None}

    @cached_property
    def _without_normals(self) -> tuple[list[tuple[Law, Words]], Exponent, Law | None]:
        """Some laws with their points, a further factor, and the target's law if it is normal."""
        normals = {
            n.symbol
            for n in self.nodes
            if n.value is None and isinstance(n.law, Normal) and n.law.count is None
        }
        chain, factors, extra = [], [], Exponent()
        for node in self.nodes:
            if node.symbol not in normals and node.law.symbols.isdisjoint(normals):
                factors += [] if isinstance(node.law, OnTheLine) else [(node.law, node.point)]
            elif isinstance(node.law, Normal) and (node.value is not None or node.law.count is None):
                link, rest = squares.conditional(node, normals)
                chain.append(link)
                extra += rest
            else:
                raise _no_shape(next(iter(node.law.symbols & normals)))
        found = None
        for link in squares.eliminated(chain, self.target, self.inexact):
            law = Normal(link.mean[None], link.cov)
            if link.value is None:
                found = law
            else:
                factors.append((law, link.value))
        return factors, extra, found

    def exponent(self, constants: bool) -> Exponent:
        """The log-density that the normal variables leave, perhaps without the factors that are constants."""
        factors, total, _ = self._without_normals
        for law, x in factors:
            if constants or not self.hidden.isdisjoint(law.symbols | x.symbols):
                total += law.exponent(x, self.inexact)
        return total

    def _without_matrices(self, constants: bool) -> tuple[Exponent, Law | None]:
        total, found = self.exponent(constants), None
        hidden = (node for node in reversed(self.nodes) if node.value is None)
        for node in sorted(hidden, key=lambda node: node.symbol == self.target):
            if isinstance(node.law, Wishart):
                law, total = wishart_shape(total, node, self.inexact)
                found, total = (
                    (law, total) if node.symbol == self.target else (found, total + law.normaliser())
                )
            elif isinstance(node.law, Student) or node.law.count:
                raise _no_shape(node.symbol)
        return total, found

    def _of_numbers(self, total: Exponent, granted: bool) -> tuple[Form, list[Any], sp.Expr]:
        """The measure of the unobserved scalars, their symbols, and the log of a constant factor.

        If `granted`, conditions on the user's symbols alone are taken to hold, as for a posterior.
        """
        nodes = [node for node in self.nodes if isinstance(node.law, OnTheLine)]
        variables = {node.symbol: Continuous(node.symbol.name) for node in nodes if node.value is None}
        constant, varying = sp.S.Zero, sp.S.Zero
        for term in sp.Add.make_args(_spread(total.total(self.inexact), variables.keys())):
            for inner in term.atoms(Hidden):
                if lost := symbols_in(inner) & variables.keys():
                    raise _no_shape(lost.pop())
            if term.free_symbols.isdisjoint(variables):
                constant += term
            else:
                varying += term
        collected = (
            sp.collect(varying, list(varying.atoms(sp.log)) + list(variables), evaluate=False)
            if variables
            else {}
        )
        weight = laws.exponential(sp.Add(*(part * self._held(c) for part, c in collected.items())))
        piece = Piece(tuple(variables.values()), (), weight, tuple(variables.values()))
        for node in nodes:
            own = piece_of(node.law)  # type: ignore[arg-type]
            own = own.at(
                {own.point[0]: node.symbol if node.value is None else self._held(values.trace(node.value))}
            )
            piece = piece.times(own.weight).within(*own.where)
        piece = piece.at(variables)
        conditions = self.network.conditions
        if granted:
            conditions += tuple(
                c for c in piece.where if c.expr.free_symbols and not c.involves(*piece.variables)
            )
        where = narrowed(piece.where, facts_of(conditions))
        pieces = [] if where is None else [piece._replace(where=where)]
        return Pieces(pieces, len(variables), conditions, self.inexact), list(variables), constant

    def _held(self, c: sp.Expr) -> sp.Expr:
        """A number that came from floats, in a form that SymPy will not raise to a vast power exactly."""
        return exact(float(c)) if self.inexact and c.is_Rational and c.q > 2 else c

    def evidence(self, log: bool) -> Any:
        """The density of the data, as a user gets it."""
        total, _ = self._without_matrices(constants=True)
        if not any(isinstance(node.law, OnTheLine) for node in self.nodes):
            return laws.density(total.total(self.inexact), self.inexact, log)
        form, _, constant = self._of_numbers(total, granted=False)
        if (mass := form.mass) in (0, sp.oo):
            return sp.log(mass) if log else mass
        if self.inexact and not (mass.free_symbols or constant.free_symbols):
            found = logarithm(mass, form.facts) + exact(float(constant))
            return present(found if log else sp.exp(found), True)
        mass = formula(logarithm(mass, form.facts) if log else mass, self.inexact)
        factor = laws.density(constant, self.inexact, log)
        return factor + mass if log else factor * mass

    def law(self) -> Law:
        """The law of the target given the data."""
        node = self.network[self.target]
        others = self.hidden - {self.target}
        is_leaf = not any(self.target in other.law.symbols for other in self.nodes)
        is_proper = self.network.is_proper
        if is_leaf and is_proper and node.law.symbols.isdisjoint(others):
            return node.law
        if isinstance(node.law, OnTheLine):
            form, symbols, _ = self._of_numbers(self._without_matrices(constants=False)[0], granted=True)
            hint = node.law.form.law and node.law.form.law.family if len(symbols) == 1 else None
            return OnTheLine(images.marginal(self.normalised(form, hint), [symbols.index(self.target)]))
        found = self._without_normals[2] or self._without_matrices(constants=False)[1]
        assert found is not None
        if not (scales := others & found.symbols):
            if not is_proper:
                self.normalised(Elimination(self.network).numbers(), None)
            return found
        scale = scales.pop()
        if scales or not isinstance(found, Normal) or scale in found.mean.symbols:
            raise _no_shape(scale)
        return _student(found, self.network[scale], Elimination(self.network, scale).law())

    def numbers(self) -> Form:
        """The unnormalised joint law of the unobserved scalars."""
        return self._of_numbers(self._without_matrices(constants=False)[0], granted=True)[0]

    def normalised(self, form: Form, family: Any) -> Form:
        try:
            return normalising.normalised(form, family).marked((ROUNDED,) * self.inexact)
        except normalising.Degenerate as error:
            if all(node.value is None for node in self.nodes):
                raise NotIntegrableError("The prior is improper, so this variable has no law.") from None
            place, why = ("C∞", "diverges") if error.infinite else ("C₀", "is 0")
            raise NullSetError(
                f"The data lie in {place}: the evidence {why}.", "Cinf" if error.infinite else "C0"
            ) from None


def _spread(total: sp.Expr, variables: Set[Any]) -> sp.Expr:
    """A sum in which log(c·vᵖ) is split into log c + p·log v, for each of the variables v."""
    logs = [node for node in total.atoms(sp.log) if node.has(*variables)]
    split = {}
    for node in logs:
        c, part = sp.factor(node.args[0]).as_independent(*variables, as_Add=False)
        split[node] = sp.log(c) + sp.expand_log(sp.log(part)) if not c.is_negative else node
    terms = (term.xreplace(split) for term in sp.Add.make_args(total))
    return sp.Add(*(sp.expand_mul(term, deep=False) if term.has(*variables) else term for term in terms))


def wishart_shape(total: Exponent, node: Node, inexact: bool) -> tuple[Wishart, Exponent]:
    """The law with the shape that an exponent has in a matrix variable, and the terms free of that."""
    ((letter,),) = node.point.terms
    size, rest = node.law.shape[0], []
    sums = {False: Words.zero(size, size), True: Words.zero(size, size)}
    for matrix in total.traces:
        for word, c in matrix:
            places = [i for i, other in enumerate(word) if node.symbol in other.atom.symbols]
            if not places:
                rest.append(Words([(word, c)], matrix.shape))
            elif len(places) == 1 and word[i := places[0]].atom is letter.atom:
                sums[word[i].inverted] += Words([(word[i + 1 :] + word[:i], -2 * c)], (size, size))
            else:
                raise _no_shape(node.symbol)
    logs = dict(total.logs)
    power = logs.pop(letter.atom, sp.S.Zero)
    inside = symbols_in(total.scalar).union(
        *(atom.symbols for atom in logs), *(m.symbols for m in (*sums.values(), *rest))
    )
    if node.symbol in inside or all(sums.values()):
        raise _no_shape(node.symbol)
    inverse = bool(sums[True])
    scale = squares.settled(sums[inverse], inexact, symmetric=True)
    df = sp.expand(-2 * power - size - 1 if inverse else 2 * power + size + 1)
    return Wishart(df, scale if inverse else laws.precision_of(scale), inverse), Exponent(
        total.scalar, tuple(rest), logs
    )


def _student(law: Normal, scale: Node, mixing: Law) -> Student:
    """A normal law, mixed over an inverse gamma factor of its covariance or an inverse Wishart one."""
    c, rest = law.cov.content()
    if isinstance(mixing, OnTheLine) and scale.symbol not in rest.symbols:
        constant, part = c.as_independent(scale.symbol, as_Add=False)
        factor = Measure._of(mixing.form)
        factor = factor if part == scale.symbol else factor.pushforward(sp.Lambda(scale.symbol, part))
        if (member := factor._form.law) and member.family is InverseGamma:
            a, b = (formula_of(member.params[name]) for name in ("shape", "scale"))
            return Student(sp.expand(2 * a), law.mean, rest * (constant * b / a))
    elif isinstance(mixing, Wishart) and len(rest := rest.bracketed) == 1:
        (word,) = rest.terms
        held = [letter for letter in word if scale.symbol in letter.atom.symbols]
        if len(held) == 1 and not held[0].is_bracket and held[0].inverted != mixing.inverse:
            df = mixing.df - mixing.shape[0] + 1
            return Student(df, law.mean, giving([(scale, mixing.scale)])(law.cov) * (1 / df))
    raise _no_shape(scale.symbol)


def formula_of(expr: sp.Expr) -> sp.Expr:
    """A parameter in SymPy's own numbers, with its `Hidden` symbols kept."""
    plain = {symbol: sp.Dummy(**symbol.assumptions0) for symbol in expr.atoms(Hidden)}
    return formula(expr.xreplace(plain)).xreplace({new: old for old, new in plain.items()})


def solved(network: Network) -> Network:
    """The network as the one law of its output where that is found, and otherwise as it is."""
    if len(network.outputs) != 1 or network.law is not None:
        return network
    (node,) = network.shown
    try:
        law = Elimination(network, node.symbol).law()
    except NoShape:
        return network
    return replace(network, nodes=(node._replace(law=law),))


def evidence(network: Network, data: Iterable[tuple[Any, Any]], log: bool, role: str = "The data") -> Any:
    """The density of some variables at a user's values, given the data that the network has already."""
    try:
        top = Elimination(extended := network.observing(data, role))
    except NullSetError:
        return -sp.oo if log else sp.S.Zero
    if all(node.value is None for node in network.nodes):
        return top.evidence(log)
    bottom = Elimination(replace(network, inexact=extended.inexact))
    if not log and (extended.symbols or not extended.inexact):
        return revealed(sp.powsimp(hidden(top.evidence(False) / bottom.evidence(False)), combine="exp"))
    difference = top.evidence(True) - bottom.evidence(True)
    return difference if log else laws.number(sp.exp(difference), True)


def checked(network: Network) -> Network:
    """A network with data, or `NullSetError` if an improper prior leaves it without a posterior."""
    if not network.is_proper:
        elimination = Elimination(network)
        elimination.normalised(elimination.numbers(), None)
    return network
