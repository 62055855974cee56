"""Long work: its limit, its progress bar, Ctrl-C, and threads."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp

from bayesmeasure.calculus.nodes import Axis, Continuous, Opaque, Payload, Pending
from bayesmeasure.calculus.numeric import effort, integrate
from bayesmeasure.errors import UndecidedError

t = Continuous("t")


def over_the_line(weight, factor=sp.S.One):
    return Pending.of(weight, factor, [Axis(t, -sp.oo, sp.oo)])


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_work_past_the_budget_is_refused(monkeypatch):
    monkeypatch.setattr(effort, "BUDGET", 1000)
    with pytest.raises(UndecidedError, match="limit of work"):
        integrate(over_the_line(sp.exp(-(t**6) - t)))


@pytest.mark.parametrize(("stream", "shown"), [(Terminal, True), (io.StringIO, False)])
def test_progress_is_shown_on_a_terminal_only(monkeypatch, stream, shown):
    monkeypatch.setattr(effort, "DELAY", -1)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    integrate(over_the_line(sp.exp(-(t**8) - int(shown) * t)))
    assert ("Integrating" in sys.stderr.getvalue()) == shown


def test_an_interrupted_integral_can_be_asked_for_again():
    interrupts = [KeyboardInterrupt]

    def bell(x):
        if interrupts:
            raise interrupts.pop()
        return np.exp(-x * x)

    pending, settings = over_the_line(Opaque(Payload(bell), t)), np.geterr()
    with pytest.raises(KeyboardInterrupt):
        integrate(pending)
    assert np.geterr() == settings
    assert float(integrate(pending).centre) == pytest.approx(np.sqrt(np.pi), rel=1e-11)


def test_threads_that_share_a_weight_get_the_right_answers():
    def moment(n):
        return float(
            integrate(over_the_line(sp.exp(-(t**4)), t ** (2 * n)), digits=20 if n % 3 == 0 else None).centre
        )

    with ThreadPoolExecutor(4) as pool:
        moments = list(pool.map(moment, range(9)))
    assert moments == pytest.approx(
        [float(sp.gamma(sp.Rational(2 * n + 1, 4)) / 2) for n in range(9)], rel=1e-11
    )
