"""What a `Measure` is underneath: a form, shown as mathematics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from bayesmeasure.callables import note, noting
from bayesmeasure.core import Provenance, Typeset, provenance_of
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.terms import Form, by_cases, recognised
from bayesmeasure.regions import Conjunction


class Wrapped(Typeset):
    """The part of `Measure` that kernels need to know."""

    _raw: Form
    __array_ufunc__ = None  # so that np.float64(3) * mu comes to us

    @staticmethod
    def _of(form: Any) -> Any:
        """The measure with this form."""
        raise NotImplementedError

    def _by_cases(self, cases: Sequence[tuple[Conjunction, "Wrapped"]]) -> Any:
        """The measure that is each of these where its symbols lie in the region beside it."""
        with noting():  # its conditions are about the argument of the function whose paths these are
            return self._of(by_cases([where for where, _ in cases], [value._form for _, value in cases]))

    @cached_property
    def _form(self) -> Form:
        """The form to work with: a member of a family, whenever the measure is one."""
        form = recognised(self._raw)
        note(c for c in form.conditions if c not in self._raw.conditions)
        return form

    @cached_property
    def _provenance(self) -> Provenance:
        return provenance_of(self._raw)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A measure is immutable.")

    def __repr__(self) -> str:
        return Notation(latex=False).measure(self._form)

    def _latex(self, printer: Any) -> str:
        return Notation(latex=True).measure(self._form)


def form_of(value: Any) -> Form:
    """The form of a kernel's value."""
    if not isinstance(value, Wrapped):
        raise TypeError(f"A kernel must return a measure, not {type(value).__name__} {value!r}.")
    return value._form
