"""The slicing behind a disintegration: over each y a fibre, whose weight is density × Jacobian."""

from collections.abc import Iterator, Sequence

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import partition, total
from bayesmeasure.display.derivations.steps import Step, Writer, maths, phrase, step, words
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities import Disintegration
from bayesmeasure.measures.notation import MOST_SHOWN, Notation, essential, with_distinct_names
from bayesmeasure.measures.terms import Sheet, positions, sheets_of
from bayesmeasure.regions import Case, Piece, boxed
from bayesmeasure.spaces import Name, names
from bayesmeasure.symbolic import Pending, substitute, times


def slicing_steps(
    disintegration: Disintegration,
    ys: Sequence[sp.Symbol],
    point: Name,
    write: Writer,
    coordinates: Sequence[str] = (),
) -> Iterator[Step]:
    """The fibres over the symbols `ys`. Each is shown as the `point` that runs through it."""
    fibres = list(_fibres(disintegration, ys, coordinates))
    y = names.of_names([write.value(symbol) for symbol in ys])
    for n, (kinds, fibre) in enumerate(fibres[:MOST_SHOWN], start=1):
        title = "The fibre" if len(fibres) == 1 else f"The fibre, part {n} of {len(fibres)}"
        yield _fibre_step(title, fibre, "lebesgue" in kinds, y, point, write)
    if len(fibres) > MOST_SHOWN:
        yield step("The other parts", f"There are {len(fibres) - MOST_SHOWN:,} more, found in the same way.")
    if len({kinds for kinds, _ in fibres}) > 1:
        yield step("Atoms first", "Where an atom meets a density, the atom has all of the conditional mass.")


def quotient_steps(
    disintegration: Disintegration,
    ys: Sequence[sp.Symbol],
    value: sp.Expr,
    coordinates: dict[sp.Symbol, str],
    write: Writer,
) -> Iterator[Step]:
    """The integral over the fibre of a formula in the `coordinates`, and the fibre's own mass."""
    fibres = list(_fibres(disintegration, ys, list(coordinates.values())))
    facts, y = disintegration.form.facts, names.of_names([write.value(symbol) for symbol in ys])
    for title, letter, factor in (("The numerator", "N", value), ("The denominator", "D", sp.S.One)):
        terms, cases = [], []
        for _, fibre in fibres:
            piece = fibre.times(fibre.point[-1])
            integrand = substitute(factor, dict(zip(coordinates, fibre.point, strict=False)))
            cases += integrate(piece, integrand, facts)
            terms += [
                (
                    cell.where,
                    Pending(
                        times(integrand, piece.weight, inside), sp.S.One, *map(sp.Tuple.fromiter, cell.axes)
                    ),
                )
                for cell, inside in boxed(piece, facts)
            ]
        if len({kinds for kinds, _ in fibres}) > 1 or len(terms) > MOST_SHOWN:
            return  # atoms and densities do not add up, and a long sum explains nothing
        if "lebesgue" in fibres[0][0]:  # then a single value of y is null
            terms = [term for term in terms if all(c.relation != "==" for c in term[0])] or terms
        lines = []
        regions = partition([Case(part.standard(), where) for where, part in terms], facts)
        regions = [region for region in regions if region.value != 0]
        for integrals, where in regions:
            known = facts.given(*where)
            sides = dict.fromkeys([write.value(integrals), write.value(tidy(total(cases, known), known))])
            line = maths(f"{letter}(□)" + " = □" * len(sides), y, *sides)
            if len(regions) > 1:
                region = write(Notation.conditions, Piece(tuple(ys), essential(where)))
                line = maths("□,  □□", line, phrase("for "), region)
            lines.append(line)
        what = (
            "Integrate the variable against the weights" if letter == "N" else "Integrate the weights alone"
        )
        yield step(title, f"{what} over the fibre.", *lines)


def _fibres(
    disintegration: Disintegration, ys: Sequence[sp.Symbol], coordinates: Sequence[str]
) -> Iterator[Sheet]:
    """The parts of the fibre, each with its Jacobian as its weight and its density as a last coordinate."""
    facts, over = disintegration.form.facts, dict(zip(positions(len(ys)), ys, strict=True))
    for piece, values in disintegration.mapped:
        unweighted = piece._replace(weight=sp.S.One, point=(*piece.point, piece.weight))
        for kinds, fibre in sheets_of(unweighted, values, facts):
            known = facts.given(*fibre.where)
            density, jacobian = tidy(fibre.point[-1], known), tidy(fibre.weight, known)
            fibre = fibre._replace(weight=jacobian, point=(*fibre.point[:-1], density)).at(over)
            # A variable that is itself a coordinate goes by that coordinate's name.
            named = zip(fibre.point, coordinates, strict=False)
            free = {v: type(v)(name) for v, name in named if v in fibre.variables}
            yield Sheet(kinds, with_distinct_names(fibre.at(free, *free.values())))


def _fibre_step(title: str, fibre: Piece, has_jacobian: bool, y: Name, point: Name, write: Writer) -> Step:
    place, lines = write(Notation.point, fibre.point[:-1]), []
    if place.text != point.text:
        lines.append(maths("□ = □", point, place))
    if fibre.where:
        lines.append(maths("□□", phrase("where "), write(Notation.conditions, fibre)))
    factors = maths("□ = □", phrase("density"), write.value(fibre.point[-1]))
    if has_jacobian:
        factors = maths("□,  □ = □", factors, phrase("Jacobian"), write.value(fibre.weight))
    how = "parametrised by $□$" if fibre.variables else "a point"
    weight = "its density times the Jacobian" if has_jacobian else "its density, as an atom has no Jacobian"
    parameters = names.listing(map(write.value, fibre.variables))
    sentence = words(f"Over $□$ it is {how}, and is weighted by {weight}.", y, parameters)
    return step(title, sentence, *lines, factors)
