"""A product in normal form: ∏ baseᵢ^exponentᵢ · ∏ Γ(zⱼ)^nⱼ · exp(e).

Equal bases merge, and Γ(z + 1) = zΓ(z) cancels gamma functions whose arguments differ by integers.
"""

from collections.abc import Callable, Iterable

import sympy as sp

from bayesmeasure.regions import NONPOSITIVE, Facts
from bayesmeasure.symbolic import Held, as_fraction, build, exp, factors_of, fold, is_whole, power, times

_ONE = sp.S.One
#: Γ(z + n)/Γ(z) is written as n factors up to this n.
LONGEST_SHIFT = 8


def integer_gap(a: sp.Expr, b: sp.Expr) -> int | None:
    """a − b, if that is plainly an integer."""
    gap = as_fraction(fold(a - b))
    return int(gap) if gap is not None and gap.denominator == 1 else None


def as_gammas(expr: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, int]] | None:
    """The pairs (z, ±1) with expr = ∏ Γ(z)^±1, for a factorial, binomial coefficient or the like."""
    if isinstance(expr, sp.gamma | sp.factorial):
        return [(expr.args[0] + int(isinstance(expr, sp.factorial)), 1)]
    if isinstance(expr, sp.beta):
        a, b = expr.args
        return [(a, 1), (b, 1), (a + b, -1)]
    if isinstance(expr, sp.binomial) and facts.is_positive(expr.args[0] + 1):
        n, k = expr.args
        return [(n + 1, 1), (k + 1, -1), (n - k + 1, -1)]
    if isinstance(expr, sp.RisingFactorial) and facts.is_positive(expr.args[0]):
        return [(sp.Add(*expr.args), 1), (expr.args[0], -1)]
    return None


def highest_of_each_class(arguments: Iterable[sp.Expr], longest: int) -> dict[sp.Expr, tuple[sp.Expr, int]]:
    """{z: (z + n, n)}, where z + n is the highest of the arguments that z reaches by short integer steps.

    Going up never divides by Γ at a pole: 1/Γ(k) = k/Γ(k + 1) holds at k = 0 too.
    """
    classes: list[dict[sp.Expr, int]] = []
    for z in dict.fromkeys(arguments):
        for members in classes:
            first = next(iter(members))
            if z.free_symbols == first.free_symbols and (gap := integer_gap(z, first)) is not None:
                members[z] = gap
                break
        else:
            classes.append({z: 0})
    result = {}
    for members in classes:
        ordered = sorted(members, key=members.__getitem__, reverse=True)
        top = ordered[0]
        for z in ordered:
            top = top if members[top] - members[z] <= longest else z
            result[z] = (top, members[top] - members[z])
    return result


def raised_digammas(nodes: set[sp.Expr], longest: int) -> dict[sp.Expr, sp.Expr]:
    """Each ψ⁽ⁿ⁾(z) in terms of the highest of its class, by ψ(z) = ψ(z + 1) − 1/z."""
    tops, raised = highest_of_each_class((node.args[1] for node in nodes), longest), {}
    for node in nodes:
        n, z = node.args
        steps = ((-1) ** n * sp.factorial(n) / (z + i) ** (n + 1) for i in range(tops[z][1]))
        raised[node] = sp.polygamma(n, tops[z][0]) - sp.Add(*steps)
    return raised


def _negated(total: sp.Expr) -> sp.Expr:
    """−total, with each term (p − 1)·f written as (1 − p)·f."""
    terms = []
    for term in total.args:
        differences = [factor for factor in sp.Mul.make_args(term) if _is_difference(factor)]
        if differences and not term.could_extract_minus_sign():
            terms.append(sp.Mul(*(-f if f is differences[0] else f for f in term.args)))
        else:
            terms.append(-term)
    return sp.Add(*terms)


def _is_difference(expr: sp.Expr) -> bool:
    return bool(expr.is_Add) and any(term.could_extract_minus_sign() for term in expr.args)


