"""A claim is a function from an instance to a truth value. Trying it can refute it, but never prove it."""

import math
import operator
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from typing import Any, Literal, TypeAlias

import numpy as np
import sympy as sp

from bayesmeasure.answers import truth_of
from bayesmeasure.callables import signature_of
from bayesmeasure.checking.by_value import ROUNDING, Ordering, Run
from bayesmeasure.checking.descent import TIE, relative_margin
from bayesmeasure.checking.wording import two_numbers
from bayesmeasure.core import TOLERANCE, Deferred, MeasureError, NullSetError, UndecidedError, Verdict, spent
from bayesmeasure.core.budget import budget
from bayesmeasure.domains import Seed, is_condition
from bayesmeasure.symbolic import exact, has_float, is_number, without_floats

#: A claim gives a verdict or a truth value, and a search takes a seed or a generator.
Claim: TypeAlias = Callable[..., Verdict | bool | np.bool_ | sp.Basic]
Outcome = Literal["held", "failed", "discarded", "undefined", "undecided"]
_bars = Deferred("tqdm.auto")  # slow to import, and only a search needs it
_SECONDS_BEFORE_PROGRESS = 3
_ADVICE = "Use bm.assume to leave such instances out. NumPy and SciPy need float(x) for an exact number."
#: Two tiny floats are apart if their relative gap is above this.
_PLAINLY = 1e-4
_MISHAPS = (ValueError, TypeError, ArithmeticError, AttributeError, LookupError, NameError)
_SET_ASIDE: dict[Outcome, str] = {
    "discarded": "discarded by assume",
    "undefined": "left out for conditioning on a null set",
}


class Discarded(MeasureError):
    """An instance does not meet an assumption of the claim."""


def assume(condition: Verdict | bool | np.bool_ | sp.Basic) -> None:
    """Discard the instance that `for_all` or `falsify` is trying, unless the condition holds.

    Parameters
    ----------
    condition : bool or Verdict

    Examples
    --------
    >>> def claim(x):
    ...     bm.assume(x >= 1)
    ...     return x**2 >= x
    >>> bm.for_all(claim, x=sp.Reals).status
    'checked'
    """
    if not _is_true(condition, "The condition of assume"):
        raise Discarded("An assumption does not hold. Inside for_all or falsify, that discards the instance.")


def _is_true(answer: Any, role: str) -> bool:
    if isinstance(answer, Verdict | bool | np.bool_):
        return bool(answer)
    if not is_condition(answer):
        raise TypeError(
            f"{role} must be a verdict or a bool, not {type(answer).__name__}. "
            "For random variables and events, use X.equals(Y) or bm.almost_surely(A)."
        )
    if answer.free_symbols:
        raise UndecidedError(f"The condition {answer} depends on symbols.")
    return truth_of(without_floats(answer))


