"""One budget for each public call, counted in steps, so that an answer does not depend on the machine.

A step is about a microsecond of work, and the numbers passed to `count` and `check` are fitted to that.
Those two record symbolic work, and `spend` numerical work. Past `BUDGET` the call is an `UndecidedError`.
Inside a call, an `allowance` caps a part of the symbolic work, and loops call `check` where stopping is safe.
The clock is read only to decide when to show a progress bar.
"""

import importlib
import inspect
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache, wraps
from typing import Any, Generic, TypeVar

from bayesmeasure.core.errors import UndecidedError
from bayesmeasure.core.provenance import Provenance, provenance_of
from bayesmeasure.core.verdict import Verdict

T = TypeVar("T")

#: The steps of one public call: about a minute's worth. Each row of data adds `FOR_ROW`.
BUDGET, FOR_ROW = 7e7, 300
#: Steps for finding one closed form before going numerical, and for one question that has no other route.
FOR_CLOSED_FORM, FOR_QUESTION = 4e6, 1e7
#: Steps for all the searches of one call that have another route. After that, only quick ones succeed.
FOR_SEARCHES = 2 * FOR_CLOSED_FORM
#: Any search gets this many steps free, so that a call may hold any number of easy integrals.
QUICK = 2e5
#: Operations on array elements that make one step.
OPERATIONS = 300
#: Seconds of work before progress is shown.
DELAY = 3.0
#: Steps between two looks at the budget and the progress bar.
_BETWEEN_LOOKS = 2e4


class Exhausted(UndecidedError):
    """An allowance is spent."""


class _Meter:
    """What one call has spent. The starting values stand on the class, so that a new meter costs little."""

    steps = 0.0  # those that allowances see
    aside = 0.0  # those of numerical work, which they do not
    end = math.inf  # where the innermost allowance ends
    searched, searching = 0.0, False
    in_memos = 0.0  # the part of `steps` that some `Memo` has on record
    rows = 0
    next_look = 0.0
    overdrawn = False
    provenance = Provenance.EXACT  # of what the call has met that is not among its arguments
    started: float | None = None
    bar: Any = None

    def __init__(self) -> None:
        self.paid: set[Memo[Any]] = set()
        self.recalled: dict[Memo[Any], None] = {}

    def look(self) -> None:
        """Refuse to go on past the budget, and show progress if the work has taken a while."""
        spent, budget = self.steps + self.aside, BUDGET + FOR_ROW * self.rows
        if spent > budget:
            self.overdrawn = True
            raise _past_budget()
        self.next_look = min(spent + _BETWEEN_LOOKS, budget)
        if self.bar is not None:
            self.bar.update(spent - self.bar.n)
        elif self.started is None:
            self.started = time.monotonic()
        elif time.monotonic() - self.started > DELAY:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a notebook without widgets gets the text bar
                tqdm = importlib.import_module("tqdm.auto").tqdm
            hidden = False if "ipykernel" in sys.modules else None
            self.bar = tqdm(
                desc="Working", initial=spent, unit=" steps", unit_scale=True, disable=hidden, leave=False
            )


_METER: ContextVar[_Meter | None] = ContextVar("meter", default=None)


def _past_budget() -> UndecidedError:
    return UndecidedError(
        "No answer was reached within the limit of work for one call. Substitute numbers for symbols, or ask "
        "about fewer variables at once. For a model this hard, use a sampler such as PyMC or NumPyro."
    )


@contextmanager
def budget(rows: int = 0) -> Iterator[_Meter]:
    """Count the work inside as one call, or as part of the call under way. `rows` of data raise the limit."""
    outer = _METER.get()
    meter = outer or _Meter()
    meter.rows = max(meter.rows, rows)
    token = _METER.set(meter)
    try:
        yield meter
    finally:
        _METER.reset(token)
        if outer is None and meter.bar is not None:
            meter.bar.close()


def _with_budget(function: Callable[..., T]) -> Callable[..., T]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        if (outer := _METER.get()) is not None:
            return _capped(function(*args, **kwargs), outer, args, kwargs)
        token = _METER.set(meter := _Meter())  # `budget`, without the cost of a context manager
        try:
            result = function(*args, **kwargs)
        finally:
            _METER.reset(token)
            if meter.bar is not None:
                meter.bar.close()
        # Code that can do without a part catches its refusal, but an answer must not rest on what was left.
        if meter.overdrawn and not (isinstance(result, Verdict) and result.status == "undecided"):
            raise _past_budget()
        return _capped(result, meter, args, kwargs)

    return call


def _capped(result: Any, meter: _Meter, *arguments: Any) -> Any:
    return (
        result.resting_on(meter.provenance | provenance_of(*arguments))
        if isinstance(result, Verdict)
        else result
    )


def rest_on(provenance: Provenance) -> None:
    """Record what the call under way has met, so that its verdict claims no more than that allows."""
    if (meter := _METER.get()) is not None:
        meter.provenance |= provenance


#: Special methods that do no mathematics, and that Python calls often.
_PLUMBING = frozenset({"__hash__", "__getattr__", "__setattr__", "__delattr__", "__len__", "__reduce__"})
_BUDGETED: set[type] = set()


