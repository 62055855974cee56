"""python -m tests.hunt draws a fresh seed. It prints each case that is slow or not right, then counts."""

import argparse
import random
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress

from .cases import TOPICS, drawn
from .judging import asked, judged

OUTCOMES = ("right", "refused", "wrong", "unchecked")


class Hang(BaseException):
    """A case has used up its processor time."""


def _interrupt(*_):
    raise Hang


def outcome_of(case, values, seconds):
    """The outcome, the answer, and the processor time that the library took."""
    start = time.process_time()
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)
    try:
        got = asked(case)
        taken = time.process_time() - start
        signal.setitimer(signal.ITIMER_PROF, seconds, 1)
        with suppress(Hang):  # mpmath may never finish with a formula that holds an integral
            return judged(case, got, values), got, taken
        return "unchecked", got, taken
    except (Exception, Hang) as error:  # noqa: BLE001 (whatever escapes is a finding)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "bayesmeasure" in f.filename]
        return "wrong", f"{error!r} in {' > '.join(f'{f.name}:{f.lineno}' for f in frames[-7:])}", seconds
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="repeat this run")
    parser.add_argument("--topic", nargs="+", choices=TOPICS, default=list(TOPICS))
    parser.add_argument("--cases", type=int, help="draw this many from each topic")
    parser.add_argument("--only", type=int, nargs="+", help="run the cases with these numbers")
    parser.add_argument(
        "--seconds", type=float, default=20, help="processor time after which a case is wrong"
    )
    parser.add_argument("--slow", type=float, default=2, help="print the cases that take more seconds")
    return parser.parse_args()


def main():
    options, counts = _options(), Counter()
    print(f"seed {options.seed}")
    for topic in options.topic:
        times = []
        for i in options.only or range(options.cases or TOPICS[topic].cases):
            case, values = drawn(topic, options.seed, i)
            outcome, got, seconds = outcome_of(case, values, options.seconds)
            times.append(seconds)
            counts[case.kind, outcome] += 1
            counts["all", outcome] += 1
            if outcome != "right":
                where = "".join(f", {name} = {value}" for name, value in values.items())
                want = "" if callable(case.want) else f", want {case.want}"
                print(
                    f"{outcome} {topic} {i}: {case.source[:600]}{where}{want}\n    {got!r:.300}", flush=True
                )
            elif seconds > options.slow:
                print(f"{seconds:.2f} s {topic} {i}: {case.source[:300]}", flush=True)
        quick = sum(seconds < 0.1 for seconds in times) / len(times)
        print(f"{topic}: {len(times)} cases in {sum(times):.0f} s, {quick:.0%} under 100 ms", flush=True)
    print("\n| Kind | Right | Refused | Wrong | Unchecked |\n|---|--:|--:|--:|--:|")
    for kind in sorted({kind for kind, _ in counts}, key=lambda kind: (kind == "all", kind.lower())):
        print(f"| {kind} | {' | '.join(str(counts[kind, outcome]) for outcome in OUTCOMES)} |")
    return int(counts["all", "wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
