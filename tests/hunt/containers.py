"""The same data in any container give one result. Data of another shape, or with gaps, give none."""

import array
import collections

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import stats

import bayesmeasure as bm

from .judging import LIBRARY, Case

LIBRARY.update(array=array, collections=collections, pa=pa, pd=pd, pl=pl)

#: Ways to hold a column, as source text around a list. The first group takes entries of any type.
ANY = [
    "{0}",
    "tuple({0})",
    "collections.deque({0})",
    "dict(enumerate({0})).values()",
    "np.array({0})",
    "np.array({0}, dtype=object)",
    "np.array({0}[::-1])[::-1]",
    "np.ma.array({0})",
    "list(np.array({0}))",
    "pd.Series({0})",
    "pd.Series({0}, dtype=object)",
    "pd.Series({0}[::-1]).iloc[::-1]",
    "pd.Series({0}).convert_dtypes()",
    "pd.Series({0}).convert_dtypes(dtype_backend='pyarrow')",
    "pd.Series({0}, dtype='category')",
    "pd.Categorical({0})",
    "pd.Index({0})",
    "pd.array({0})",
    "pl.Series({0})",
    "pa.array({0})",
    "pa.array({0}).dictionary_encode()",
    "pa.chunked_array([{0}[:1], {0}[1:]])",
]
COLUMNS = {
    int: [*ANY, "np.array({0}, 'uint8')", "array.array('i', {0})", "pl.Series({0}, dtype=pl.UInt8)"],
    float: [*ANY, "np.array({0}, 'float32')", "array.array('d', {0})", "pl.Series({0}, dtype=pl.Float32)"],
    str: [*ANY, "pl.Series({0}, dtype=pl.Categorical)", "pd.Series({0}, dtype='string')"],
    bool: ANY,
}
#: Ways to hold a table, around a list of rows.
TABLES = [
    "{0}",
    "tuple(map(tuple, {0}))",
    "np.array({0})",
    "np.asfortranarray({0})",
    "[pd.Series(row) for row in {0}]",
    "[pl.Series(row) for row in {0}]",
    "pd.DataFrame({0})",
    "pd.DataFrame({0}).convert_dtypes()",
    "pl.DataFrame({0}, orient='row')",
    "pa.table(pd.DataFrame({0}))",
    "pd.Series({0})",
    "pl.Series({0})",
    "pa.array({0})",
]
#: Ways to hold a column with a gap, around a list that has None there.
GAPPED = [
    "{0}",
    "np.array({0}, float)",
    "np.ma.masked_equal([-999 if v is None else v for v in {0}], -999)",
    "pd.Series({0})",
    "pd.Series({0}, dtype='Int64')",
    "pd.Series({0}, dtype='category')",
    "list(pd.array({0}))",
    "pl.Series({0})",
    "pa.array({0})",
    "pa.array({0}).dictionary_encode()",
]
#: Short and long columns take different ways through the library.
LENGTHS = [2, 3, 8, 60]


def _column(draw, values):
    return draw.choice(COLUMNS[type(values[0])]).format(values)


def _counts(draw, n):
    return [draw.choice([0, 1, 2, 5, 200]) for _ in range(n)]


def _readings(draw, n):
    return [draw.randint(-30, 30) / 10 for _ in range(n)]


def data(draw):
    n = draw.choice(LENGTHS)
    counts, readings = _counts(draw, n), _readings(draw, n)
    flags, sides = [draw.random() < 0.5 for _ in range(n)], draw.choices("HT", k=n)
    prior, factor, values, want = draw.choice(
        [
            ("Gamma(2, rate=1)", "Poisson(t)", counts, (2 + sum(counts)) / (1 + n)),
            ("Normal(0, 1)", "Normal(t, 1)", readings, sum(readings) / (1 + n)),
            ("Beta(1, 1)", "Bernoulli(t)", flags, (1 + sum(flags)) / (2 + n)),
            ("Beta(1, 1)", "Finite({'H': t, 'T': 1 - t})", sides, (1 + sides.count("H")) / (2 + n)),
        ]
    )
    source = f"Model({prior}, lambda t: {factor}**{n}).posterior({_column(draw, values)}).mean()"
    return Case("containers", source, want)


