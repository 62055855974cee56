"""An answer is right, or it is one of these errors, which says why."""

from typing import Any


class MeasureError(ValueError):
    """An invalid parameter, weight or datum, and the base of every error of the library.

    Examples
    --------
    >>> bm.Normal(0, -1)
    Traceback (most recent call last):
    bayesmeasure.core.errors.MeasureError: Normal: sd must be positive, but sd = -1.
    """


class NullSetError(MeasureError):
    """Conditioning where the answer is undefined.

    Attributes
    ----------
    which : str
        ``"Cinf"`` where the evidence is infinite, otherwise ``"C0"``.

    Examples
    --------
    >>> try:
    ...     bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta)).posterior(0)
    ... except bm.NullSetError as error:
    ...     print(error.which)
    Cinf
    """

    def __init__(self, message: str, which: str = "C0") -> None:
        super().__init__(message)
        self.which = which


class NotDominatedError(MeasureError):
    """There is no Radon–Nikodym derivative, or no σ-finite dominating measure.

    Attributes
    ----------
    witness : set or callable
        A set, or a function from θ to a set, that shows it.

    Examples
    --------
    >>> try:
    ...     bm.radon_nikodym(bm.Dirac(0), bm.Lebesgue())
    ... except bm.NotDominatedError as error:
    ...     print(error.witness)
    {0}
    """

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class NotMeasurableError(MeasureError):
    """A set or function is not measurable for the σ-algebra at hand."""


class NotIntegrableError(MeasureError):
    """An integral is ∞ − ∞, or a measure of mass 0 or ∞ was to be normalised."""


class UndecidedError(MeasureError):
    """The library cannot decide the question, or cannot reach its accuracy."""


class LimitError(MeasureError):
    """The input is past a documented limit of size or dimension."""
