"""The steps of Bayes' formula, dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x), on the pieces that the model works with."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import present, total
from bayesmeasure.bayes import Model, OfKernel, evidence_cases, joint_pieces
from bayesmeasure.core import LimitError, NullSetError, UndecidedError, allowance
from bayesmeasure.display.derivations.fibres import slicing_steps
from bayesmeasure.display.derivations.steps import Derivation, Step, Writer, maths, phrase, step, words
from bayesmeasure.integration import integrate
from bayesmeasure.measures.notation import MOST_SHOWN, Notation
from bayesmeasure.measures.terms import Form, Product
from bayesmeasure.regions import Case, Facts, Piece, shape_of
from bayesmeasure.spaces import Name, names
from bayesmeasure.symbolic import Estimate, Numerical, power

#: C₀ and C∞ are written out for data with at most this many coordinates.
_MOST_COORDINATES = 2
#: Steps for each of them, since the derivation can do without.
_FOR_NULL_SET = 1.5e6
#: A longer evidence is not written out again in the derivative.
_MOST_OPERATIONS = 25
#: Each piece of the prior, with the pieces of f(x|θ) on it.
Terms = list[tuple[Piece, list[Piece]]]


def explain_posterior(model: Model, x: Any) -> Derivation:
    outcome: Any
    try:
        outcome = model.posterior(x)
    except NullSetError as error:
        outcome = error
    return Derivation(tuple(_Update(model, x, outcome).steps()), outcome)


class _Update:
    """One model and one observation, with the posterior or the error that they gave."""

    def __init__(self, model: Model, x: Any, outcome: Any) -> None:
        self.model, self.outcome, self.data = model, outcome, model._observed(x)
        self.likelihood = model._likelihood
        # Symbolic data are taken to lie where the posterior exists, and the formulas are written for those.
        self.taken = () if isinstance(outcome, NullSetError) else outcome._form.conditions
        self.facts = self.likelihood.facts.given(*self.taken)
        self.inexact = model._inexact(self.data)
        self.write = Writer(self.inexact)

    def steps(self) -> Iterator[Step]:
        yield self._model()
        if isinstance(self.likelihood, OfKernel) and not self.likelihood.is_dominated:
            yield from self._by_disintegration()
            return
        yield self._dominating()
        terms = [_with_clear_names(*term) for term in self.likelihood.terms(self.data)]
        m = total(evidence_cases(self.likelihood, self.data, self.facts), self.facts)
        pieces = [
            p._replace(where=tuple(c for c in p.where if c not in self.taken)) for p in joint_pieces(terms)
        ]
        if all(not source.variables and not source.where for source, _ in terms):
            yield self._table(terms)
        else:
            yield self._likelihood(terms)
            yield from self._product(pieces)
        yield self._evidence(m)
        yield self._null_sets()
        if not isinstance(self.outcome, NullSetError):
            yield self._derivative(terms, m)
            yield self._posterior("This derivative times the prior is")

    def _model(self) -> Step:
        prior, entries = self.model.prior._form, self.data.entries
        if isinstance(entries, sp.IndexedBase):
            x = maths("(□, □, …)", *(self.write.value(entries[i]) for i in range(2)))
        else:
            shown = [self.write.value(entry) for entry in self.data.part(0, names.SHOWN).coordinates]
            x = names.listing(shown, len(entries)).within(names.ATOM)
        kernel = self.model.kernel
        sentence = (
            f"The prior{' (improper)' * (prior.mass is sp.oo)}, the law $P_θ$ of the data, and the data are"
        )
        lines = [maths("μ_Θ = □", self.write(Notation.measure, prior)), Name(repr(kernel), sp.latex(kernel))]
        if x.text != "x":
            lines.append(maths("x = □", x))
        if conditions := self.taken and self.outcome.conditions:
            lines.append(maths("□□", phrase("taking "), names.listing(map(self.write.value, conditions))))
        theta = names.of_names(
            [self.write.value(sp.Symbol(name)) for name in kernel._function.shown or ["theta"]]
        )
        if kernel._points is None and theta.text != "θ":
            sentence = "The parameter $θ$ is called $□$ here. " + sentence
        return step("The model", words(sentence, theta), *lines)

    def _dominating(self) -> Step:
        try:
            nu = [maths("ν = □", self.write(Notation.measure, self.likelihood.dominating))]
        except (LimitError, UndecidedError):
            nu = [maths("ν = □", phrase("Lebesgue measure plus counting measure on the atoms"))]
        return step("Dominating measure", "Each $P_θ$ has a density $f(·|θ)$ against one measure,", *nu)

    def _sum(self, pieces: list[Piece], facts: Facts) -> sp.Expr:
        return total([c for piece in pieces for c in integrate(piece, sp.S.One, facts, patient=False)], facts)

    def _on_each_part(self, left: str, terms: Terms, m: sp.Expr = sp.S.One) -> list[Name]:
        """f(x|θ)/m on each piece of the prior."""
        lines = []
        for source, parts in terms[:MOST_SHOWN]:
            facts = self.facts.given(*source.where)
            f = total([Case(self._sum(parts, facts) / m)], facts)
            line = maths(f"{left} = □", self.write.value(f))
            lines.append(maths("□,  □", line, place) if (place := self._place(source, terms)) else line)
        return lines + [maths("…")] * (len(terms) > MOST_SHOWN)

    def _place(self, source: Piece, terms: Terms) -> Name | None:
        """What tells one piece of the prior from the others."""
        spread = [other for other, _ in terms if other.variables]
        remarks = []
        if source.point != source.variables:
            remarks.append(maths("θ = □", self.write(Notation.point, source.point)))
        if source.variables and source.where and len(spread) > 1:
            remarks.append(self.write(Notation.conditions, source))
        if source.variables and len(spread) < len(terms):
            remarks.append(phrase("off the atoms"))
        return names.listing(remarks) if remarks else None

    def _likelihood(self, terms: Terms) -> Step:
        sentence = "At the data, and where the prior lives, $dP_θ/dν$ is"
        return step("Likelihood", sentence, *self._on_each_part("f(x|θ)", terms))

    def _table(self, terms: Terms) -> Step:
        rows = []
        for source, parts in terms[:MOST_SHOWN]:
            f = self._sum(parts, self.facts)
            numbers = (tidy(value, self.facts) for value in (source.weight, f, source.weight * f))
            rows.append([self.write(Notation.point, source.point), *map(self.write.value, numbers)])
        head = [maths("θ"), maths(r"μ_Θ\{θ\}"), maths("f(x|θ)"), phrase("product")]
        sentence = "The prior has finitely many atoms, and each is weighted by $f(x|θ) = dP_θ/dν(x)$."
        return step("Prior $×$ likelihood", sentence, names.table(head, rows, len(terms)))

    def _piece(self, piece: Piece) -> Name:
        return self.write(Notation.piece, piece, self.facts)

    def _product(self, pieces: list[Piece]) -> Iterator[Step]:
        title = "Prior $×$ likelihood"
        if len(pieces) != 1 or not pieces[0].variables:
            rows = [
                [self._piece(piece), self.write.value(self._sum([piece], self.facts))]
                for piece in pieces[:MOST_SHOWN]
            ]
            parts = names.table([phrase("part"), phrase("mass")], rows, len(pieces))
            yield step(title, "The measure $f(x|θ) dμ_Θ$ is the sum of", parts if rows else maths("0"))
            return
        (piece,) = pieces
        weighted = maths("f(x|θ) dμ_Θ = □", self._piece(piece))
        if isinstance(self.outcome, NullSetError):
            yield step(title, "Bayes' formula would normalise the measure", weighted)
            return
        yield step(title, "The posterior is proportional to", weighted)
        varying = _varying_factor(piece, self.facts.given(*piece.where))
        if tidy(piece.weight / varying, self.facts.given(*piece.where)) != 1:
            shape = self.write(Notation.piece, piece._replace(weight=varying), self.facts, False)
            yield step("Drop the factors free of $θ$", "They cancel against $m(x)$, which leaves", shape)
        yield self._shape(self.outcome._form)

    def _shape(self, posterior: Form) -> Step:
        factors = posterior.factors if isinstance(posterior, Product) else [posterior]
        if any(factor.law is None for factor in factors):
            return step("Recognise the shape", "No family has this shape, so the density stays as it is.")
        sentence = "A density is fixed by its factor in $θ$, and this is that of"
        return step("Recognise the shape", sentence, self.write(Notation.measure, posterior))

    def _evidence(self, m: sp.Expr) -> Step:
        value = present(m, self.inexact)
        if m.has(Numerical) and not m.free_symbols and value is not sp.oo:
            sentence = words("No closed form was found, so this step is numerical.")
            if isinstance(value, Estimate):
                error = self.write.value(sp.Float(value.error, 2))
                sentence = words(sentence.text + " Before rounding, its estimated error is $□$.", error)
            shown = maths("≈ □", self.write.value(m))
        else:
            sentence = words("The mass of that measure is")
            shown = maths("= □", self.write.value(sp.oo if value is sp.oo else m))
        return step("Evidence", sentence, maths("m(x) = ∫ f(x|θ) dμ_Θ □", shown))

    def _null_set(self, name: str, definition: str) -> Name:
        try:
            with allowance(_FOR_NULL_SET):
                members = getattr(self.model, name)
        except UndecidedError:
            return maths(definition + " □", phrase("(not worked out)"))
        return maths(definition + " = □", self.write(Notation.set, members))

    def _null_sets(self) -> Step:
        size = self.likelihood.dimension
        few = isinstance(size, int) and size <= _MOST_COORDINATES
        sets = (
            [self._null_set("C0", r"C₀ = \{m = 0\}"), self._null_set("Cinf", r"C∞ = \{m = ∞\}")]
            if few
            else []
        )
        if isinstance(self.outcome, NullSetError):
            which = "C₀" if self.outcome.which == "C0" else "C∞"
            sentence = f"The data lie in ${which}$, where $f(x|θ)/m(x)$ is undefined: there is no posterior."
        elif self.data.is_symbolic:
            sentence = "The data are taken to lie outside $C₀$ and $C∞$, so that $0 < m(x) < ∞$."
        else:
            sentence = "Since $0 < m(x) < ∞$, the data lie outside $C₀$ and $C∞$."
        return step("Null sets", sentence, *sets)

    def _derivative(self, terms: Terms, m: sp.Expr) -> Step:
        sentence = "By Bayes' theorem the posterior has a density against the prior,"
        general = maths("dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x)")
        if m.has(sp.Piecewise, Numerical) or len(terms) > 1 or sp.count_ops(m) > _MOST_OPERATIONS:
            return step("Derivative", sentence, general)  # the quotient would only repeat the two
        return step("Derivative", sentence, *self._on_each_part("dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x)", terms, m))

    def _posterior(self, sentence: str) -> Step:
        posterior = self.write(Notation.measure, self.outcome._form)
        equals = "" if posterior.text.startswith("∝") else "= "
        return step("Posterior", sentence, maths(f"μ_{{Θ|X}}(·|x) {equals}□", posterior))

    def _by_disintegration(self) -> Iterator[Step]:
        yield step(
            "No dominating measure",
            "$P_θ$ has mass on a set that moves with $θ$, so there is no likelihood and Bayes' formula does "
            "not apply. The joint measure is disintegrated along $X$ instead.",
        )
        disintegration = self.model._disintegration
        xs = [
            sp.Symbol("x" if disintegration.width == 1 else f"x_{i + 1}") for i in range(disintegration.width)
        ]
        yield from slicing_steps(disintegration, xs, maths("θ"), self.write)
        if isinstance(self.outcome, NullSetError):
            yield step("Null sets", words("The fibre over $x$ has mass $0$ or $∞$: there is no posterior."))
        else:
            yield self._posterior("The fibre over the data, normalised, is")


def _with_clear_names(source: Piece, parts: list[Piece]) -> tuple[Piece, list[Piece]]:
    """A piece of the prior and the likelihood on it, with no two of its variables under one name."""
    if len({variable.name for variable in source.variables}) == len(source.variables):
        return source, parts
    fresh = {v: type(v)(f"theta_{i + 1}") for i, v in enumerate(source.variables)}
    return source.at(fresh, *fresh.values()), [part.at(fresh) for part in parts]


def _varying_factor(piece: Piece, facts: Facts) -> sp.Expr:
    """The weight without its factors that are free of the variables, in the form that families read."""
    varying = piece.weight.as_independent(*piece.variables, as_Add=False)[1]
    if len(piece.variables) > 1 or varying.has(Numerical):
        return tidy(varying, facts).as_independent(*piece.variables, as_Add=False)[1]
    shape = shape_of(varying, piece.variables[0], facts)
    exponent = sp.Add(*(term * tidy(c, facts) for term, c in shape.exponent.items()))
    powers = (power(base, tidy(p, facts)) for base, p in shape.powers.items())
    return sp.Mul(*powers, sp.exp(exponent))
