"""A derivation is the list of steps by which the library reached a result, as a student would write them."""

from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

from bayesmeasure.bayes import Model
from bayesmeasure.core import Deferred
from bayesmeasure.display.derivations.expectation import explain_expectation
from bayesmeasure.display.derivations.factorisation import explain_factorisation
from bayesmeasure.display.derivations.gibbs import explain_full_conditional
from bayesmeasure.display.derivations.posterior import explain_posterior
from bayesmeasure.display.derivations.steps import Derivation
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import Event, RandomVariable, SigmaAlgebra

squares = Deferred("bayesmeasure.display.derivations.squares")
Known = RandomVariable | Event | SigmaAlgebra


def explain(
    obj: Model | RandomVariable | Event | Kernel | Callable[..., object] | Mapping[Any, Measure],
    x: object = None,
    *,
    given: Known | Sequence[Known] | None = None,
) -> Derivation:
    """The derivation of a posterior, ``explain(model, x)``, or of E[X | Y], ``explain(X, given=Y)``.

    For a kernel K, ``explain(K)`` factorises the likelihood, and ends at a minimal sufficient statistic.
    ``explain(T, K)`` goes on to the verdict on whether T is sufficient.

    Parameters
    ----------
    obj : Model, RandomVariable, Event, Kernel or callable
        An event stands for its indicator. A variable of `joint` by itself gets its `full_conditional`.
    x : point or Kernel
        The data, for a model. They may be symbolic. For a statistic, the kernel.
    given : RandomVariable, SigmaAlgebra or a tuple of these
        What a random variable is conditioned on.

    Returns
    -------
    Derivation
        It says so where a step was numerical. For data in C₀ or C∞ it ends by showing that.

    Examples
    --------
    >>> model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
    >>> derivation = bm.explain(model, 7)
    >>> derivation.result
    Beta(9, 6)
    >>> derivation.steps[4]
    Drop the factors free of θ. They cancel against m(x), which leaves
        θ**8*(1 - θ)**5 dθ on [0, 1]
    """
    if isinstance(obj, Model) and x is not None and given is None:
        return squares.explain_in_matrices(obj, x) if obj._in_matrices else explain_posterior(obj, x)
    if isinstance(obj, RandomVariable | Event) and x is None and given is not None:
        return explain_expectation(obj.indicator if isinstance(obj, Event) else obj, given)
    kernels = Kernel | FunctionType | Mapping
    if isinstance(obj, kernels) and x is None and given is None:
        return explain_factorisation(obj)
    if callable(obj) and not isinstance(obj, Kernel) and isinstance(x, kernels | Model) and given is None:
        return explain_factorisation(x, obj)
    if isinstance(obj, RandomVariable) and x is None and obj._outcomes.graph:
        return explain_full_conditional(obj)
    raise TypeError(
        "Write explain(model, x) for a posterior, explain(X, given=Y) for E[X | Y], explain(S.name) for a "
        "full conditional, or explain(T, K) for a factorisation."
    )
