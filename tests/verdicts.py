"""What tests ask of the verdict on a theorem."""


def assert_holds(verdict, status="proved", hypotheses="proved"):
    assert (verdict.status, verdict.hypotheses.status) == (status, hypotheses), verdict


def assert_counterexample(verdict):
    assert verdict.hypotheses.status == "refuted"
    assert verdict.status == "refuted"
