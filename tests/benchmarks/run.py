"""Times bayesmeasure beside its peers in one run, checks that the answers agree, and prints the ratios.

    pip install ".[bench]" && python tests/benchmarks/run.py

A time runs from construction to answer. Each side is warmed up on other inputs and then timed on
several fresh ones, with SymPy's and the library's caches cleared first; the median counts.
"""

import compileall
import gc
import math
import platform
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from rows import EVIDENCES, ROWS
from sympy.core.cache import clear_cache

import bayesmeasure as bm

REPEATS = 5


def forget():
    clear_cache()
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith("bayesmeasure") else ():
            if hasattr(value, "cache_clear") and value.cache_info().maxsize is not None:
                value.cache_clear()
    gc.collect()


def timed(work, inputs):
    forget()
    start = time.perf_counter()
    answer = work(*inputs)
    return time.perf_counter() - start, answer


def peak_megabytes(work, inputs):
    forget()
    tracemalloc.start()
    work(*inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(row):
    row.ours(*row.inputs(0))
    row.peer(*row.inputs(0))
    ours, theirs = [], []
    for seed in range(1, REPEATS + 1):
        inputs = row.inputs(seed)
        (a, mine), (b, other) = timed(row.ours, inputs), timed(row.peer, inputs)
        for x, y in row.numbers(mine, other):
            if not math.isclose(x, y, rel_tol=1e-7):
                sys.exit(f"{row.work}: the answers differ, {x} and {y}")
        ours.append(a)
        theirs.append(b)
    return (
        statistics.median(ours),
        statistics.median(theirs),
        peak_megabytes(row.ours, row.inputs(REPEATS + 1)),
    )


def import_time(modules):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return time.perf_counter() - start


def show(work, peer, ours, theirs, target, memory):
    ratio = theirs / ours
    if ratio < target:
        print(f"{work}: the ratio should be {target:.2g}", file=sys.stderr)
    times = f"{1000 * ours:.1f} | {1000 * theirs:.0f}"
    print(f"| {work} | {peer} | {times} | {ratio:.2f}× | {memory} |", flush=True)


def main(chosen):
    compileall.compile_dir(Path(bm.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()} on {platform.machine()}\n")
    print("| Work | Peer | Ours, ms | Peer, ms | Ratio | Our peak, MB |\n" + "|---" * 6 + "|")
    symbolic = []
    for row in ROWS:
        if chosen in row.work:
            ours, theirs, memory = compare(row)
            show(row.work, row.peer_name, ours, theirs, row.target, f"{memory:.1f}")
            symbolic += [(ours, theirs)] * (row in EVIDENCES)
            if row is EVIDENCES[-1] and len(symbolic) > 1:
                show(
                    "Symbolic evidence, these together",
                    row.peer_name,
                    *map(sum, zip(*symbolic, strict=True)),
                    row.target,
                    "",
                )
    if chosen in "import":
        pairs = [(import_time("bayesmeasure"), import_time("sympy, numpy")) for _ in range(3 * REPEATS)]
        show(
            "`import bayesmeasure`",
            "`import sympy, numpy`",
            *map(statistics.median, zip(*pairs, strict=True)),
            1 / 1.3,
            "",
        )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
