"""The steps to a posterior in matrix form: add the logarithms, collect the terms, and complete the square."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.core import NullSetError
from bayesmeasure.display.derivations.steps import Derivation, Step, Writer, maths, step, words
from bayesmeasure.matrices import (
    Exponent,
    MatrixModel,
    Node,
    Normal,
    NoShape,
    OnTheLine,
    Words,
    laws,
    measure_for,
    piece_of,
    precision_of,
    squares,
    wishart_shape,
    written_law,
    written_parameter,
)
from bayesmeasure.measures.notation import Notation
from bayesmeasure.spaces import Name, names
from bayesmeasure.symbolic import symbols_in


def explain_in_matrices(model: MatrixModel, x: Any) -> Derivation:
    outcome = model.posterior(x)
    return Derivation(tuple(_Update(model, x).steps(outcome)), outcome)


class _Update:
    """One model and one observation."""

    def __init__(self, model: MatrixModel, x: Any) -> None:
        self.model, self.x, self.network = model, x, model._given(x)
        self.write = Writer(self.network.inexact)
        self.taken = {str(s) for s in self.network.symbols} | {n.symbol.name for n in self.network.nodes}

    def steps(self, outcome: Any) -> Iterator[Step]:
        lines = (maths("□ □", self._point(node), self._law(node)) for node in self.network.nodes)
        yield step("Model", "The prior and the law of the data are", *lines)
        try:
            terms = self._terms()
        except NoShape:
            yield step(
                "Joint law",
                "A covariance is singular, so there are no densities to multiply. The parameter and the data "
                "are still jointly normal, and conditioning uses the gain, which inverts only the covariance "
                "of the data.",
            )
        else:
            yield step(
                "Multiply",
                "The posterior has a density proportional to prior times likelihood. Up to a constant, its "
                "logarithm is",
                self._sum(terms),
            )
            for node in self.network.shown:
                with suppress(NoShape):
                    yield from self._shape(node, terms)
        with suppress(NoShape, NullSetError):
            m = self.model.log_evidence(self.x)
            data = (self._point(node) for node in self.network.nodes if node.value is not None)
            data = (name if len(name.text) == 1 else maths("x") for name in data)
            yield step(
                "Evidence",
                "The integral over the parameter gives",
                maths("□(□) = □", _LOG_M, names.listing(data), self.write.value(sp.S(m))),
            )
        if len(self.network.outputs) > 1:
            alone = ((node, measure_for(self.network.showing(node.symbol))) for node in self.network.shown)
            found = [(node, law) for node, law in alone if law.family is not None]
            shown = (
                maths("□ □ □", self._point(n), _SIM, self.write(Notation.measure, law._form))
                for n, law in found
            )
            yield step("Posterior", "With the other variables integrated out, these have named laws.", *shown)
        else:
            yield step(
                "Posterior",
                "With its normalising constant, this is",
                self.write(Notation.measure, outcome._form),
            )

    def _matrix(self, matrix: Words) -> Name:
        return self.write(lambda notation: written_parameter(matrix, notation))

    def _point(self, node: Node) -> Name:
        return self.write.value(node.symbol) if node.value is None else self._matrix(node.value)

    def _law(self, node: Node) -> Name:
        return maths("□ □", _SIM, self.write(lambda notation: written_law(node, notation)))

    def _fresh(self, name: str) -> Name:
        """A name for a matrix that is none of the user's."""
        while name in self.taken:
            name += "'"
        self.taken.add(name)
        return self.write.value(sp.Symbol(name))

    def _terms(self) -> Exponent:
        total = Exponent()
        for node in self.network.nodes:
            if not isinstance(node.law, OnTheLine):
                total += node.law.exponent(node.point, self.network.inexact)
            elif node.value is None:
                piece = piece_of(node.law)
                weight = piece.weight.xreplace({piece.point[0]: node.symbol})
                total += Exponent(sp.expand_log(sp.log(weight.as_independent(node.symbol, as_Add=False)[1])))
        return total

    def _sum(self, total: Exponent) -> Name:
        """The terms that hold a parameter."""
        theta, terms = set(self.network.outputs), list[tuple[sp.Expr, Name | None]]()
        for term in sp.Add.make_args(total.scalar):
            terms += [(term, None)] * (not theta.isdisjoint(symbols_in(term)))
        for atom, c in total.logs.items():
            inner = self._matrix(Words.atom(atom))
            terms += [(c, inner.inside("log|{}|", r"\log\left|{}\right|"))] * (
                not theta.isdisjoint(atom.symbols)
            )
        for matrix in (matrix for matrix in total.traces if not theta.isdisjoint(matrix.symbols)):
            c, rest = matrix.content()
            shown = self._matrix(rest)
            terms.append((c, shown if rest.shape == (1, 1) else _trace(shown)))
        parts: list[Name] = []
        for c, name in terms:
            sign, size = ("− ", -c) if c.could_extract_minus_sign() else ("+ " * bool(parts), c)
            factor = self.write(lambda notation, size=size: notation._factor(size))
            factors = [factor] if name is None else [name] if size == 1 else [factor, name]
            parts.append(maths(sign + "·".join("□" * len(factors)), *factors))
        return maths(" ".join("□" * len(parts)), *parts)

    def _shape(self, node: Node, total: Exponent) -> Iterator[Step]:
        theta = self._point(node)
        if isinstance(node.law, laws.Wishart):
            law, _ = wishart_shape(total, node, self.network.inexact)
            matrix = law.scale if law.inverse else precision_of(law.scale)
            name = self._fresh("Psi")
            product = maths("□·□", name, _inverse(theta) if law.inverse else theta)
            yield step(
                "Collect the traces",
                words("A trace does not change when its factors are rotated. So the terms in $□$ are", theta),
                maths(
                    "□·□ − □·□",
                    self.write(lambda notation: notation._factor(law.power)),
                    theta.inside("log|{}|", r"\log\left|{}\right|"),
                    self._half,
                    _trace(product),
                ),
                maths("□ = □", name, self._matrix(matrix)),
            )
        elif isinstance(node.law, Normal):
            yield from self._square(node, theta)

    @property
    def _half(self) -> Name:
        return self.write.value(sp.S.Half)

    def _square(self, node: Node, theta: Name) -> Iterator[Step]:
        size = node.law.shape[0]
        precision, shift = Words.zero(size, size), Words.zero(size)
        for other in self.network.nodes:
            if other.symbol == node.symbol or node.symbol in other.law.symbols:
                if not isinstance(other.law, Normal):
                    raise NoShape
                link, _ = squares.conditional(other._replace(value=other.point), {node.symbol})
                assert link.value is not None
                own = other.symbol == node.symbol
                slope = Words.identity(size) if own else link.mean[node.symbol].bracketed
                weighed = slope.T @ precision_of(link.cov)
                precision += weighed @ slope
                shift += weighed @ (link.mean[None] if own else link.value - link.mean[None])
        big, h, mu = map(self._fresh, ("Lambda", "h", "mu"))
        yield step(
            "Collect the powers",
            words("The terms in $□$ make a quadratic form,", theta),
            maths("−□·□·□·□ + □·□", self._half, _transpose(theta), big, theta, _transpose(theta), h),
            maths("□ = □", big, self._matrix(precision)),
            maths("□ = □", h, self._matrix(shift)),
        )
        gap = maths("(□ − □)", theta, mu)
        yield step(
            "Complete the square",
            words(
                "With $□ = □·□$, that is the exponent of a normal law with the covariance $□$.",
                mu,
                _inverse(big),
                h,
                _inverse(big),
            ),
            maths(
                "−□·□·□·□ + □·□·□·□",
                self._half,
                _transpose(gap),
                big,
                gap,
                self._half,
                _transpose(mu),
                big,
                mu,
            ),
        )


_SIM, _LOG_M = Name("~", r"\sim"), Name("log m", r"\log m")


def _transpose(name: Name) -> Name:
    return Name(f"{name.text}ᵀ", f"{{{name.latex}}}^{{T}}")


def _inverse(name: Name) -> Name:
    return Name(f"{name.text}⁻¹", f"{{{name.latex}}}^{{-1}}")


def _trace(name: Name) -> Name:
    return name.inside("tr({})", r"\operatorname{tr}\left({}\right)")
