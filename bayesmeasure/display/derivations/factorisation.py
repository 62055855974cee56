"""The steps to a factorisation f(x|θ) = h(x)·g(T(x), θ), which shows that T is sufficient."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.display.derivations.steps import Derivation, Step, Writer, maths, step, words
from bayesmeasure.domains import points
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.terms import positions
from bayesmeasure.regions import as_condition, facts_of, indicator_of, nonnegative
from bayesmeasure.spaces import Name
from bayesmeasure.statistics import (
    Experiment,
    Factorisation,
    Statistic,
    Structure,
    is_sufficient,
    minimal_sufficient,
    plainly_written,
)
from bayesmeasure.symbolic import substitute

#: So many kinds of row, and of branch, have their density shown.
_MOST_ROWS = 3


def _row_symbols(size: int) -> list[sp.Symbol]:
    return [sp.Symbol("x_i" if size == 1 else f"x_i{j + 1}", real=True) for j in range(size)]


def _densities(likelihood: Factorisation, write: Writer) -> Iterator[Name]:
    for rows in likelihood.rows[:_MOST_ROWS]:
        for (source, _), row in list(zip(likelihood.experiment.branches, rows, strict=True))[:_MOST_ROWS]:
            names = dict(zip(row.x, _row_symbols(len(row.x)), strict=True))
            density = sp.Piecewise(*((f, as_condition([where])) for f, where in row.cases), (0, True))
            theta = source.point[0] if len(source.point) == 1 else sp.Tuple(*source.point)
            yield maths("f(x_i | □) = □", write.value(theta), write.value(substitute(density, names)))


def _with_powers(exponent: sp.Expr) -> sp.Expr:
    """exp(exponent), with θⁿ for exp(n log θ)."""
    return tidy(sp.exp(exponent), facts_of())


def _factors(likelihood: Factorisation, write: Writer) -> Iterator[Step]:
    structure, data = Structure(likelihood), likelihood.data
    bounds = likelihood.bounds(0)[0] if len(likelihood.experiment.branches) == 1 else []
    plain = [plainly_written(likelihood.extreme(bound)) for bound in bounds]
    values = (*structure.statistic, *(value for value, _, _ in plain))
    t = [sp.Symbol("T" if len(values) == 1 else f"T_{j + 1}", real=True) for j in range(len(values))]
    shown = Statistic(data.point, values, likelihood.experiment.inexact).sides()[1]
    definitions = [maths("□ = □", write.value(a), write.value(b)) for a, b in zip(t, shown, strict=False)]
    count = len(structure.natural)
    if count:
        sentence = "In the logarithm of the product, the data meet $θ$ in these sums."
        yield step("Gather the sums", sentence, *definitions[:count])
    if bounds:
        sentence = "All the data keep to a bound exactly if the most extreme of them does."
        yield step("Gather the bounds", sentence, *definitions[count:])
    limits = tuple(
        nonnegative(substitute(bound.of_theta, structure.renamings[0]) - shift - scale * symbol)
        for bound, (_, shift, scale), symbol in zip(bounds, plain, t[count:], strict=True)
    )
    exponent = sp.Add(*(eta * s for eta, s in zip(structure.natural, t, strict=False)))
    g = _with_powers(exponent) * _with_powers(-structure.log_partition) * indicator_of([limits])
    formula = maths("g(T, θ) = □", write.value(g))
    if structure.is_separated:
        sentence = "So $f(x|θ) = h(x) · g(T(x), θ)$, where $h$ holds the factors that are free of $θ$."
        yield step("Factorise", sentence, formula)
        return
    parts = (p.tangled for p in structure.parts if p.tangled != 0)
    size = len(likelihood.rows[0][0].x)
    left = substitute(next(parts), dict(zip(positions(size), _row_symbols(size), strict=True)))
    sentence = "Each observation adds a term to the logarithm in which it does not come apart from $θ$."
    yield step("What does not separate", sentence, write.value(left))


def explain_factorisation(K: Any, statistic: Any = None) -> Derivation:
    experiment = Experiment.of(K)
    likelihood, write = Factorisation(experiment), Writer(experiment.inexact)
    sentence = "The data are independent rows, so $f(x|θ)$ is the product of their densities."
    is_one = sum(block.count for block in likelihood.blocks[0]) == 1
    steps = [
        step(
            "The likelihood",
            "The data have this density." if is_one else sentence,
            *_densities(likelihood, write),
        ),
        *_factors(likelihood, write),
    ]
    if statistic is None:
        result = minimal_sufficient(K)
        if isinstance(result, Statistic):
            last = step(
                "Result", "This statistic is minimal sufficient.", maths("□", write.value(result.sides()[1]))
            )
        else:
            last = step("Result", "The likelihood, up to a constant factor, is itself minimal sufficient.")
        return Derivation((*steps, last), result)
    verdict = is_sufficient(statistic, experiment.kernel)
    if verdict.status == "refuted":
        sentence = "It is not sufficient: it has one value at these data, whose likelihoods differ in shape."
        data = (write(Notation.point, points.coordinates(x)) for x in verdict.witness)
        return Derivation((*steps, step("Result", sentence, *data)), verdict)
    outcome = {
        "proved": "The statistic determines all that the likelihood needs of the data, so it is sufficient.",
        "checked": "The statistic is sufficient at the data that were tried.",
        "undecided": "It could not be decided whether the statistic is sufficient.",
    }
    return Derivation((*steps, step("Result", words(outcome[verdict.status]))), verdict)
