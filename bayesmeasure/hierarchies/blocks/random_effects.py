"""∫ L(x) Normal(m, s)(dx) for a log-concave likelihood L, at many values of m, s and the data at once.

With x = m + s z, the integrand has one mode in z, which Newton's method finds. The trapezoid rule about it
converges geometrically, and its step is halved until two rules agree.
"""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.core import spend
from bayesmeasure.hierarchies.blocks.computed import computed
from bayesmeasure.quadrature.formulas.smoothness import is_smooth
from bayesmeasure.regions import Facts
from bayesmeasure.symbolic import Numerical

#: The nodes are mode + width · bend · sinh(u / bend) for |u| ≤ reach, from this first step on.
_BEND, _REACH, _FIRST_STEP = 3.0, 11.2, 0.8
#: Two rules agree if they differ by this share. The error of the finer one is about its square.
_AGREED, _MOST_HALVINGS, _MOST_NEWTON_STEPS = 1e-7, 7, 60
#: The operations for one integral, and the number of terms whose rounding its error is like.
_COST, _TERMS = 3000, 2000
_LONGEST_FORMULA = 150


def _log_slope(likelihood: sp.Expr, x: sp.Symbol) -> sp.Expr:
    terms = []
    for factor in sp.Mul.make_args(likelihood):
        base, p = factor.as_base_exp()
        if factor.has(x):
            terms.append(p.diff(x) * sp.log(base) if p.has(x) else p * sp.factor(base.diff(x) / base))
            terms += [p * base.diff(x) / base] * (p.has(x) and base.has(x))
    return sp.Add(*terms)


class NormalAverage:
    """The integrals against L(x) Normal(m, s)(dx), as nodes in the other symbols."""

    def __init__(self, x: sp.Symbol, parts: sp.Tuple) -> None:
        self.x, self.parts = x, parts  # L, its first two log-derivatives, m and s

    @classmethod
    def of(
        cls, likelihood: sp.Expr, x: sp.Symbol, m: sp.Expr, s: sp.Expr, facts: Facts
    ) -> "NormalAverage | None":
        """None unless the likelihood is shown to be smooth and log-concave."""
        if (
            likelihood.has(Numerical)
            or not is_smooth(likelihood, [x])
            or sp.count_ops(likelihood) > _LONGEST_FORMULA
        ):
            return None
        slope = _log_slope(likelihood, x)
        bends = [sp.factor(term.diff(x)) for term in sp.Add.make_args(slope)]
        parts = sp.Tuple(likelihood, slope, sp.Add(*bends), m, s)
        is_concave = all(facts.is_nonnegative(-bend) for bend in bends)
        return cls(x, parts) if is_concave and all(symbol.is_Dummy for symbol in parts.free_symbols) else None

    def mass(self) -> sp.Expr:
        return self._node(None)

    def mean(self, f: sp.Expr) -> sp.Expr | None:
        """The mean of f, if it is smooth and so slow to grow that the same nodes serve."""
        exponentials = {
            e: sp.Dummy()
            for e in f.atoms(sp.exp)
            if e.exp.is_polynomial(self.x) and not e.exp.diff(self.x).has(self.x)
        }
        is_tame = f.xreplace(exponentials).is_polynomial(self.x) and not any(
            p.exp.is_negative and p.base.has(self.x) and not (p.base - 1).is_positive for p in f.atoms(sp.Pow)
        )
        return (
            self._node(f)
            if is_tame and is_smooth(f, [self.x]) and all(s.is_Dummy for s in f.free_symbols)
            else None
        )

    def _node(self, f: sp.Expr | None) -> sp.Expr:
        symbols = sorted(sp.Tuple(self.parts, f or 0).free_symbols - {self.x}, key=lambda s: s.dummy_index)
        return computed("∫", _Integral(self.x, symbols, self.parts, f), symbols, _COST, _TERMS, log=f is None)