def covariates(draw):
    n = draw.choice(LENGTHS)
    y, flags = _readings(draw, n), [draw.random() < 0.5 for _ in range(n)]
    values, term = draw.choice(
        [
            (_counts(draw, n), "(u*u - 3)"),
            (_readings(draw, n), "u"),
            (flags, draw.choice(["u", "(1 - u)", "(2 if u else -1)", "(2 if u is True else -1)"])),
            (draw.choices("ab", k=n), "{'a': 1, 'b': -2}[u]"),
        ]
    )
    x = np.array([eval(term, {"u": u}) for u in values], float)
    kernel = f"lambda b: product(lambda u: Normal(b*{term}, 1), {_column(draw, values)})"
    source = f"Model(Normal(0, 1), {kernel}).posterior({_column(draw, y)}).mean()"
    return Case("containers", source, x @ y / (1 + x @ x))


def empirical(draw):
    n = draw.choice(LENGTHS)
    values = draw.choice(
        [_counts(draw, n), _readings(draw, n), draw.choices("abc", k=n), [True, False, True]]
    )
    weights, member = [draw.randint(1, 9) for _ in values], draw.choice(values)
    test = f"lambda v: v {'is' if isinstance(member, bool) else '=='} {member!r}"
    given = draw.choice(["", f", {_column(draw, weights)}"])
    masses = weights if given else [1 / len(values)] * len(values)
    source = f"Finite({_column(draw, values)}{given})({draw.choice([test, repr({member})])})"
    return Case("containers", source, sum(w for v, w in zip(values, masses, strict=True) if v == member))


def many_points(draw):
    values, method = _readings(draw, draw.choice(LENGTHS)), draw.choice(["density", "cdf"])
    column = draw.choice([form for form in ANY if form != "tuple({0})"]).format(values)
    want = (stats.norm.pdf if method == "density" else stats.norm.cdf)(values)
    return Case("containers", f"Normal(0, 1).{method}({column})", want.tolist())


def groups(draw):
    count, size = draw.sample([2, 3, 4], 2)
    table, is_transposed = np.reshape(_readings(draw, count * size), (count, size)), draw.random() < 0.4
    slopes = np.arange(1, count + 1)
    kernel, x = draw.choice(
        [
            (" * ".join(f"Normal({c}*m, 1)**{size}" for c in slopes), slopes[:, None]),
            (f"product(lambda c: Normal(c*m, 1)**{size}, {slopes.tolist()})", slopes[:, None]),
            (f"(Normal(m, 1) * Normal(0, 1)**{size - 1})**{count}", np.arange(size) == 0),
        ]
    )
    x, rows = np.broadcast_to(x, table.shape), (table.T if is_transposed else table).tolist()
    if "Normal(0, 1)" in kernel and size > 2 and not is_transposed and draw.random() < 0.3:
        held = str([[row[0], row[1:]] for row in rows])
    else:
        held = draw.choice(TABLES).format(rows)
    want = bm.MeasureError if is_transposed else (x * table).sum() / (1 + (1.0 * x * x).sum())
    return Case("shapes", f"Model(Normal(0, 1), lambda m: {kernel}).posterior({held}).mean()", want)


def gaps(draw):
    values = _counts(draw, n := draw.choice(LENGTHS))
    values[draw.randrange(n)] = None
    column = draw.choice(GAPPED).format(values)
    questions = [
        f"Model(Gamma(2, rate=1), lambda t: Poisson(t)**{n}).posterior({column})",
        f"product(lambda u: Normal(u, 1), {column})",
    ]
    if not column.startswith("["):  # in a plain list, None may be a label
        questions.append(f"Finite({column})")
    return Case("gaps in data", draw.choice(questions), bm.MeasureError)


QUESTIONS = [data, covariates, empirical, many_points, groups, gaps]
