"""Following every path through a function that branches with ``if``, ``and``, ``max`` or ``==``.

Quadrature can miss a thin region on which such a function takes another branch. So the function
is run on stand-ins that note each question it asks of them, once for each way of answering.
That finds the regions exactly. Results that rest on it still count as numerical.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import power
from bayesmeasure.calculus.allowance import FOR_CLOSED_FORM, Exhausted, allowance
from bayesmeasure.calculus.branches import alternatives
from bayesmeasure.calculus.constraints import Conjunction
from bayesmeasure.calculus.facts import Facts
from bayesmeasure.calculus.nodes import Opaque, Payload, Positive
from bayesmeasure.calculus.numbers import exact, is_number
from bayesmeasure.calculus.results import TRACING
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.tracing import REFUSALS, Untraceable, is_users

_MOST_QUESTIONS, _MOST_INTEGERS = 200, 40
#: The functions of NumPy and `scipy.special` that can be followed. As formulas they never overflow.
_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": power,
    "less": sp.Lt,
    "less_equal": sp.Le,
    "greater": sp.Gt,
    "greater_equal": sp.Ge,
    "equal": sp.Eq,
    "not_equal": sp.Ne,
    "absolute": sp.Abs,
    "sign": sp.sign,
    "maximum": sp.Max,
    "minimum": sp.Min,
    "square": lambda x: x**2,
    "sqrt": sp.sqrt,
    "hypot": lambda x, y: sp.sqrt(x**2 + y**2),
    "exp": sp.exp,
    "expm1": lambda x: sp.exp(x) - 1,
    "log": sp.log,
    "log1p": lambda x: sp.log(1 + x),
    "sin": sp.sin,
    "cos": sp.cos,
    "tanh": sp.tanh,
    "expit": lambda x: 1 / (1 + sp.exp(-x)),
    "logit": lambda x: sp.log(x / (1 - x)),
    "ndtr": lambda x: sp.erfc(-x / sp.sqrt(2)) / 2,
}


def _one() -> float:
    return 1.0


#: The number 1, as a factor that marks whatever holds it as resting on an opaque function.
OPAQUE_ONE = Positive(Opaque(Payload(_one, "one")))


class Fork(BaseException):
    """A question with several possible answers.

    It is no `Exception`, so that a user's handler lets it pass.
    """

    def __init__(self, options: list[Conjunction]) -> None:
        self.options = options


class StandIn:
    """A number or truth value that is a formula underneath.

    SymPy refuses it, and so does NumPy but for its elementary functions, so none escapes unseen.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, formula: Any, facts: Facts) -> None:
        self.formula, self.facts = formula, facts

    @property
    def number(self) -> sp.Expr:
        """The formula, with a truth value as 0 or 1."""
        return self.formula if isinstance(self.formula, sp.Expr) else sp.Integer(bool(self))

    def __bool__(self) -> bool:
        condition = sp.Ne(self.formula, 0) if isinstance(self.formula, sp.Expr) else self.formula
        yes, no = (alternatives(side, self.facts) for side in (condition, sp.Not(condition)))
        if yes and no:
            raise Fork(yes + no)
        return bool(yes)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        operation = _UFUNCS.get(ufunc.__name__)
        # NumPy hands over its own numbers as arrays without axes.
        operands = [x[()] if isinstance(x, np.ndarray) else x for x in inputs]
        if operation is None or method != "__call__" or options:
            return NotImplemented
        return _applied(operation, operands, self.facts)

    def __neg__(self) -> "StandIn":
        return StandIn(-self.number, self.facts)

    def __abs__(self) -> "StandIn":
        return StandIn(sp.Abs(self.number), self.facts)

    def __floor__(self) -> "StandIn":
        return StandIn(sp.floor(self.number), self.facts)

    def __ceil__(self) -> "StandIn":
        return StandIn(sp.ceiling(self.number), self.facts)

    def __int__(self) -> int:
        if not is_users(sys._getframe(1)):
            raise TypeError("SymPy would take the integer for the number itself.")
        if not isinstance(self.formula, sp.Expr):
            return int(bool(self))
        size: Any = self
        side, size = (-1, -size) if size < 0 else (1, size)
        if not self.facts.is_positive(_MOST_INTEGERS - size.number):
            raise TypeError("It may be any of too many integers.")
        return side * next(k for k in range(_MOST_INTEGERS) if size < k + 1)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return round(self * sp.Integer(10) ** digits) / sp.Integer(10) ** digits
        raised = StandIn(self.number + sp.S.Half, self.facts)
        nearest: Any = math.floor(raised)
        return nearest - nearest % 2 if nearest == raised else nearest  # a tie goes to the even side

    def __and__(self, other: Any) -> bool:
        return _truth(self) & _truth(other)

    def __or__(self, other: Any) -> bool:
        return _truth(self) | _truth(other)

    def __invert__(self) -> bool:
        return not _truth(self)

    __rand__, __ror__ = __and__, __or__

    def __repr__(self) -> str:
        raise TypeError("A stand-in has no text.")


def _truth(value: Any) -> bool:
    if is_number(getattr(value, "formula", value)) and not isinstance(value, bool | np.bool_):
        raise TypeError("Bitwise operations need a number.")
    return bool(value)


def _applied(operation: Callable[..., Any], operands: Sequence[Any], facts: Facts) -> Any:
    if not all(isinstance(x, StandIn) or is_number(x) for x in operands):
        return NotImplemented
    return StandIn(operation(*map(exact, operands)), facts)


def _lifted(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[[StandIn, Any], Any]:
    return lambda self, other: _applied(operation, (other, self) if reflected else (self, other), self.facts)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    _operation = power if _name == "pow" else getattr(operator, _name)
    setattr(StandIn, f"__{_name}__", _lifted(_operation))
    setattr(StandIn, f"__r{_name}__", _lifted(_operation, reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(StandIn, f"__{_name}__", _lifted(getattr(sp, _name.title())))


@allowance(FOR_CLOSED_FORM)
def paths(call: Callable[[Facts], Any], facts: Facts) -> list[tuple[Conjunction, Any]]:
    """The disjoint regions on which a call takes one path, each with its result, or None where it
    has no formula.
    """
    if TRACING.get() == "stand-ins":  # the call may have closed over those, and would take their questions
        raise Untraceable
    found: list[tuple[Conjunction, Any]] = []
    waiting: list[Conjunction] = [()]
    for _ in range(_MOST_QUESTIONS):
        if not waiting:
            return found
        where, token = waiting.pop(), TRACING.set("stand-ins")
        try:
            found.append((where, call(facts.given(*where))))
        except Fork as fork:
            waiting += [where + option for option in reversed(fork.options)]
        except Exhausted:
            break
        except (*REFUSALS, MeasureError, Untraceable, ArithmeticError):
            found.append((where, None))  # called on numbers, it will work or say why not
        finally:
            TRACING.reset(token)
    return [((), None)]
