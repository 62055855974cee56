"""From a graph of named variables to factors: each law is split into the densities of its scalar parts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import approximate, formula, present
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MOST_VARIABLES, LimitError, MeasureError, check
from bayesmeasure.hierarchies.factors import Factor, Support, SymbolicLength, Unreadable, Var, as_float
from bayesmeasure.hierarchies.reading.kernels import (
    Binding,
    Cases,
    Plate,
    Scope,
    Vector,
    form_at,
    kernel_of,
    shape_of,
    slots_for,
)
from bayesmeasure.hierarchies.reading.leaves import Leaf, leaf_of, symbols_of
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.terms import Form, Law, Member, Pieces, Power, Product, on_floats, required
from bayesmeasure.regions import (
    Conjunction,
    Constraint,
    Facts,
    Piece,
    alternatives,
    between,
    facts_of,
    integer,
    linear,
)
from bayesmeasure.spaces import TOLERANCE, Graph, Node
from bayesmeasure.symbolic import Continuous, Discrete, Label, exact, substitute

#: A kernel of finite parents alone is called at each of their values, if those are at most this many.
_FEW_CALLS = 256
#: A product over at most this many rows of data can be written out.
_FEW_ROWS = 20
#: Up to this many factors of a product are read one by one, and this many ancestors are asked for bounds.
_FEW_FACTORS, _MOST_ANCESTORS = 3, 8


class Named(NamedTuple):
    """A named variable. Each entry is a variable or a formula; `whole` has the tuples as its values."""

    entries: list[Any]
    whole: Var | None
    shape: Form


class Reading(Scope):
    """The factors of a graph.

    Attributes
    ----------
    improper
        The factors that are no probability densities.
    has_plates
        Whether some `product` runs over the entries of a vector, or over many rows.
    doubts
        Values of some finite variables at which a kernel raises an error. They must have probability 0.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.named: dict[str, Named] = {}
        self.owner: dict[Var, Factor] = {}
        self.improper: list[Factor] = []
        self.doubts: list[tuple[dict[Var, int], Exception]] = []
        self.conditions: Conjunction = ()
        self.inexact = self.has_plates = False
        self._seen: dict[Any, tuple[list[Var], list[tuple[Leaf, Binding]], Form]] = {}
        self._patterns: dict[Any, Form] = {}
        self._kept: list[Any] = []  # so that no law's id passes to another
        self._coordinates = 0
        with self.entered():
            for node in graph.values():
                check()
                try:
                    self._read(node)
                except Untraceable:
                    raise Unreadable(
                        f"The law of {node.name} cannot be read as a formula in its parents. Write it with "
                        "operators, the functions of SymPy, math or NumPy, and bm.product."
                    ) from None
        del self._seen, self._patterns

    def _read(self, node: Node) -> None:
        self.named[node.name] = named = self._named(node, [self.named[name] for name in node.parents])
        if len(named.entries) == 1 and type(named.entries[0]) is not Var:
            self._keep_sparse(node.name)

    def _unrolled(self, name: str, chain: Any) -> Named:
        """The path of a Markov chain, with a variable for each state."""
        states = [self._named(Node(f"{name}[0]", (), Measure._of(chain.initial)), [])]
        for t in range(1, chain.length):
            states.append(self._named(Node(f"{name}[{t}]", ("state",), chain.kernel), states[-1:]))
        entries = [entry for state in states for entry in state.entries]
        return Named(entries, None, Power(Pieces((), len(states[0].entries)), chain.length))

    def _named(self, node: Node, parents: list[Named]) -> Named:
        """Add the variables and factors of one node. A kernel that was met before is not read again."""
        lists = [[p.whole] if p.whole else p.entries for p in parents]
        scalars = [v for entries in lists for v in entries]
        is_plain = all(type(v) is Var for v in scalars) and len(set(scalars)) == len(scalars)
        key = (_meaning(node.law), *map(len, lists), *(v.support for v in scalars)) if is_plain else None
        self._kept.append(node.law)
        if key in self._seen:
            old, rows, shape = self._seen[key]
            moved = dict(zip(old, scalars, strict=True))
            rows = [
                (leaf, {s: moved.get(a, a) if type(a) is Var else a for s, a in row.items()})
                for leaf, row in rows
            ]
        else:
            form = self._form(node, parents)
            if not isinstance(form.dimension, int):
                raise SymbolicLength(f"The length of {node.name} is not a number.")
            if self._coordinates + form.dimension > MOST_VARIABLES:
                raise LimitError(f"A probability space has at most {MOST_VARIABLES:,} coordinates.")
            self.inexact |= form.inexact
            self.has_plates |= isinstance(form, Plate) and (
                form.dimension > _FEW_ROWS or any(len(p.entries) > 1 for p in parents)
            )
            if hasattr(form, "kernel"):
                return self._unrolled(node.name, form)
            rows, shape = self._leaves(node, form), shape_of(form)
            if key is not None:
                self._seen[key] = scalars, rows, shape
        self._coordinates += shape.dimension
        entries: list[Any] = []
        for leaf, binding in rows:
            entries += self._add(
                node.name if len(rows) == 1 else f"{node.name}[{len(entries)}]", leaf, binding
            )
        last = entries[0] if len(entries) == 1 else None
        whole = last if type(last) is Var and shape.dimension > 1 else None
        if len(entries) != shape.dimension:  # some variables have tuples as their values
            parts = (
                self.symbol(e) and e.point if type(e) is Var and len(e.point) > 1 else [e] for e in entries
            )
            entries = [entry for part in parts for entry in part]
        return Named(entries, whole, shape)

    def _form(self, node: Node, parents: list[Named]) -> Form:
        """A node's law at its parents: by one formula, or by a call at each value of the finite ones."""
        if not parents:
            return node.law._form
        is_table = isinstance(node.law, Kernel) and node.law._points is not None
        f = node.law._function if is_table else kernel_of(node)
        finite: dict[int, Any] = {}
        for k, (entries, whole, _) in enumerate(parents):
            if whole or all(type(v) is Var and v.size for v in entries):
                finite[k] = whole or (entries[0] if len(entries) == 1 else tuple(entries))
        sizes = {
            k: math.prod(v.size for v in (h if isinstance(h, tuple) else [h])) for k, h in finite.items()
        }
        coded = {k: v for k, v in finite.items() if type(v) is Var and (v.support.keys or v.size == 1)}
        scalar = {k: v for k, v in finite.items() if type(v) is Var}
        is_few = len(scalar) == len(parents) and math.prod(sizes.values()) <= _FEW_CALLS
        attempts = [finite] if is_table or is_few else [coded, scalar, finite]
        for listed in {tuple(listed): listed for listed in attempts}.values():
            args = [None if k in listed else self._argument(p.entries) for k, p in enumerate(parents)]
            with suppress(Untraceable):
                return form_at(f, args, listed, lambda k, v: self.symbol(v))
        raise Untraceable

    def _argument(self, entries: list[Any]) -> Any:
        formulas = [self.formula(entry) for entry in entries]
        if any(e.has(Label) and not (isinstance(e, Label) and len(entries) > 1) for e in formulas):
            raise Untraceable
        return formulas[0] if len(formulas) == 1 else Vector(formulas)

    # Splitting a form into leaves

    def _split(self, form: Form, binding: Binding) -> Iterator[tuple[Form, Binding]]:
        """The innermost factors of a product, each with what its slots stand for."""
        if isinstance(form, Plate):
            for row, own in form.rows:
                yield from self._split(row, binding | own if binding else own)
        elif isinstance(form, Power):
            if not form.count.is_Integer:
                raise Untraceable
            columns = [values.tolist() for values in form.covariates(int(form.count))]
            for i in range(form.count):
                entries = {s: values[i] for s, values in zip(form.symbols, columns, strict=True)}
                yield from self._split(form.factor, binding | entries)
        elif isinstance(form, Product):
            for factor in form.factors:
                is_alike = len(form.factors) > _FEW_FACTORS and not binding and isinstance(factor, Member)
                yield from [self._by_pattern(factor)] if is_alike else self._split(factor, binding)
        elif isinstance(form, Cases) and any(_is_product(case) for case in form.forms.values()):
            for parts in zip(*(self._split(case, {}) for case in form.forms.values()), strict=True):
                own = {s: arg for _, part in parts for s, arg in part.items()}
                if any(own[s] is not arg and own[s] != arg for _, part in parts for s, arg in part.items()):
                    raise Untraceable
                cases: dict[Any, Any] = dict(zip(form.forms, (case for case, _ in parts), strict=True))
                key = (form, *cases.values())
                if key not in self._patterns:
                    self._patterns[key] = Cases(form.switches, cases | form.errors)
                yield self._patterns[key], binding | own
        else:
            yield form, binding

    def _by_pattern(self, member: Any) -> tuple[Form, Binding]:
        """A member of a family as one with slots, which the others like it will share."""
        family, params = member.law
        if family.variable is None or any(value.has(sp.Piecewise) for value in params.values()):
            return member, {}
        args: list[Any] = []
        patterns = {name: self.pattern(value, args) for name, value in params.items()}
        if (key := (family, *patterns.items())) not in self._patterns:
            needs = tuple(c for c, _, _ in family.requirements(**patterns) if c.expr.free_symbols)
            self._patterns[key] = Member(Law(family, patterns), needs)
        return self._patterns[key], dict(zip(slots_for(args), args, strict=True))

    def _leaves(self, node: Node, form: Form) -> list[tuple[Leaf, Binding]]:
        """The leaves of a law, once its mass and its parameters have been checked."""
        parts = list(self._split(form, {}))
        groups: dict[Form, list[Binding]] = {}
        for k, (part, binding) in enumerate(parts):
            parts[k] = part, (binding := dict(binding))
            groups.setdefault(part, []).append(binding)
        if _is_product(form) and not (isinstance(form, Product) and len(form.factors) > _FEW_FACTORS):
            symbols = set().union(*(c.expr.free_symbols for c in form.conditions))
            known = {s: self.variables[s] for s in symbols if s in self.variables}
            needs = [
                c for c in form.conditions if not any(s.is_Dummy for s in c.expr.free_symbols - set(known))
            ]
            self._require(node.name, needs, [known], self._facts([known]))
        leaves = {}
        for part, bindings in groups.items():
            self._bind(symbols_of(part), bindings)
            facts = self._facts(bindings)
            is_proper = self._is_proper(node, part, facts)
            leaves[part] = leaf = leaf_of(part, list(bindings[0]), facts)._replace(is_proper=is_proper)
            self._require(node.name, leaf.needs, bindings, facts)
        return [(leaves[part], binding) for part, binding in parts]

    def _bind(self, symbols: set[sp.Symbol], bindings: list[Binding]) -> None:
        """Complete the bindings with the variables that the symbols stand for."""
        for s in sorted(symbols - bindings[0].keys(), key=lambda s: getattr(s, "dummy_index", 0)):
            if s in self.gathered:
                entries, index = self.gathered[s]
                slots = list(index.free_symbols)
                if not bindings[0].keys() >= set(slots):
                    raise Untraceable
                at = quadrature.function(index, slots)(*([as_float(b[x]) for b in bindings] for x in slots))
                if not ((at == np.floor(at)) & (-len(entries) <= at) & (at < len(entries))).all():
                    raise MeasureError(f"An index lies outside a vector of length {len(entries)}.")
                found = [entries[k] for k in at.astype(int).tolist()]
            elif s in self.variables:
                found = [self.variables[s]] * len(bindings)
            elif isinstance(s, Continuous | Discrete):
                raise Untraceable
            else:
                continue
            for binding, v in zip(bindings, found, strict=True):
                binding[s] = v

    def _facts(self, bindings: list[Binding]) -> Facts:
        """What holds of each slot in every row."""
        where: list[Constraint] = []
        for s, first in bindings[0].items():
            if type(first) is Var:
                supports = {binding[s].support for binding in bindings}
                low, high = min(x.low for x in supports), max(x.high for x in supports)
                where += first.support._replace(low=low, high=high).bounds(s)
            else:
                values = {binding[s] for binding in bindings}
                where += between(exact(min(values, key=as_float)), s, exact(max(values, key=as_float)))
                where += [integer(s)] * all(as_float(value).is_integer() for value in values)
        return facts_of((*self.conditions, *where))

    def _is_proper(self, node: Node, form: Form, facts: Facts) -> bool:
        if isinstance(form, Cases):
            return all(self._is_proper(node, case, facts) for case in form.forms.values())
        if (mass := form.mass) == 1 or (mass is sp.oo and not node.parents):
            return bool(mass == 1)
        if mass.free_symbols:
            if not facts.is_zero(sp.simplify(mass - 1)):
                raise Unreadable(f"The law of {node.name} could not be shown to have mass 1.")
        elif (size := approximate(mass).centre) == math.inf and not node.parents:
            return False
        elif not math.isclose(size, 1, rel_tol=TOLERANCE if mass.is_number else 1e-7):
            raise MeasureError(
                f"A probability space needs mass 1, but the law of {node.name} has mass "
                f"{present(mass, form.inexact)}. Use measure.normalize()."
            )
        return True

    def _require(self, name: str, needs: Sequence[Constraint], rows: list[Binding], facts: Facts) -> None:
        """Demand that a law's parameters be valid almost surely."""
        for need in (c for c in needs if c.expr.free_symbols and not facts.holds(c)):
            if need.expr.is_Piecewise and not alternatives(sp.Not(need.condition()), facts):
                continue
            slots = [s for s in rows[0] if need.involves(s)]
            if not slots:
                self.conditions += (need,) * (not any(s.is_Dummy for s in need.expr.free_symbols))
                continue
            if need.expr.free_symbols <= {s for s in slots if type(rows[0][s]) is not Var}:
                columns = [np.array([as_float(row[s]) for row in rows]) for s in slots]
                doubtful = [rows[k] for k in np.flatnonzero(~on_floats(need.condition(), slots, columns))[:1]]
            else:
                kinds = (tuple(getattr(row[s], "support", row[s]) for s in slots) for row in rows)
                doubtful = list(dict(zip(kinds, rows, strict=True)).values())
            for row in doubtful:
                here = need.at({s: self.symbol(a) if type(a := row[s]) is Var else exact(a) for s in slots})
                if not here.expr.free_symbols:
                    if facts.holds(here) is False:
                        raise MeasureError(f"The law of {name} has an invalid parameter in one of its rows.")
                elif (region := self._region(self.mentioned(here.expr))) is not None:
                    self.conditions += almost_surely(name, here, region, self.conditions)

    def _region(self, variables: list[Var]) -> Piece | None:
        """Where some variables lie, with the bounds that their ancestors put on them."""
        where: list[Constraint] = []
        for v in variables:
            where += v.support.bounds(self.symbol(v))
            if v.support.loose:
                where += self.owner[v].piece.where
                variables += [u for u in self.owner[v].variables if u not in variables]
            if len(variables) > _MOST_ANCESTORS:
                return None
        symbols = tuple(v.symbol for v in variables)
        return Piece(symbols, tuple(where), point=symbols)

    # Adding variables

    def _add(self, name: str, leaf: Leaf, binding: Binding) -> list[Any]:
        """Make a leaf's variables and factors, and return the entries of its point."""
        own = {s: Var(name, support) for s, support in leaf.own.items()}
        binding = binding | own
        for template, owned in leaf.templates:
            factor = Factor(template, [binding[s] for s in template.slots], tuple(own[s] for s in owned))
            self.owner.update(dict.fromkeys(factor.own, factor))
            self.improper += [factor] * (not leaf.is_proper)
        for switches, codes, error in leaf.doubts:
            self.doubts.append((dict(zip((binding[s] for s in switches), codes, strict=True)), error))
        if all(entry in own for entry in leaf.point):
            return [own[entry] for entry in leaf.point]
        values = {s: self.symbol(arg) if type(arg) is Var else exact(arg) for s, arg in binding.items()}
        formulas = (substitute(entry, values) for entry in leaf.point)
        plain = {s: v for s in values.values() if (v := self.variables.get(s)) and not v.support.keys}
        return [plain.get(entry, entry) for entry in formulas]

    def _keep_sparse(self, name: str) -> None:
        """Change variables from x to the count s = x + r, if a node is such a sum.

        The children of s then have one parent and not two. A chain of running totals so stays a chain.
        """
        (total,) = self.named[name].entries
        terms = self.mentioned(total)
        if len(terms) < 2 or not total.is_integer or not all(v.is_discrete for v in terms):
            return
        x, others = terms[-1], terms[:-1]
        line, factor = linear(total, x.symbol), self.owner[x]
        is_needed = any(x in f.variables for f in self.owner.values() if f is not factor)
        if line is None or line[0] != 1 or is_needed or factor.own != (x,) or factor in self.improper:
            return
        ends = [line[1] + x.symbol, line[1] + x.symbol]
        for v in terms:
            if (slope := linear(total, v.symbol)) is None or not slope[0].is_Integer:
                return
            bounds = (v.support.low, v.support.high)[:: 1 if slope[0] > 0 else -1]
            ends = [end.subs(v.symbol, bound) for end, bound in zip(ends, bounds, strict=True)]
        if not all(end.is_Integer or end.is_infinite for end in ends):
            return
        s = Var(name, Support(Discrete, ends[0], ends[1], loose=True))
        rest = self.symbol(s) - line[1]
        self.owner[s] = self.owner.pop(x).rewritten(x, rest, others, (s,))
        self.named[name].entries[0] = s
        for entries, _, _ in self.named.values():
            formulas = (substitute(e, {x.symbol: rest}) if isinstance(e, sp.Expr) else e for e in entries)
            entries[:] = [rest if entry is x else entry for entry in formulas]


def almost_surely(name: str, need: Constraint, region: Piece, conditions: Conjunction) -> Conjunction:
    """What the user's symbols must satisfy for a variable's law to be valid where its parents lie."""
    complaint = f"The law of {name} needs {text(formula(need.condition(), True))} almost surely."
    return required(region, need, facts_of(conditions), complaint)


def _is_product(form: Form) -> bool:
    return isinstance(form, Plate | Power | Product)


def _meaning(law: Any) -> Any:
    """A key that two kernels share if they are the same function, as the lambdas that a loop makes may be."""
    if not isinstance(law, FunctionType) or law.__kwdefaults__:
        return id(law)
    held = (*(law.__defaults__ or ()), *(cell.cell_contents for cell in law.__closure__ or ()))
    values = ((type(x), x) if type(x) in (int, float, str) else id(x) for x in held)
    return law.__code__, id(law.__globals__), *values
