"""The slicing behind a disintegration: over each y a fibre, whose weight is density × Jacobian."""

from collections.abc import Iterator, Sequence

import sympy as sp

from bayesmeasure.calculus.tidy import tidy
from bayesmeasure.display.derivations.steps import Step, Writer, maths, phrase, step, words
from bayesmeasure.measures.disintegration import Disintegration
from bayesmeasure.measures.printing import MOST_SHOWN, Notation, with_distinct_names
from bayesmeasure.measures.sheets import positions, sheets_of
from bayesmeasure.spaces import names
from bayesmeasure.spaces.names import Name


def slicing_steps(
    disintegration: Disintegration,
    ys: Sequence[sp.Symbol],
    point: Name,
    write: Writer,
    coordinates: Sequence[str] = (),
) -> Iterator[Step]:
    """The fibres over the symbols `ys`. Each is shown as the `point` that runs through it."""
    facts, fibres = disintegration.form.facts, []
    over = dict(zip(positions(len(ys)), ys, strict=True))
    for piece, values in disintegration.mapped:
        # The density rides along as a coordinate, so that the weight that comes back is the Jacobian alone.
        for kinds, fibre in sheets_of(
            piece._replace(weight=sp.S.One, point=(*piece.point, piece.weight)), values, facts
        ):
            known = facts.given(*fibre.where)
            density, jacobian = tidy(fibre.point[-1], known), tidy(fibre.weight, known)
            fibre = fibre._replace(weight=jacobian, point=(*fibre.point[:-1], density)).at(over)
            free = {
                v: type(v)(name)
                for v, name in zip(fibre.point, coordinates, strict=False)
                if v in fibre.variables
            }
            fibres.append((kinds, with_distinct_names(fibre.at(free, *free.values()))))
    y = names.of_names([write.value(symbol) for symbol in ys])
    for n, (kinds, fibre) in enumerate(fibres[:MOST_SHOWN], start=1):
        lines = [maths("□ = □", point, write(Notation.point, fibre.point[:-1]))]
        if fibre.where:
            lines.append(maths("□□", phrase("where "), write(Notation.conditions, fibre)))
        lines.append(maths("□ = □", phrase("density"), write.value(fibre.point[-1])))
        if "lebesgue" in kinds:
            lines[-1] = maths("□,  □ = □", lines[-1], phrase("Jacobian"), write.value(fibre.weight))
        parameters = names.listing(map(write.value, fibre.variables))
        how = "a point" if not fibre.variables else "parametrised by $□$"
        weight = (
            "its density times the Jacobian"
            if "lebesgue" in kinds
            else "its density, as an atom has no Jacobian"
        )
        title = "The fibre" if len(fibres) == 1 else f"The fibre, part {n} of {len(fibres)}"
        sentence = f"Over $□$ it is {how}, and is weighted by {weight}."
        yield step(title, words(sentence, y, parameters), *lines)
    if len({kinds for kinds, _ in fibres}) > 1:
        yield step("Atoms first", "Where an atom meets a density, the atom has all of the conditional mass.")
