"""The derivation of a full conditional: keep the factors that hold the variable, and read off their shape."""

import sympy as sp

from bayesmeasure.display.derivations.steps import Derivation, Writer, maths, step, words
from bayesmeasure.hierarchies import ROW, blankets, full_conditional
from bayesmeasure.measures.notation import Notation
from bayesmeasure.regions import Piece
from bayesmeasure.spaces import Name, RandomVariable, names
from bayesmeasure.spaces.charted import Printed


def explain_full_conditional(X: RandomVariable) -> Derivation:
    law = full_conditional(X)
    (blanket, *others), _ = blankets(X._outcomes, X)
    write, name = Writer(blanket.inexact), X._name
    if others or len(blanket.variables) > 1:
        entries = [names.entry(name, k) for k in range(len(blanket.variables))]
        entries = entries if not others or len(X._values) > 1 else [name]
    else:
        entries = [name]
    shown = {x: Printed(e.text, e.latex) for x, e in zip(blanket.variables, entries, strict=False)}
    shown[ROW] = sp.Symbol("j", integer=True)

    def written(piece: Piece) -> Name:
        return write.value(sp.powsimp(piece.weight, combine="exp").xreplace(shown))

    subject = entries[0] if others else name
    graph = X._outcomes.graph or {}

    def density(of: Name, variable: str) -> Name:
        if variable not in graph:
            return maths("p(□ | …)", of)
        parents = graph[variable].parents
        return (
            maths("p(□ | □)", of, names.listing(map(names.word, parents))) if parents else maths("p(□)", of)
        )

    factors = [density(subject, name.text.partition("[")[0])]
    factors += [density(names.word(child), child) for child in blanket.children]
    pieces = (blanket.own, *blanket.children.values())
    steps = [
        step(
            "Markov blanket",
            words(
                "The joint density has one factor for each variable. Only the factor of $□$ and "
                "those of its children hold it, so the others cancel in the conditional density.",
                subject,
            ),
            maths(
                "p(□ | □) ∝ " + " ".join("□" * len(factors)), subject, Name("rest", r"\text{rest}"), *factors
            ),
        ),
        step(
            "Factors",
            "Up to constants, they are",
            *(maths("□ ∝ □", factor, written(piece)) for factor, piece in zip(factors, pieces, strict=True)),
        ),
        step(
            "Product",
            words("Multiply them, and drop what is free of $□$. That leaves", subject),
            written(blanket.piece),
        ),
    ]
    if others:
        steps.append(step("Other entries", "Each of the other entries is worked out in the same way."))
    reason = (
        f"This is the shape of the {law.family.__name__} family, which fixes the constant."
        if law.family
        else "Divide by its integral."
    )
    steps.append(step("Full conditional", reason, write(Notation.measure, law._form)))
    return Derivation(tuple(steps), law)