class _Integral:
    def __init__(self, x: sp.Symbol, symbols: list[sp.Symbol], parts: sp.Tuple, f: sp.Expr | None) -> None:
        self.symbols, self.parts, self.f = (x, *symbols), parts, f

    def _at(self, expr: sp.Expr, x: Any, arrays: list[np.ndarray], log: bool = False) -> np.ndarray:
        return (quadrature.log_function if log else quadrature.function)(expr, self.symbols)(x, *arrays)

    def _mode(self, m: np.ndarray, s: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The z of the mode and the width there. Steps stay inside a bracket, and at most double x − m."""
        z, width, live = np.zeros(len(m)), np.full(len(m), np.nan), np.arange(len(m))
        low, high = np.full(len(m), -np.inf), np.full(len(m), np.inf)
        for _ in range(_MOST_NEWTON_STEPS):
            here, scale, some = z[live], s[live], [array[live] for array in arrays]
            slope, bend = (self._at(part, m[live] + scale * here, some) for part in self.parts[1:3])
            slope, bend = scale * slope - here, 1 - scale * scale * bend
            low[live], high[live] = (
                np.where(slope > 0, here, low[live]),
                np.where(slope < 0, here, high[live]),
            )
            longest = np.maximum(2 / scale, np.abs(here))
            new = here + np.clip(slope / bend, -longest, longest)
            z[live] = np.where((low[live] <= new) & (new <= high[live]), new, (low[live] + high[live]) / 2)
            done = slope * slope < 1e-3 * bend
            width[live[done]] = bend[done] ** -0.5
            if not len(live := live[~done & np.isfinite(z[live])]):
                break
        return z, width

    def __call__(self, *columns: np.ndarray) -> np.ndarray:
        arrays = list(columns)
        with np.errstate(all="ignore"):
            m, s = (np.atleast_1d(self._at(part, 0.0, arrays)) for part in self.parts[3:])
            mode, width = self._mode(m, s, arrays)
            top = self._at(self.parts[0], m + s * mode, arrays, log=True) - mode * mode / 2

            def sums(u: np.ndarray, rows: np.ndarray) -> np.ndarray:
                """Σ weight, Σ f · weight and Σ |f| · weight over the nodes u."""
                spend(25 * len(u) * len(rows))
                z = mode[rows, None] + width[rows, None] * (_BEND * np.sinh(u / _BEND))
                x, some = m[rows, None] + s[rows, None] * z, [array[rows, None] for array in arrays]
                logs = self._at(self.parts[0], x, some, log=True) - z * z / 2 - top[rows, None]
                weights = np.exp(np.fmax(logs, -np.inf)) * np.cosh(u / _BEND)
                terms = (
                    weights
                    if self.f is None
                    else np.where(weights > 0, weights * self._at(self.f, x, some), 0)
                )
                return np.array([weights.sum(axis=1), terms.sum(axis=1), np.abs(terms).sum(axis=1)])

            live, step = np.flatnonzero(np.isfinite(top + width)), _FIRST_STEP
            found = np.full((3, len(m)), np.nan)
            totals = step * sums(np.arange(-_REACH, _REACH + step / 2, step), live)
            ends = sums(np.array([-_REACH, _REACH]), live)
            is_held = (ends[::2] <= 1e-13 * totals[::2]).all(axis=0)
            live, totals = live[is_held], totals[:, is_held]
            for _ in range(_MOST_HALVINGS):
                finer = (totals + step * sums(np.arange(step / 2 - _REACH, _REACH, step), live)) / 2
                done = (np.abs(finer - totals)[:2] <= _AGREED * finer[::2]).all(axis=0)
                found[:, live[done]] = finer[:, done]
                live, totals, step = live[~done], finer[:, ~done], step / 2
                if not len(live):
                    break
            return (
                top + np.log(found[0] * width / np.sqrt(2 * np.pi)) if self.f is None else found[1] / found[0]
            )
