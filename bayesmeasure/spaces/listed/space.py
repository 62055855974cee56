"""The space whose outcomes are listed. Each of its primitives is a function of a module beside this."""

import numpy as np

from bayesmeasure.measures import Measure
from bayesmeasure.spaces.listed import algebras, checks, functions, integrals, regular
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.tables import Table


class Listed(Outcomes):
    """A finite probability space with one row of a table for each outcome."""

    def __init__(self, measure: Measure, table: Table, inexact: bool) -> None:
        super().__init__(measure)
        self.table, self.size, self.inexact = table, len(table), inexact
        self.coordinates, self.whole = table.columns, np.ones(len(table), bool)

    # Functions and sets
    full = functions.full
    outcome = functions.outcome
    constant = functions.constant_on
    operate = functions.operate
    absolute = functions.absolute
    call = functions.call
    from_array = functions.from_array
    compare = functions.compare
    preimage = functions.preimage
    cases = functions.cases
    indicator = functions.indicator
    row_of = functions.row_of
    at = functions.at
    array = functions.array
    members = functions.members
    everywhere = functions.everywhere
    show_values = functions.show_values
    show_set = functions.show_set

    # σ-algebras
    generate = algebras.generate
    generators = algebras.generators
    join = algebras.join
    meet = algebras.meet
    own_algebra = algebras.own_algebra
    completion = algebras.completion
    atoms = algebras.atoms
    measurable = algebras.measurable
    factor = algebras.factor
    show_algebra = algebras.show_algebra

    # Integrals
    probability = integrals.probability
    mean = integrals.mean
    covariance = integrals.covariance
    mean_at = integrals.mean_at
    covariance_at = integrals.covariance_at
    conditional_mean = integrals.conditional_mean
    conditional_covariance = integrals.conditional_covariance
    law = integrals.law
    law_given_values = integrals.law_given_values
    law_given_algebra = integrals.law_given_algebra

    # Verdicts that ignore null sets
    almost_surely = checks.almost_surely
    equal = checks.equal
    integrable = checks.integrable
    compare_integrals = checks.compare_integrals
    independent = checks.independent
    regular_conditional_steps = regular.regular_conditional_steps
