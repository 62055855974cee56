"""The named families. Each is one subclass of `Family`, which its own module exports."""

from bayesmeasure.measures.families import bounded, discrete, line, multivariate
from bayesmeasure.measures.families.bounded import *  # noqa: F403
from bayesmeasure.measures.families.discrete import *  # noqa: F403
from bayesmeasure.measures.families.line import *  # noqa: F403
from bayesmeasure.measures.families.multivariate import *  # noqa: F403

# isort: split
# Where families overlap, the one that is defined first is recognised, so these come after the plainer ones.
from bayesmeasure.measures.families import bessel, by_transform, extremes, ratios  # noqa: F401
from bayesmeasure.measures.families.bessel import *  # noqa: F403
from bayesmeasure.measures.families.extremes import *  # noqa: F403
from bayesmeasure.measures.families.ratios import *  # noqa: F403

__all__: list[str] = []
__all__ += bessel.__all__
__all__ += bounded.__all__
__all__ += extremes.__all__
__all__ += ratios.__all__
__all__ += discrete.__all__
__all__ += line.__all__
__all__ += multivariate.__all__
