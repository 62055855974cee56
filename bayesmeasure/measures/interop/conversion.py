"""Other libraries' distributions as measures: a member of a family where there is one, else density · base.

Neither `scipy.stats` nor `sympy.stats` is imported here. Whoever holds one of their objects has loaded them.
"""

from collections.abc import Callable, Mapping
from typing import Any

from bayesmeasure.core import printable
from bayesmeasure.measures.interop import from_scipy, from_sympy
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.measure import Measure


def _converted(obj: Any) -> Any:
    """The measure of another library's distribution, and anything else as it is."""
    if not isinstance(obj, Measure):
        for library in (from_scipy, from_sympy):
            if (measure := library.measure_of(obj)) is not None:
                return measure
    return obj


def as_measure(obj: Any) -> Measure:
    """The measure of a SciPy distribution or of a `sympy.stats` variable.

    Parameters
    ----------
    obj : SciPy distribution, sympy.stats variable or Measure
        SciPy's may be frozen, as ``stats.gamma(3, scale=2)``, or of the new style, as ``stats.Normal()``.
        SymPy's may be a formula in several random variables, whose parameters may be random too.

    Returns
    -------
    Measure
        A member of a family where one fits. Otherwise SymPy's density is used as a formula, and
        SciPy's as an opaque function on its support.

    Examples
    --------
    >>> from scipy import stats
    >>> bm.as_measure(stats.gamma(3, scale=2))
    Gamma(3, rate=1/2)
    >>> from sympy.stats import Die
    >>> bm.as_measure(Die("A") + Die("B"))({7})
    1/6
    """
    if not isinstance(measure := _converted(obj), Measure):
        raise TypeError(
            "Expected a measure, a SciPy distribution with its parameters or a sympy.stats variable, "
            f"not {type(obj).__name__} {printable(obj)!r}."
        )
    return measure


def as_kernel(obj: Any) -> Kernel:
    """A kernel from a function or dict, whose values may be other libraries' distributions."""
    if isinstance(obj, Kernel):
        return obj
    if isinstance(obj, Mapping):
        return Kernel({point: _converted(value) for point, value in obj.items()})
    plain = Kernel(obj)  # refuses what is no function
    return Kernel(_Converting(plain._function.function))


class _Converting:
    """A function under its own signature, whose results are made into measures."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function
        self.__name__ = getattr(function, "__name__", "f")

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.__wrapped__,)

    def __call__(self, *point: Any) -> Any:
        return _converted(self.__wrapped__(*point))