class Trials:
    """A claim, with a count of how it has fared."""

    def __init__(self, claim: Callable[..., Any]) -> None:
        if not callable(claim):
            raise TypeError(f"The claim must be a function, not {claim!r}.")
        self.claim = claim
        self.counts: Counter[Outcome] = Counter()
        self.tolerance: float | None = None
        #: What the claim said of the latest instance on which it failed, and why it was first left open.
        self.failure: Any = None
        self.doubt = ""
        #: The inequalities on which the latest instance turned, and whether any instance has had a margin.
        self._decisive: list[Ordering] = []
        self._floats: list[float] = []
        self.margin: float | None = None
        self.is_inequality = False
        #: The steps of the library's work that scouting has taken.
        self.steps = 0.0

    def outcome(self, instance: Mapping[str, Any]) -> Outcome:
        """How the claim fares on one instance, which is not counted."""
        run, outcome = Run(), None
        with suppress(*_MISHAPS):
            outcome = self._measured(run, instance)
        if outcome is None:  # an error of the claim's own is now raised again, with a plain traceback
            if (outcome := self._as_written(instance)) != "failed":
                return outcome
            return self._open("It fails as written, but could not be compared by value. Use bm.equal.")
        if outcome == "held" and run.tied:
            self.tolerance = max(self.tolerance or 0.0, ROUNDING)
        if outcome != "failed":
            return outcome
        if run.overflowed:
            return self._open("It computes a float that overflows. Use SymPy's functions, which do not.")
        # A failure counts only if it does not rest on numbers too close to tell apart, or on the stand-ins.
        for lean in (1, -1) if run.tied else ():
            if self._outcome(partial(Run(lean), self.claim, instance)) != "failed":
                return self._open("It compares numbers that differ by less than their errors.")
        return "failed" if run.overruled else self._as_written(instance)

    def _measured(self, run: Run, instance: Mapping[str, Any]) -> Outcome:
        """The outcome of one run. It sets the margin: the least among the comparisons that came last."""
        self.margin, self._decisive = None, []
        outcome, self._floats = self._outcome(partial(run, self.claim, instance)), run.floats
        if outcome in ("held", "failed") and run.orderings:
            how = run.orderings[-1].how
            self._decisive = list(takewhile(lambda ordering: ordering.how == how, reversed(run.orderings)))
            margins = [relative_margin(left, right) for left, right, _ in self._decisive]
            side = -1 if isinstance(how, tuple) and how[0] in (operator.ge, operator.gt) else 1
            if known := [margin for margin in margins if margin is not None]:
                # An operator that answered False was a hypothesis, or stood under a "not".
                is_turned = isinstance(how, tuple) and outcome == "held" and side * known[0] < -TIE
                self.margin = min(abs(m) if is_turned else side * m for m in known)
                self.is_inequality = True
        return outcome

    def scouted(self, instance: Callable[[], Mapping[str, Any]]) -> Outcome:
        """How the claim seems to fare on an instance that may be too extreme for it, or be made of floats.

        Nothing is raised and nothing is kept but the margin, so a failure must be confirmed.
        """
        kept, self.margin = (self.doubt, self.tolerance), None
        try:
            with warnings.catch_warnings(), budget():
                warnings.simplefilter("ignore")
                outcome = self._measured(Run(), instance())
                self.steps += spent()
                return outcome
        except _MISHAPS:
            return "undecided"
        finally:
            self.doubt, self.tolerance = kept

    def _is_beyond_rounding(self) -> bool:
        """Whether the latest failure is too plain to come from underflow, overflow or cancellation."""
        if not self._floats:
            return True
        if self.margin is None or self.margin > -TOLERANCE or not all(map(math.isfinite, self._floats)):
            return False
        sides = [side for ordering in self._decisive for side in ordering[:2] if is_number(side)]
        if any(isinstance(side, float) and abs(side) < sys.float_info.min for side in sides):
            return max(map(abs, sides)) > TOLERANCE
        return bool(
            self.margin < -_PLAINLY or -self.margin * max(map(abs, sides), default=1) > ROUNDING * 100
        )

    def is_confirmed(self, instance: Mapping[str, Any]) -> bool:
        """Whether the claim surely fails on an instance that may be too extreme for it."""
        doubt = self.doubt
        try:
            if self.scouted(lambda: instance) != "failed" or not self._is_beyond_rounding():
                return False
            return self.outcome(instance) == "failed"
        except _MISHAPS:
            return False
        finally:
            self.doubt = doubt

    def _as_written(self, instance: Mapping[str, Any]) -> Outcome:
        try:
            return self._outcome(partial(self.claim, **instance))
        except (ValueError, TypeError, ArithmeticError) as error:
            error.add_note(f"The claim was being tried on:\n{instance}\n{_ADVICE}")
            raise

    def _open(self, doubt: str) -> Outcome:
        self.doubt = self.doubt or doubt
        return "undecided"

    def _outcome(self, call: Callable[[], Any]) -> Outcome:
        try:
            holds = _is_true(answer := call(), "The value of the claim")
        except Discarded:
            return "discarded"
        except NullSetError:
            return "undefined"
        except UndecidedError as error:
            return self._open(str(error))
        if not holds:
            self.failure = answer
        elif isinstance(answer, Verdict) and answer.tolerance is not None:
            self.tolerance = max(self.tolerance or 0.0, answer.tolerance)
        return "held" if holds else "failed"

    def require_parameters(self, names: Iterable[str]) -> None:
        """The claim must take exactly these parameters, by name."""
        try:
            signature_of(self.claim).bind(**dict.fromkeys(names))
        except TypeError as error:
            raise TypeError(f"The claim cannot be called with {', '.join(names)} by name: {error}.") from None

    def fails_on(self, instance: Mapping[str, Any]) -> bool:
        """Try one instance, and count it."""
        outcome = self.outcome(instance)
        self.counts[outcome] += 1
        return outcome == "failed"

    def refuted(self, witness: Any) -> Verdict:
        reason = f"The claim fails on the witness, found after {_instances(self.counts.total())}."
        if isinstance(self.failure, Verdict):
            return Verdict("refuted", f"{reason} {self.failure.reason}", witness, {"the claim": self.failure})
        for left, right, _ in self._decisive[:1]:
            if all(is_number(side) and not exact(side).free_symbols for side in (left, right)):
                reason += f" It compares {two_numbers(exact(left), exact(right), has_float(left, right))}."
        return Verdict("refuted", reason, witness)

    def unrefuted(self, scope: str, tightest: Any = None) -> Verdict:
        """The verdict when no instance has failed."""
        counts = {why: self.counts[outcome] for outcome, why in _SET_ASIDE.items()}
        aside = "".join(f" {count:,} more were {why}." for why, count in counts.items() if count)
        if self.counts["undecided"]:
            reason = f"The claim could not be decided on {_instances(self.counts['undecided'])}. {self.doubt}"
            return Verdict("undecided", reason)
        if not self.counts["held"]:
            return Verdict(
                "undecided", "No instance was left to try the claim on." + aside.replace(" more", "")
            )
        reason = f"The claim held on {_instances(self.counts['held'])} {scope}.{aside}"
        return Verdict("checked", reason, tolerance=self.tolerance, tightest=tightest)


def _instances(count: int) -> str:
    return f"{count:,} instance{'s' * (count != 1)}"


def generator_of(rng: Seed) -> np.random.Generator:
    """The generator for a user's `rng`."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise TypeError(f"rng must be an integer ≥ 0 or a NumPy generator, not {rng!r}.") from None


@contextmanager
def progress(description: str) -> Iterator[Callable[[], Any]]:
    """A function that counts an instance on a bar, which shows after a while in a terminal or a notebook."""
    with warnings.catch_warnings():  # in a notebook without widgets, tqdm warns that it falls back on text
        warnings.simplefilter("ignore")
        tqdm = _bars.tqdm

    options = {"unit": " instances", "delay": _SECONDS_BEFORE_PROGRESS, "disable": None, "leave": False}
    with tqdm(desc=description, **options) as bar:
        yield bar.update
