"""A function of the random measure P ~ DP(α), read by handing it a stand-in for P.

The stand-in answers each P(A) and ∫ g dP with a symbol. For a partition A₁, …, Aₖ,

    (P(A₁), …, P(Aₖ)) ~ Dirichlet(α(A₁), …, α(Aₖ)),

which gives the joint law of the integrals of simple functions. For any other g only the moments are known:
E[∫ g₁ dP ⋯ ∫ gₙ dP] = E[g₁(X₁) ⋯ gₙ(Xₙ)] for draws from the urn.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NoReturn

import sympy as sp

from bayesmeasure.answers import decide, shortened
from bayesmeasure.callables import Untraceable, guard, plain
from bayesmeasure.core import MOST_SHARES, MOST_TIED, LimitError, MeasureError, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.families import Beta, Dirichlet
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.operations import formula_cases, images, stand_ins
from bayesmeasure.measures.terms import Form, Law, Listed, Member, Power, Product, Region, recognised
from bayesmeasure.nonparametric.urn import OverBase, urn
from bayesmeasure.regions import Case, Conjunction, Facts, indicator_of, narrowed, positive, terms_in, zero
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Label, exact, fold, has_float, substitute
from bayesmeasure.tables import Table


class Unknown(OverBase):
    """The value of P, of which nothing is known but that it is a probability measure."""

    def __init__(self, base: Form) -> None:
        super().__init__(base)
        self.dimension = base.dimension

    def at(self, values: Mapping[Any, Any]) -> Form:
        return Unknown(self._base_at(values))

    def _written_out(self) -> NoReturn:
        raise UndecidedError("A random measure has no formula.")


@NOTATIONS.rule(20, on=Unknown | Power)
def _unknown_written(form: Form, notation: Notation) -> str | None:
    if isinstance(form, Power) and isinstance(form.factor, Unknown) and form.count.is_Atom:
        return notation.choose("P ** %s", r"P^{\otimes %s}") % notation.value(form.count)
    return "P" if isinstance(form, Unknown) else None


def count_of_draws(form: Form) -> sp.Expr | None:
    """n, if the measure is P ⊗ … ⊗ P with n factors."""
    if isinstance(form, Unknown):
        return sp.S.One
    if isinstance(form, Power) and (inner := count_of_draws(form.factor)) is not None:
        return form.count * inner
    if isinstance(form, Product) and None not in (counts := list(map(count_of_draws, form.factors))):
        return sp.Add(*counts)
    return sp.S.Zero if form.dimension == 0 else None


class Realisation(Measure):
    """The stand-in for P."""

    _reading: "Reading"

    def __init__(self, reading: "Reading") -> None:
        self.__dict__.update(_raw=Unknown(reading.base), _reading=reading)

    def __call__(self, A: Any) -> Any:
        region, reading = Region(A), self._reading
        inside = indicator_of(region.at(reading.x, reading.base.facts))
        return reading.integral_of(inside, region.inexact)

    def integrate(self, f: Any, over: Any = None, **options: Any) -> Any:
        function, reading = Function(f, "The integrand"), self._reading
        g, inexact = function.number_at(reading.x), function.inexact
        if over is not None:
            g *= indicator_of((region := Region(over)).at(reading.x, reading.base.facts))
            inexact |= region.inexact
        return reading.integral_of(g, inexact)

    def cdf(self, x: Any) -> Any:
        return self(sp.Interval(-sp.oo, x))

    def ccdf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def moment(self, k: Any) -> Any:
        found = tuple(self._reading.integral_of(x ** exact(k, "k"), has_float(k)) for x in self._reading.x)
        return found[0] if len(found) == 1 else found

    def variance(self) -> Any:
        mean = self._reading.integral_of
        found = tuple(mean(x**2) - mean(x) ** 2 for x in self._reading.x)
        return found[0] if len(found) == 1 else found


class Reading:
    """What a function gives at P: its `result`, in a symbol for each of the `integrands`.

    Attributes
    ----------
    x
        The coordinates of a point of the base, in which the integrands are written.
    integrands
        The function g for which each symbol stands as ∫ g dP.
    """

    def __init__(self, base: Form, f: Function, *others: Any) -> None:
        """`others` are further arguments of f, among which None marks the place of P."""
        self.base, self.f, self.x = base, f, stand_ins(base.dimension)
        self.integrands: dict[sp.Symbol, sp.Expr] = {}
        self._symbols = tuple(sp.Dummy("share", real=True) for _ in range(MOST_SHARES))
        self._others, self.inexact = others or (None,), base.inexact
        whole = Function(_AtRealisation(self))
        try:
            self.result = whole.traced(self._symbols)
        except Untraceable:
            raise UndecidedError(
                f"{f.role} does more with the random measure P than can be followed. It may draw from P, as "
                "in P ** n, or compute with P(A), P.cdf(x), P.integrate(g), P.mean() and P.variance(). For "
                "anything else, apply it to the measures that sample() gives."
            ) from None
        self.inexact |= whole.inexact or has_float(self.result)

    def at(self, base: Form, values: Mapping[Any, Any]) -> "Reading":
        """The reading after a substitution, which gives this base."""
        other = copy(self)
        other.base, other.integrands = base, {s: substitute(g, values) for s, g in self.integrands.items()}
        vars(other).pop("shares", None)
        return other

    def called(self) -> Any:
        P = guard(Realisation(self), True)
        return plain(self.f.function(*(P if other is None else other for other in self._others)))

    def integral_of(self, g: sp.Expr, inexact: bool = False) -> sp.Expr:
        """∫ g dP, by linearity."""
        self.inexact |= inexact
        return sp.Add(*(c * self._symbol_for(term) for term, c in terms_in(g, *self.x).items()))

    def _symbol_for(self, g: sp.Expr) -> sp.Expr:
        if g == 1:
            return g
        if not g.free_symbols.isdisjoint(self._symbols):
            raise Untraceable
        if g not in self.integrands.values():
            if len(self.integrands) == MOST_SHARES:
                raise LimitError(f"A function may ask a random measure about at most {MOST_SHARES} sets.")
            self.integrands[self._symbols[len(self.integrands)]] = g
        return next(symbol for symbol, known in self.integrands.items() if known == g)

    def _levels(self, g: sp.Expr) -> list[tuple[sp.Expr, sp.Basic]] | None:
        """The values of a simple function, each with the condition for it."""
        if g.is_Piecewise and all(value.free_symbols.isdisjoint(self.x) for value, _ in g.args):
            tests = [test for _, test in g.args]
            return [(v, sp.And(test, *map(sp.Not, tests[:i]))) for i, (v, test) in enumerate(g.args)]
        image = recognised(images.law(self.base, self.x, [g]))
        if image.size is None or image.size > MOST_SHARES:
            return None
        values = dict.fromkeys(piece.point[0] for piece in Listed(image.table).pieces)  # type: ignore[arg-type]
        if any(isinstance(value, Label) for value in values):
            raise MeasureError("This measure lives on labels, which cannot be integrated as numbers.")
        return [(value, sp.Eq(g, value)) for value in values]

    @cached_property
    def shares(self) -> tuple[Form, tuple[sp.Symbol, ...], dict[sp.Symbol, sp.Expr]] | None:
        """The law of the shares of a partition, their symbols, and each integral in these.

        None unless all the integrands are simple.
        """
        chart = Chart(Measure._of(self.base), self.x)
        cells: list[tuple[sp.Basic, tuple[sp.Expr, ...], sp.Expr]] = [(sp.true, (), self.base.mass)]
        for g in self.integrands.values():
            if (levels := self._levels(g)) is None:
                return None
            finer = ((where & test, (*values, v)) for where, values, _ in cells for v, test in levels)
            weighed = ((where, values, chart.probability(where)) for where, values in finer)
            cells = [cell for cell in weighed if not decide(zero(cell[2]))]
        law, symbols, weights = self._law_of_shares([fold(mass) for *_, mass in cells])
        integrals = {
            symbol: sp.Add(*(values[i] * w for (_, values, _), w in zip(cells, weights, strict=True)))
            for i, symbol in enumerate(self.integrands)
        }
        return law.marked(self.base.conditions, self.inexact), symbols, integrals

    def _law_of_shares(
        self, alphas: Sequence[sp.Expr]
    ) -> tuple[Form, tuple[sp.Symbol, ...], Sequence[sp.Expr]]:
        if len(alphas) == 1:
            return Listed(Table.of([1], [1]), normalised=True), stand_ins(1), [sp.S.One]
        alphas, taken = _all_positive(list(alphas), self.base.facts)
        if len(alphas) == 2:
            (w,) = stand_ins(1)
            return Member(Law(Beta, {"a": alphas[0], "b": alphas[1]}), taken), (w,), [w, 1 - w]
        symbols = stand_ins(len(alphas))
        return Member(Law(Dirichlet, {"alphas": tuple(alphas)}), taken), symbols, symbols

    def law(self, exprs: Sequence[sp.Expr]) -> Form | None:
        """The law of formulas in the integrals, if those are of simple functions."""
        if self.shares is None:
            return None
        form, symbols, integrals = self.shares
        exprs = [substitute(expr, integrals) for expr in exprs]
        if (groups := _grouped(exprs, symbols)) and isinstance(form, Member):  # shares add, and so do their α
            alphas = form.law.params["alphas"]
            sums = tuple(fold(sp.Add(*(alphas[i] for i in group))) for group in groups)
            whole = Member(Law(Dirichlet, {"alphas": sums}), form.conditions, form.inexact)
            return images.marginal(whole, range(len(exprs)))
        if len(exprs) == 2 and exprs == [symbols[0], 1 - symbols[0]] and isinstance(form, Member):
            pair = Law(Dirichlet, {"alphas": (form.law.params["a"], form.law.params["b"])})
            return Member(pair, form.conditions, form.inexact) if len(symbols) == 1 else None
        return images.law(form, symbols, exprs)

    def mean_cases(self, expr: sp.Expr) -> list[Case]:
        """The cases of the mean of a formula in the integrals."""
        if not self.integrands:
            return [Case(expr)]
        polynomial = expr.as_poly(*self.integrands)
        # The urn needs no cell to have mass, which symbols in the sets may leave open.
        is_open = any(g.free_symbols - set(self.x) for g in self.integrands.values())
        if polynomial is None or polynomial.total_degree() > (MOST_TIED if is_open else 1):
            if self.shares is not None and set(self.shares[0].conditions) <= set(self.base.conditions):
                form, symbols, integrals = self.shares
                return formula_cases(form, symbols, substitute(expr, integrals))
            if polynomial is None:
                raise UndecidedError(
                    "Only polynomials in ∫ g dP have a known mean, unless g is simple and each of its values "
                    "surely has mass. Give the symbols values, or use sample()."
                )
        width, degree = len(self.x), max(1, polynomial.total_degree())
        symbols, terms = stand_ins(degree * width), []
        for powers, coefficient in polynomial.terms():
            factors = [g for g, k in zip(self.integrands.values(), powers, strict=True) for _ in range(k)]
            rows = (dict(zip(self.x, symbols[i * width :], strict=False)) for i in range(len(factors)))
            terms.append(coefficient * sp.Mul(*map(substitute, factors, rows)))
        return formula_cases(urn(self.base, sp.Integer(degree)), symbols, sp.Add(*terms))


class _AtRealisation:
    """The function at P, as a function of the symbols that P answers with."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.calls = reading, (reading.f.function,)

    def __call__(self, *symbols: sp.Symbol) -> Any:
        return self.reading.called()


