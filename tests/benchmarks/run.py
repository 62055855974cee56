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


def compare(row, size):
    """Our median time and the peer's."""
    row.ours(*row.inputs(0, size))
    row.peer(*row.inputs(0, size))
    times = []
    for seed in range(1, REPEATS + 1):
        inputs = row.inputs(seed, size)
        (ours, mine), (theirs, other) = timed(row.ours, inputs), timed(row.peer, inputs)
        for x, y in row.numbers(mine, other):
            if not math.isclose(x, y, rel_tol=1e-7):
                sys.exit(f"{row.work}: the answers differ, {x} and {y}")
        times.append((ours, theirs))
    return tuple(map(statistics.median, zip(*times, strict=True)))


def import_time(modules):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return time.perf_counter() - start


def show(work, peer, sizes, times):
    cells = [
        (f"{size:,}" for size in sizes if size),
        (f"{1000 * ours:.3g}" for ours, _ in times),
        (f"{theirs / ours:.3g}×" for ours, theirs in times),
    ]
    print(f"| {work} | {peer} | {' | '.join(map('; '.join, cells))} |", flush=True)


def main(chosen):
    compileall.compile_dir(Path(bm.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()} on {platform.machine()}\n")
    print("| Work | Peer | Sizes | Ours, ms | Ratio |\n|---|---|---|---|---|")
    symbolic = []
    for row in ROWS:
        if chosen in row.work:
            show(row.work, row.peer_name, row.sizes, times := [compare(row, size) for size in row.sizes])
            symbolic += times * (row in EVIDENCES)
            if row is EVIDENCES[-1] and len(symbolic) > 1:
                together = tuple(map(sum, zip(*symbolic, strict=True)))
                show("Symbolic evidence, these together", row.peer_name, (), [together])
    if chosen in "import":
        pairs = [(import_time("bayesmeasure"), import_time("sympy, numpy")) for _ in range(3 * REPEATS)]
        medians = tuple(map(statistics.median, zip(*pairs, strict=True)))
        show("`import bayesmeasure`", "`import sympy, numpy`", (), [medians])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