class Product:
    """A product that is being gathered. `inner` rewrites the arguments of functions, and exponents."""

    def __init__(self, facts: Facts, inner: Callable[[sp.Expr], sp.Expr]) -> None:
        self.facts, self.inner = facts, inner
        self.powers: dict[sp.Expr, sp.Expr] = {}
        self.gammas: dict[sp.Expr, int] = {}
        self.exponent = sp.S.Zero

    def take(self, base: sp.Expr, p: sp.Expr, on_sum: Callable[[sp.Expr], sp.Expr] | None) -> None:
        """Multiply by base**p. Sums in it are first rewritten by `on_sum`."""
        if isinstance(base, sp.exp) or base is sp.E:
            for term in sp.Add.make_args(base.as_base_exp()[1]):
                logs = [factor for factor in sp.Mul.make_args(term) if factor.has(sp.log)]
                if len(logs) == 1 and isinstance(logs[0], sp.log):  # exp(q log b) is b^q
                    self.take(logs[0].args[0], p * term / logs[0], on_sum)
                else:
                    self.exponent += p * term
        elif base.is_Pow and (is_whole(p) or self.facts.is_nonnegative(base.base)):
            self.take(base.base, base.exp * p, on_sum)
        elif base.is_Pow and base.exp.is_even:
            self.take(self.inner(sp.Abs(base.base)), base.exp * p, None)
        elif base.is_Mul:
            self._take_factors(base, p, on_sum)
        elif base.is_Add and on_sum:
            self.take(on_sum(base), p, None)
        elif base.is_Add and is_whole(p) and self._reads_backwards(base):
            self._put(sp.S.NegativeOne, p)
            self._put(_negated(base), p)
        elif p.is_Integer and (gammas := as_gammas(base, self.facts)):
            for z, side in gammas:
                z = fold(sp.expand_mul(z) if z.has(sp.Mul) else z)
                self.gammas[z] = self.gammas.get(z, 0) + side * int(p)
        elif base.is_Rational and base > 0 and not p.is_Rational and max(base.p, base.q) < 10**6:
            for prime, multiplicity in sp.factorrat(base).items():
                self._put(sp.Integer(prime), int(multiplicity) * p)
        else:
            self._put(base, p)

    def _put(self, base: sp.Expr, p: sp.Expr) -> None:
        self.powers[base] = self.powers[base] + p if base in self.powers else p

    def _reads_backwards(self, total: sp.Expr) -> bool:
        """Whether a sum is better negated: 1 − p, not p − 1, for a probability p."""
        if not _is_difference(total):
            return False
        if -total in self.powers or total in self.powers:
            return total not in self.powers
        is_short = len(total.args) <= 4 and len(total.atoms(sp.Sum)) < 2  # Σxᵢ² − (Σxᵢ)² has a costly sign
        return is_short and self.facts.signs(total) <= NONPOSITIVE

    def _take_factors(
        self, product: sp.Expr, p: sp.Expr, on_sum: Callable[[sp.Expr], sp.Expr] | None
    ) -> None:
        unsigned = []
        for factor in product.args:
            if is_whole(p) or self.facts.is_nonnegative(factor):
                self.take(factor, p, on_sum)
            elif factor != -1 and self.facts.signs(factor) <= NONPOSITIVE and not factor.is_Symbol:
                base, n = factor.as_base_exp()
                simpler = n.is_odd and -base != product
                self.take(-base, n * p, on_sum) if simpler else self._put(-factor, p)
                unsigned.append(sp.S.NegativeOne)
            else:
                unsigned.append(factor)
        if (rest := sp.Mul(*unsigned)) != 1:
            self._put(self.inner(rest) if on_sum and rest != product else rest, p)

    def shift_gammas(self, tops: dict[sp.Expr, tuple[sp.Expr, int]]) -> None:
        """Write each Γ(z) as Γ(z + n)/(z(z + 1)…(z + n − 1))."""
        gammas, self.gammas = self.gammas, {}
        for z, count in gammas.items():
            top, steps = tops[z]
            self.gammas[top] = self.gammas.get(top, 0) + count
            for i in range(steps if count else 0):
                self.take(fold(z + i), sp.Integer(-count), lowest_terms)
        self.gammas = {z: count for z, count in self.gammas.items() if count}

    def _absorb_neighbours(self) -> None:
        """Γ(z + 1)/z is Γ(z), and zΓ(z) is Γ(z + 1)."""
        for z, count in list(self.gammas.items()):
            del self.gammas[z]
            while z.free_symbols:
                if self.powers.get(z - 1) == -count:
                    z -= 1
                    del self.powers[z]
                elif self.powers.get(z) == count:
                    del self.powers[z]
                    z += 1
                else:
                    break
            self.gammas[z] = self.gammas.get(z, 0) + count

    def _absorb_minus_sign(self) -> None:
        """−(a − b) is b − a, unless a − b is known to be positive."""
        for number in [
            base for base, p in self.powers.items() if base.is_Rational and base < 0 and is_whole(p)
        ]:
            p = self.powers.pop(number)
            self._put(-number, p)
            self._put(-_ONE, p)
        if (flips := self.powers.get(-_ONE, sp.S.Zero)).is_even:
            self.powers.pop(-_ONE, None)
            return
        for base, p in self.powers.items():
            is_short = _is_difference(base) and len(base.args) <= 4
            if is_short and (flips + p).is_even and not self.facts.is_nonnegative(base):
                del self.powers[-_ONE]
                self._put(_negated(base), self.powers.pop(base))
                return

    def _regrouped_gammas(self) -> list[sp.Expr]:
        """The gamma functions, with each three that make a binomial coefficient or a Beta function joined."""
        left, factors, facts = {z: n for z, n in self.gammas.items() if n}, [], self.facts
        joins = [(1, side) for side in (1, -1)] + [(0, side) for side in (-1, 1)]
        for offset, side in joins if 3 <= sum(map(abs, left.values())) <= 12 else ():
            pairs = [(a, b) for i, a in enumerate(left) for b in list(left)[i:]]
            for a, b in pairs:
                if max(left[a] * side, left[b] * side) >= 0 or (a == b and abs(left[a]) < 2):
                    continue
                total = fold(a + b - offset)
                if left.get(total, 0) * side <= 0 or not facts.is_positive(total):
                    continue
                if offset and facts.is_integer(a) and facts.is_integer(b):
                    k = min(a, b, key=lambda z: (len(sp.Add.make_args(z - 1)), sp.default_sort_key(z)))
                    factors.append(build(sp.binomial, fold(total - 1), fold(k - 1)) ** side)
                elif not offset and facts.is_positive(a) and facts.is_positive(b):
                    factors.append(build(sp.beta, *sorted((a, b), key=sp.default_sort_key)) ** -side)
                else:
                    continue
                for z, change in ((a, side), (b, side), (total, -side)):
                    left[z] += change
        for z in [z for z in left if z.is_Rational and z.q in (3, 4, 6) and 0 < 2 * z < 1]:
            if left[z] == left.get(1 - z):  # Euler's reflection formula
                factors.append((sp.pi / sp.sin(sp.pi * z)) ** left[z])
                left[z] = left[1 - z] = 0
        return factors + [power(self._gamma(z), n) for z, n in left.items() if n]

    def _gamma(self, z: sp.Expr) -> sp.Expr:
        if z.free_symbols and z.as_coeff_Add()[0] > 0 and self.facts.is_integer(z):
            return sp.factorial(z - 1) if self.facts.is_positive(z) else sp.gamma(z)
        return build(sp.gamma, self.inner(z))

    def written(self) -> sp.Expr:
        """The product as an expression."""
        self.shift_gammas(highest_of_each_class(self.gammas, LONGEST_SHIFT))
        self._absorb_neighbours()
        self._absorb_minus_sign()
        factors = [exp(sp.S(self.inner(self.exponent))), *self._regrouped_gammas()]
        by_exponent: dict[sp.Expr, sp.Expr] = {}
        for base, p in self.powers.items():
            p = self.inner(p)
            if base.is_Integer and base > 1 and not p.is_Rational:
                by_exponent[p] = by_exponent.get(p, _ONE) * base
            else:
                factors.append(power(base, p))
        product = times(*factors)
        for p, base in by_exponent.items():
            number = product.as_coeff_Mul()[0]
            n = int(sp.multiplicity(base, number)) if number.is_Rational and number else 0
            if n and (abs(number) == base**n or p.as_coeff_Add()[0]):  # 2ⁿ/2 is 2ⁿ⁻¹
                product, p = times(product, base**-n), p + n
            product = times(product, power(base, p))
        return fold(product) if product.has(Held) else product


def lowest_terms(total: sp.Expr) -> sp.Expr:
    """A sum as a product of factors, in which a number is not multiplied into a lone sum."""
    if as_fraction(total) is not None:
        return fold(total)
    coefficient, factors = factors_of(total)
    parts = [power(factor, e) for factor, e in factors]
    if coefficient != 1 and len(parts) == 1 and parts[0].is_Add:
        return sp.Mul(coefficient, parts[0], evaluate=False)
    return times(coefficient, *parts)


def common_power(exponents: list[sp.Expr]) -> sp.Expr:
    """The least of some exponents if they differ by integers and are not all integers, else 0."""
    if all(p.is_Integer for p in exponents):
        return sp.S.Zero
    gaps = []
    for p in exponents:
        if (gap := integer_gap(p, exponents[0])) is None or abs(gap) > 64:
            return sp.S.Zero
        gaps.append(gap)
    return exponents[gaps.index(min(gaps))]
