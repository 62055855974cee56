"""The space that is described by formulas. Each of its primitives is a function of a module beside this."""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from bayesmeasure.measures import Measure
from bayesmeasure.measures.chart import Chart
from bayesmeasure.spaces.charted import algebras, checks, functions, independence, integrals, regular
from bayesmeasure.spaces.charted.formulas import Formulas
from bayesmeasure.spaces.charted.rewriting import Rewriter
from bayesmeasure.spaces.charted.sums import SummingChart
from bayesmeasure.spaces.outcomes import Outcomes


class Charted(Outcomes):
    """A probability space with one real symbol for each coordinate."""

    has_formulas = True

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self.chart, self.inexact, self.whole = SummingChart(measure), measure._form.inexact, sp.true
        self.coordinates = tuple(self.chart.symbols)
        self.own = frozenset(self.coordinates)
        #: Formulas that were built as g(parts), with those parts, symbols for them, and g in the symbols.
        self.built: dict[sp.Expr, tuple[Formulas, Sequence[sp.Symbol], sp.Expr]] = {}
        #: For some formulas, generators from which they were built.
        self.known_to: dict[sp.Expr, set[Formulas]] = {}
        # What has been worked out is kept.
        self.rewriters: dict[Formulas, Rewriter] = {}
        self.known_atoms: dict[Formulas, list[sp.Basic]] = {}
        self.means: dict[sp.Expr, sp.Expr] = {}

    @cached_property
    def printed_names(self) -> dict[sp.Symbol, sp.Symbol]:
        pairs = zip(self.coordinates, self.coordinate_names(), strict=True)
        return {x: functions.Printed(name.text, name.latex) for x, name in pairs}

    @cached_property
    def doubled(self) -> tuple[Chart, dict[sp.Symbol, sp.Symbol], dict[sp.Symbol, sp.Symbol]]:
        """Ω × Ω, with the coordinates of its first and second outcome."""
        chart, n = Chart(self.measure * self.measure), len(self.coordinates)
        first, second = (
            dict(zip(self.coordinates, part, strict=True)) for part in (chart.symbols[:n], chart.symbols[n:])
        )
        return chart, first, second

    # Functions and sets
    used = functions.used
    composed = functions.composed
    constant = functions.constant_on
    operate = functions.operate
    absolute = functions.absolute
    finite_range = functions.finite_range
    is_whole = functions.is_whole
    call = functions.call
    from_array = functions.from_array
    compare = functions.compare
    preimage = functions.preimage
    cases = functions.cases
    at = functions.at
    value_at = functions.value_at
    array = functions.array
    members = functions.members
    everywhere = functions.everywhere
    written = functions.written
    show_values = functions.show_values
    show_in_terms_of = functions.show_in_terms_of
    has_few_values = functions.has_few_values
    show_set = functions.show_set

    # σ-algebras
    generate = algebras.generate
    generators = algebras.generators
    join = algebras.join
    completion = algebras.completion
    is_complete = algebras.is_complete
    meet = algebras.meet
    linked = algebras.linked
    are_independent = algebras.are_independent
    relevant = algebras.relevant
    independent_groups = algebras.independent_groups
    is_partition = algebras.is_partition
    atoms = algebras.atoms
    rewriter = algebras.rewriter
    expressed = algebras.expressed
    is_known = algebras.is_known
    measurable = algebras.measurable
    included = algebras.included
    factor = algebras.factor
    show_algebra = algebras.show_algebra

    # Integrals
    probability = integrals.probability
    mean = integrals.mean
    integrable = integrals.integrable
    covariance = integrals.covariance
    mean_at = integrals.mean_at
    covariance_at = integrals.covariance_at
    conditional_mean = integrals.conditional_mean
    conditional_covariance = integrals.conditional_covariance
    law = integrals.law
    law_given_values = integrals.law_given_values
    law_given_algebra = integrals.law_given_algebra
    by_freezing = integrals.by_freezing

    # Verdicts that ignore null sets
    almost_surely = checks.almost_surely
    equal = checks.equal
    compare_integrals = checks.compare_integrals
    independent = independence.independent
    regular_conditional_steps = regular.regular_conditional_steps
