"""The Bayes factor m₁(x)/m₂(x), with both evidences taken against one dominating measure."""

import sympy as sp

from bayesmeasure.answers import is_finite, present, sign, total
from bayesmeasure.bayes.evidence import evidence
from bayesmeasure.bayes.likelihoods import OfKernel
from bayesmeasure.bayes.model import Model
from bayesmeasure.core import NotIntegrableError, NullSetError
from bayesmeasure.domains import Data, Result
from bayesmeasure.measures.kernels import matrices
from bayesmeasure.measures.summaries import is_probability
from bayesmeasure.regions import Case


def bayes_factor(model1: Model, model2: Model, x: Data, *, improper: bool = False) -> Result:
    """m₁(x)/m₂(x), with both evidences taken against one common ν, so that a mass is never set
    against a density.

    With ``improper=True`` a prior may have any mass, and its constant counts as it was written. That suits
    an improper prior on a nuisance parameter which both models share.

    Raises
    ------
    NotIntegrableError
        If a prior is improper, and that was not asked for.
    NullSetError
        For 0/0 and ∞/∞.

    Examples
    --------
    >>> def tosses(theta):
    ...     return bm.Binomial(10, theta)
    >>> bm.bayes_factor(bm.Model(bm.Dirac(sp.Rational(1, 2)), tosses), bm.Model(bm.Uniform(0, 1), tosses), 8)
    495/1024
    """
    models = (model1, model2)
    if not all(isinstance(model, Model) for model in models):
        raise TypeError("bayes_factor takes two models and the data.")
    for model in models:
        if not improper and not is_probability(model.prior._form):
            raise NotIntegrableError(
                "A Bayes factor needs proper priors, of mass 1: the scale of any other is arbitrary. "
                "With improper=True their constants are taken as written."
            )
    if any(model._in_matrices for model in models):
        return matrices.bayes_factor(model1, model2, x)
    data, _ = (model._observed(x) for model in models)
    common = [OfKernel(a.kernel, a._bound, None, tuple(b._bound.branches)) for a, b in (models, models[::-1])]
    above, below = (evidence(likelihood, data) for likelihood in common)
    inexact, facts = (
        data.inexact or any(c.inexact for c in common),
        common[0].facts.given(*common[1].facts.constraints),
    )
    if not (above.free_symbols or below.free_symbols):
        a, b = (sp.oo if is_finite(m) is False else sign(m) for m in (above, below))
        if a == b != 1:
            raise NullSetError(
                f"Both evidences are {'0' if a == 0 else '∞'} at this x, so they have no ratio.",
                "C0" if a == 0 else "Cinf",
            )
        if (a, b) != (1, 1):
            return sp.oo if a > b else present(sp.S.Zero, inexact)
    ratio = sp.piecewise_fold(above / below).xreplace({sp.zoo: sp.oo})
    return present(total([Case(ratio)], facts), inexact)
