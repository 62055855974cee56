"""A claim about all values of some parameters, tried at the ends of their ranges and in between."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bayesmeasure.checking.claims import Trials, generator_of, with_progress
from bayesmeasure.checking.trial_points import choices, domain_of
from bayesmeasure.core.verdict import Verdict


def for_all(claim: Callable[..., Any], rng: Any = 0, **domains: Any) -> Verdict:
    """Try a claim over ranges of parameters: at closed ends, near open ones, and at random in between.

    Parameters
    ----------
    claim : callable
        Takes the parameters by name, and returns a verdict or a bool. Members of SymPy sets reach
        it as exact numbers. It may call `assume`. Its comparisons go by value, however the numbers
        are written, and allow for rounding and for the error of an `Estimate`. Where a failure would
        rest on less than those, the verdict is undecided.
    rng : int or numpy.random.Generator
    **domains : SymPy set, Python set, list or range
        Finite ones are tried in full, up to 2,000 instances.

    Returns
    -------
    Verdict
        Refuted, with a dict of values as witness, or at best checked.

    Examples
    --------
    >>> fair = bm.Bernoulli(sp.Rational(1, 2))
    >>> bm.for_all(lambda p: fair << bm.Bernoulli(p), p=sp.Interval.Lopen(0, 1)).witness
    {'p': 1}
    """
    trials = Trials(claim)
    if not domains:
        raise TypeError(
            "for_all needs a domain for each parameter, as in for_all(claim, p=sp.Interval(0, 1))."
        )
    trials.require_parameters(domains)
    parts = [domain_of(members, name) for name, members in domains.items()]
    for values in with_progress(choices(parts, generator_of(rng)), "for_all"):
        if trials.fails_on(instance := dict(zip(domains, values, strict=True))):
            return trials.refuted(instance)
    return trials.unrefuted("from the domains")
