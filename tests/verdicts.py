"""What tests ask of the verdict on a theorem."""

TRUE = ("proved", "checked")


def assert_holds(verdict):
    assert verdict.hypotheses.status in TRUE
    assert verdict.status in TRUE


def assert_counterexample(verdict):
    assert verdict.hypotheses.status == "refuted"
    assert verdict.status == "refuted"