def budgeted(public: Any) -> Any:
    """A function that opens the budget, or a class in which each public method and property now does."""
    if not isinstance(public, type):
        return _with_budget(public)
    for owner in set(public.__mro__) - _BUDGETED:
        _BUDGETED.add(owner)
        for name, member in list(vars(owner).items()) if owner.__module__.startswith("bayesmeasure") else ():
            if name in _PLUMBING or (name.startswith("_") and not name.endswith("_")):
                continue
            if inspect.isfunction(member):
                setattr(owner, name, _with_budget(member))
            elif isinstance(member, property) and member.fget:
                setattr(owner, name, member.getter(_with_budget(member.fget)))
            elif isinstance(member, cached_property):
                member.func = _with_budget(member.func)
            elif isinstance(member, classmethod | staticmethod) and inspect.isfunction(member.__func__):
                setattr(owner, name, type(member)(_with_budget(member.__func__)))
    return public


def budget_each(package: dict[str, Any], names: list[str]) -> None:
    """Make some names among a package's `globals()` `budgeted`."""
    for name in names:
        package[name] = budgeted(package[name])
        if not isinstance(package[name], type):
            package[name].__module__ = package["__name__"]  # where `pickle` will look for it


@contextmanager
def allowance(steps: float | None = None) -> Iterator[None]:
    """Cap the symbolic work inside, within any outer allowance. It also serves as a decorator.

    Without `steps` it is for a question that has no other route. With them it is for a search that can be
    given up, and all such searches of one call share `FOR_SEARCHES`.
    """
    with budget() as meter:
        start, end, outermost = meter.steps, meter.end, steps is not None and not meter.searching
        allowed = FOR_QUESTION if steps is None else min(steps, QUICK + max(0, FOR_SEARCHES - meter.searched))
        meter.end = min(end, start + allowed)
        meter.searching |= outermost
        try:
            yield
        finally:
            meter.end = end
            if outermost:
                meter.searching = False
                meter.searched += max(0, meter.steps - start - QUICK)


@contextmanager
def paused() -> Iterator[None]:
    """Charge the work inside to the budget but to no allowance: it is numerical, and the last route."""
    with budget() as meter:
        before = meter.steps, meter.in_memos, meter.end, meter.searching, meter.recalled
        meter.end, meter.searching, meter.recalled = math.inf, False, {}
        try:
            yield
        finally:
            meter.aside += meter.steps - before[0]
            meter.steps, meter.in_memos, meter.end, meter.searching, meter.recalled = before


def count(steps: float) -> None:
    """Record symbolic work at a point where an allowance must not stop it."""
    if (meter := _METER.get()) is not None:
        meter.steps += steps
        if meter.steps + meter.aside > meter.next_look:
            meter.look()


def check(steps: float = 50) -> None:
    """Record symbolic work, and raise `Exhausted` if the allowance is spent."""
    if (meter := _METER.get()) is not None:
        meter.steps += steps
        if meter.steps + meter.aside > meter.next_look:
            meter.look()
        if meter.steps > meter.end:
            raise Exhausted(
                "This splits into more cases than can be worked through in a few seconds. "
                "Substitute numbers for the symbols, or ask about fewer variables at once."
            )


def spend(operations: float) -> None:
    """Record numerical work, in operations on array elements."""
    if (meter := _METER.get()) is not None:
        meter.aside += operations / OPERATIONS
        if meter.steps + meter.aside > meter.next_look:
            meter.look()


def spent() -> float:
    """The steps that the call under way has taken."""
    return 0.0 if (meter := _METER.get()) is None else meter.steps + meter.aside


def can_search() -> bool:
    """Whether the call under way may still begin a long search."""
    return (meter := _METER.get()) is None or meter.searched < FOR_SEARCHES


class Memo(Generic[T]):
    """function(*args), with the steps that it took and the other memos that it used.

    A call pays once for each memo that it uses, whether it works the value out or finds it in a cache.
    So an allowance ends at the same point whatever was asked before.
    """

    __slots__ = ("parts", "steps", "value")

    def __init__(self, function: Callable[..., T], *args: Any) -> None:
        if (meter := _METER.get()) is None:
            with budget():
                Memo.__init__(self, function, *args)
            return
        start, outer, meter.recalled = meter.steps - meter.in_memos, meter.recalled, {}
        try:
            self.value: T = function(*args)
        finally:
            self.parts: tuple[Memo[Any], ...] = tuple(meter.recalled)
            meter.recalled = outer
        self.steps: float = meter.steps - meter.in_memos - start
        meter.in_memos += self.steps
        meter.paid.add(self)

    def recall(self) -> T:
        """The value."""
        if (meter := _METER.get()) is not None:
            meter.recalled[self] = None
            if self not in meter.paid:
                self._pay(meter)
        return self.value

    def _pay(self, meter: _Meter) -> None:
        for part in self.parts:
            if part not in meter.paid:
                part._pay(meter)
        meter.in_memos += self.steps
        check(self.steps)
        meter.paid.add(self)


def remembered(size: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """`lru_cache` for symbolic work: it saves the time, and still counts the steps."""

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        memo = lru_cache(size)(lambda *args: Memo(function, *args))
        return wraps(function)(lambda *args: memo(*args).recall())

    return decorate