def _all_positive(alphas: list[sp.Expr], facts: Facts) -> tuple[Sequence[sp.Expr], Conjunction]:
    """The masses of the cells where their symbols give each cell some, and the conditions for that."""
    whole = sp.Tuple(*alphas)
    cases = list(branches(whole, whole.free_symbols, facts)) if whole.has(sp.Piecewise) else [Case(whole)]
    full = [case for case in cases if 0 not in case.value]
    masses, where = full[0] if len(full) == 1 else Case(whole)
    taken = narrowed((*where, *(positive(a) for a in masses if a.free_symbols)), facts) if full else None
    if taken is None:
        raise UndecidedError("Which of these sets meet depends on their symbols. Give those values first.")
    return masses, shortened(taken, facts)


def _grouped(exprs: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> list[list[int]] | None:
    """The shares that each formula adds up, and last those left over, if none is used twice."""
    terms = [term for expr in exprs for term in sp.Add.make_args(expr)]
    if len(symbols) < 2 or len(set(terms)) < len(terms) or not set(terms) <= set(symbols):
        return None
    groups = [[symbols.index(term) for term in sp.Add.make_args(expr)] for expr in exprs]
    rest = [i for i, symbol in enumerate(symbols) if symbol not in terms]
    groups += [rest] * bool(rest)
    return groups if len(groups) > 1 else None
