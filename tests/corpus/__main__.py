"""Judge the cases whose name or kind holds one of the arguments, or all, and print the figures."""

import statistics
import sys
import time
from collections import Counter, defaultdict

from corpus.cases import CASES

words = [word.lower() for word in sys.argv[1:]]
tally, seconds, faults = defaultdict(Counter), defaultdict(list), 0
for case in CASES:
    if words and not any(word in f"{case.kind} {case.name}".lower() for word in words):
        continue
    start = time.process_time()
    verdict = case.verdict()
    seconds[case.kind, case.is_true].append(took := time.process_time() - start)
    status = verdict.status
    if status == "refuted" and not case.is_true and not case.is_shown_false_by(verdict.witness):
        status = "refuted by a false witness"
    tally[case.kind, case.is_true][status] += 1
    is_right = status in (("proved", "checked") if case.is_true else ("refuted",))
    faults += not is_right
    print(f"{'' if is_right else 'WRONG '}{case.name} ({took:.1f} s): {status}. {verdict.reason}", flush=True)
for (kind, is_true), counts in tally.items():
    times = seconds[kind, is_true]
    outcomes = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print(
        f"{kind}, {is_true}: {outcomes}; median {statistics.median(times):.2f} s, longest {max(times):.1f} s"
    )
sys.exit(bool(faults))
