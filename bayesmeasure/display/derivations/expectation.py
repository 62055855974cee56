"""The steps to E[X | G]: an average on each atom of a partition, or on each fibre of G's generators."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import shortest
from bayesmeasure.display.derivations.fibres import quotient_steps, slicing_steps
from bayesmeasure.display.derivations.steps import Derivation, Step, Writer, maths, step, words
from bayesmeasure.measures.notation import MOST_SHOWN
from bayesmeasure.regions import facts_of
from bayesmeasure.spaces import (
    E,
    Event,
    Name,
    P,
    RandomVariable,
    SigmaAlgebra,
    is_version,
    names,
    pieces_of,
    sigma,
    vector,
)
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.charted.regression import regression
from bayesmeasure.symbolic import Numerical, substitute


def explain_expectation(X: RandomVariable, given: Any) -> Derivation:
    if len(X._values) != 1:
        raise TypeError("A derivation is for one coordinate of a random vector, such as X[0].")
    pieces = pieces_of(given)
    G = sigma(*pieces)
    result = E(X, given=pieces or G)
    Y = vector(*pieces) if all(isinstance(piece, RandomVariable) for piece in pieces) else None
    write = Writer(result._inexact)
    aim = words(
        "Find a function that is measurable for $□$, and has the same integral as $□$ over each of its sets.",
        G._name,
        X._name,
    )
    omega = X._outcomes
    steps: Iterable[Step]
    if not isinstance(omega, Charted) or (G._values and omega.is_partition(G._algebra)):
        steps = _on_atoms(X, G, result, write)
    else:
        steps = _on_formulas(omega, X, G, Y, result, write)
    *steps, last = steps
    return Derivation((step("The aim", aim), *steps, _check(X, G, result), last), result)


def _on_atoms(X: RandomVariable, G: SigmaAlgebra, result: RandomVariable, write: Writer) -> Iterator[Step]:
    omega = X._outcomes
    atoms = omega.atoms(G._algebra)
    rows, null = [], False
    for i in range(min(len(atoms), MOST_SHOWN)):
        C = Event(omega, atoms[i])
        chance = omega.probability(C._condition)
        null |= (is_null := P(C) == 0)
        mean = sp.S.Zero if is_null else omega.mean(X._values[0], C._condition)
        rows.append([C._name.braced(), *map(write.value, (chance, chance * mean, mean))])
    head = [
        maths("C"),
        maths("ℙ(C)"),
        maths("∫_C □ dℙ", X._name.within(names.PRODUCT)),
        maths("E[□ | C]", X._name),
    ]
    sentence = words(
        f"$□$ has {len(atoms):,} atom{'s' * (len(atoms) != 1)}, and a measurable function is constant on "
        "each. For the integrals to agree, that constant is the integral divided by the probability.",
        G._name,
    )
    yield step("Average on each atom", sentence, names.table(head, rows, len(atoms)))
    if null:
        yield step("Null atoms", "Any value will do on an atom of probability $0$. This version takes $0$.")
    yield step(
        "Result", "Putting the atoms together,", maths("□ = Σ_C E[□ | C] · 1_C", result._name, X._name)
    )


def _on_formulas(
    omega: Charted,
    X: RandomVariable,
    G: SigmaAlgebra,
    Y: RandomVariable | None,
    result: RandomVariable,
    write: Writer,
) -> Iterator[Step]:
    (value,), generators = X._values, G._values
    basis = tuple(omega.rewriter(generators).basis)
    if omega.is_known(value, generators):
        yield step("Already known", words("$□$ is $□$-measurable, so it will do itself.", X._name, G._name))
    elif omega.by_freezing(value, generators, basis) is not None:
        unknown = [x for x in omega.coordinates if x in omega.used(value) - set(basis)]
        sentence = "What is known is held fixed. The rest, $□$, is independent of $□$ and is averaged out."
        yield step("Independence", words(sentence, names.listing(map(omega.written, unknown)), G._name))
    else:
        given = omega.relevant(basis, value)
        shown = Y._name if Y is not None and given == Y._values else None
        yield from _on_fibres(omega, X, given, shown, write)
    numerical, answer = "", result._shown()
    if answer.text == result._name.text:  # it is too long to be printed unasked
        answer = maths("□ = □", result._name, omega.written(result._values[0], result._inexact))
    if result._values[0].has(Numerical):
        numerical = "An integral has no closed form, so its values are numerical. "
    yield step("Result", numerical + "Almost surely,", answer)


def _on_fibres(
    omega: Charted, X: RandomVariable, given: tuple[sp.Expr, ...], Y: Name | None, write: Writer
) -> Iterator[Step]:
    (value,) = X._values
    Y = Y or names.of_names([omega.written(entry) for entry in given])
    used = [x for x in omega.coordinates if x in omega.used(value, *given)]
    shown = [omega.written(x) for x in used]
    parameters = omega.measure.free_symbols | sp.Tuple(value, *given).free_symbols - set(omega.coordinates)
    taken = [name.text for name in shown] + list(map(str, parameters))
    letters = chain(("y", "z", "s", "eta"), ("y" + "'" * primes for primes in count(1)))
    letter = next(c for c in letters if all(not name.startswith(c) for name in taken))
    ys = [sp.Symbol(letter if len(given) == 1 else f"{letter}_{i + 1}", real=True) for i in range(len(given))]
    y = names.of_names([write.value(symbol) for symbol in ys])
    sentence = r"By the factorisation lemma it is $g(□)$, where $g(□)$ is the mean on the fibre $\{□ = □\}$."
    yield step("Factorise", words(sentence, Y, y, Y, y))
    if omega.chart.table([*given, value]) is None:
        disintegration = omega.chart.disintegration(used, given)
        yield from slicing_steps(disintegration, ys, names.of_names(shown), write, [n.text for n in shown])
        yield from quotient_steps(
            disintegration, ys, value, {x: n.text for x, n in zip(used, shown, strict=True)}, write
        )
    else:
        yield step("The fibres", words("The joint law of $□$ and $□$ is finite, and is listed.", X._name, Y))
    g, symbols = regression(omega.chart, value, given, sp.S.Zero)
    g = shortest(substitute(g, dict(zip(symbols, ys, strict=True))), facts_of())
    why = words(
        "The mean of $□$ on the fibre is its integral against the weights $w$, over their mass.", X._name
    )
    quotient = maths("g(□) = ∫ □ dw / ∫ dw = □", y, X._name.within(names.PRODUCT), write.value(g))
    yield step("Average on the fibre", why, quotient)


def _check(X: RandomVariable, G: SigmaAlgebra, result: RandomVariable) -> Step:
    """The defining property, as `is_version` tests it."""
    verdict = is_version(result, X, given=G)
    how = {"proved": "That holds exactly.", "checked": "That holds numerically."}
    sentence = words(
        "The result is $□$-measurable, and must have the same integral as $□$ over each $C$ in it. "
        + how.get(verdict.status, "That could not be confirmed separately."),
        G._name,
        X._name,
    )
    return step("Check", sentence, maths("∫_C □ dℙ = ∫_C □ dℙ", result._name, X._name.within(names.PRODUCT)))
