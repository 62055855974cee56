"""The named families. Each is one subclass of `Family`, which its own module exports."""

from bayesmeasure.measures.families import bounded, discrete, line, multivariate
from bayesmeasure.measures.families.bounded import *  # noqa: F403
from bayesmeasure.measures.families.discrete import *  # noqa: F403
from bayesmeasure.measures.families.line import *  # noqa: F403
from bayesmeasure.measures.families.multivariate import *  # noqa: F403

__all__: list[str] = []
__all__ += bounded.__all__
__all__ += discrete.__all__
__all__ += line.__all__
__all__ += multivariate.__all__
