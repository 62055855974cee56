"""x₀ + x₁ + … + x₃₉ read back as Σⱼ Xⱼ, so that a sample that is written out has the rules of any other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import sympy as sp

from bayesmeasure.samples.design import Irreducible
from bayesmeasure.symbolic import (
    Entry,
    Prod,
    Ranked,
    Smallest,
    Total,
    build,
    new_index,
    outermost,
    substitute,
    written_out,
)

#: Fewer terms than this are left as they are.
FEWEST_TERMS = 3


def _runs(indices: Sequence[int]) -> Iterator[range]:
    """Sorted indices as runs of neighbours."""
    starts = [k for k, i in enumerate(indices) if k == 0 or i != indices[k - 1] + 1]
    for first, after in zip(starts, [*starts[1:], len(indices)], strict=True):
        yield range(indices[first], indices[after - 1] + 1)


def _grouped(args: Sequence[sp.Basic]) -> tuple[list[tuple[sp.Expr, sp.Symbol, range]], list[sp.Basic]]:
    """Runs of arguments that are one term at neighbouring indices, and the other arguments."""
    j, others = new_index(), []
    groups: dict[sp.Basic, dict[int, sp.Basic]] = defaultdict(dict)
    for arg in args:
        entries = [node for node in outermost(arg) if isinstance(node, Entry)]
        if len({entry.index for entry in entries}) == 1:
            group = groups[arg.xreplace({entry: Entry(entry.base, j) for entry in entries})]
            if (index := int(entries[0].index)) not in group:
                group[index] = arg
                continue
        others.append(arg)
    runs = []
    for term, group in groups.items():
        for run in _runs(sorted(group)):
            if len(run) >= FEWEST_TERMS:
                runs.append((term, j, run))
            else:
                others += map(group.get, run)
    return runs, others


def folded(expr: Any, entries: Mapping[sp.Symbol, Entry]) -> Any:
    """A formula in coordinates, with the entries that they are and with nodes for runs of like terms."""

    @cache
    def visit(node: Any) -> Any:
        if not node.args:
            return entries.get(node, node)
        if node.free_symbols.isdisjoint(entries):
            return node
        args = list(map(visit, node.args))
        if isinstance(node, Smallest):
            runs, others = _grouped(args[1:])
            if others or len(runs) > 1:
                raise Irreducible("These values are not one sample.")
            return Ranked.of(runs[0][0], runs[0][1], runs[0][2].start, runs[0][2].stop, args[0])
        if isinstance(node, sp.Add | sp.Mul | sp.Max | sp.Min):
            runs, args = _grouped(args)
            for term, j, run in runs:
                rank = [1] if isinstance(node, sp.Min) else [len(run)] if isinstance(node, sp.Max) else []
                kind = Ranked if rank else Total if node.is_Add else Prod
                constant, term = term.as_coeff_Mul() if node.is_Add else (1, term)
                args.append(constant * kind.of(term, j, run.start, run.stop, *rank))
        if isinstance(node, sp.Max | sp.Min | sp.Rel):
            return node.func(*args, evaluate=False)
        return build(node.func, *args)

    return visit(expr)


def unfolded(expr: Any, entries: Mapping[sp.Symbol, Entry]) -> Any:
    """The formula in the coordinates again."""
    return substitute(written_out(expr), {entry: x for x, entry in entries.items()})
