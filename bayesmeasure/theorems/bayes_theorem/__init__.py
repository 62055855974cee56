"""Bayes' theorem, dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x), followed step by step (Schervish, Theorem 1.31).

Each step is first taken `everywhere`, as an equation between measures. Where those are too large to
write out, it is tried `at_data` drawn from the marginal.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from bayesmeasure.answers import is_finite
from bayesmeasure.bayes import Model
from bayesmeasure.checking import attempted, first_decided, hypotheses_of
from bayesmeasure.core import Verdict, all_of
from bayesmeasure.measures import Measure
from bayesmeasure.measures.interop.conversion import as_kernel
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.kernels.kernel import markov
from bayesmeasure.theorems.bayes_theorem.at_data import ON_THE_CANDIDATE, AtDrawnData
from bayesmeasure.theorems.bayes_theorem.everywhere import Everywhere

#: Each step: its name, the method that checks it on either route, and what it says.
_STEPS = {
    "marginal density": ("marginal_density", "μ_X(B) = ∫_B m dν"),
    "C0 is null": ("zero_set_is_null", "μ_X(C₀) = 0"),
    "Cinf is null": ("infinite_set_is_null", "ν(C∞) = 0"),
    "identity (a)": ("identity_a", "∫_B μ(D|x) dμ_X = P(X ∈ B, Θ ∈ D) = ∫_B ∫_D f dμ_Θ dν"),
    "identity (b)": ("identity_b", "∫_B μ(D|x) dμ_X = ∫_B μ(D|x) m dν"),
    "absolutely continuous": ("absolute_continuity", "μ( · |x) ≪ μ_Θ for μ_X-almost every x"),
    "derivative": ("derivative", "dμ( · |x)/dμ_Θ = f(x|θ)/m(x) for μ_X-almost every x"),
}


def _is_dominated(model: Model) -> Verdict:
    model.dominating  # noqa: B018  it raises if there is none
    return Verdict("proved", "Almost every P_θ has a density against one σ-finite ν.")


def _has_sigma_finite_marginal(model: Model, infinite_set: Verdict) -> Verdict:
    if is_finite(model.prior._form.mass):
        return Verdict("proved", "The prior is finite, and so is the marginal.")
    reason = f"The prior is improper, so this says that C∞ is null. {infinite_set.reason}"
    return replace(infinite_set, reason=reason, lhs=None, rhs=None)


def bayes(
    model: Model, posterior: Kernel | Callable[..., Measure] | Mapping[Any, Measure] | None = None
) -> Verdict:
    """Bayes' theorem on a model, with a verdict on each step of its proof.

    Parameters
    ----------
    model : Model
    posterior : Kernel, callable or dict, optional
        A candidate for x ↦ μ( · |x), to check in place of the library's own. It may be anything on
        a set that is null for the marginal.

    Returns
    -------
    Verdict
        Its steps are "marginal density", "C0 is null", "Cinf is null", "identity (a)",
        "identity (b)", "absolutely continuous" and "derivative". A wrong candidate is refuted by
        sets ``witness.B`` of data and ``witness.D`` of parameters. For data with more than five
        coordinates, or a symbolic number of them, the steps are checked at drawn data. A candidate is
        then also held against Bayes' formula: at symbolic data, or else at every outcome, or else at
        up to 1,000 draws from the marginal. The reason says which.

    Examples
    --------
    >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
    >>> bm.theorems.bayes(model, posterior=lambda k: bm.Beta(1 + k, 4 - k)).status
    'proved'
    >>> verdict = bm.theorems.bayes(model, posterior=lambda k: model.prior)
    >>> [name for name, step in verdict.steps.items() if not step]
    ['identity (a)', 'derivative']
    """
    if not isinstance(model, Model):
        raise TypeError(f"bayes takes a bm.Model, not {type(model).__name__}.")
    candidate = None if posterior is None else as_kernel(posterior)
    everywhere, sampled, steps = Everywhere(model, candidate), AtDrawnData(model, candidate), {}
    for name, (method, words) in _STEPS.items():
        verdict = first_decided([getattr(everywhere, method), partial(sampled.step, method)])
        if verdict.status == "checked" and candidate is not None and method in ON_THE_CANDIDATE:
            # Scattered points may miss where the marginal has its mass.
            drawn = attempted(partial(sampled.if_wrong, method, verdict))
            verdict = drawn if drawn.status == "refuted" else verdict
        steps[name] = replace(verdict, reason=f"{words}. {verdict.reason}")
    hypotheses = {
        "the kernel is Markov": lambda: markov(model._bound.branches),
        "the kernel is dominated": lambda: _is_dominated(model),
        "the marginal is σ-finite": lambda: _has_sigma_finite_marginal(model, steps["Cinf is null"]),
    }
    verdict = all_of(steps, "The posterior has the derivative f(x|θ)/m(x) against the prior.")
    if verdict.status == "checked" and sampled.searched is not None:
        verdict = replace(verdict, reason=f"{verdict.reason} {sampled.searched.shown}")
    return replace(verdict, hypotheses=hypotheses_of(hypotheses))
