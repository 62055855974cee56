"""A hierarchical model names each variable's law given the earlier ones: ℙ = μ ⊗ K₁ ⊗ K₂ ⊗ …."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bayesmeasure.callables import signature_of
from bayesmeasure.core.errors import MeasureError
from bayesmeasure.measures.kernels.kernel import Kernel
from bayesmeasure.measures.measure import Measure


def _at_named(kernel: Callable[..., Any], parts: list[slice], *point: Any) -> Any:
    """A kernel of some named variables, as a kernel of all the coordinates."""
    return kernel(*(point[part][0] if part.stop - part.start == 1 else point[part] for part in parts))


def _parents(name: str, kernel: Any, earlier: dict[str, slice]) -> list[slice]:
    """Where the variables that a kernel's parameters name lie among the coordinates."""
    parameters = signature_of(kernel).parameters.values()
    wanted = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty]
    if any(p.kind == p.VAR_POSITIONAL for p in parameters) and not wanted:
        return list(earlier.values())
    if unknown := [parent for parent in wanted if parent not in earlier]:
        raise MeasureError(
            f"The law of {name} depends on {unknown[0]}, which is not an earlier variable. "
            f"Those are: {', '.join(earlier) or 'none'}."
        )
    return [earlier[parent] for parent in wanted]


def joint_measure(variables: Mapping[str, Any]) -> tuple[Measure, dict[str, slice]]:
    """μ ⊗ K₁ ⊗ K₂ ⊗ …, and where each named variable lies among its coordinates."""
    measure: Any = None
    parts: dict[str, slice] = {}
    for name, law in variables.items():
        if isinstance(law, Mapping):
            law = Kernel(law)
        elif callable(law) and not isinstance(law, Measure | Kernel | type):
            parents = _parents(name, law, parts)
            law = Kernel(partial(_at_named, law, parents)) if parents else law()
        if not isinstance(law, Measure) and (measure is None or not isinstance(law, Kernel)):
            raise TypeError(f"{name} must be a measure, or a function of earlier variables that returns one.")
        start = 0 if measure is None else measure._form.dimension
        measure = law if measure is None else measure * law
        parts[name] = slice(start, measure._form.dimension)
    return measure, parts
