"""Running a function that may not return, in a process that can be killed.

Interrupting SymPy in this process would leave its tables half built. The worker starts when it is first
needed, is reused, and ends when its input closes, so it does not outlive this process.
"""

import atexit
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayesmeasure.core import Exhausted, can_search, count

_SECONDS_TO_START = 8
#: What waiting in vain is charged, so that a call with many hard integrals does not wait for each.
_STEPS_IN_A_SECOND = 1e6


class _Worker:
    """A Python process that answers pickled calls, and a thread that waits for its answers."""

    def __init__(self) -> None:
        self.owner = os.getpid()
        self.answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as stream:
            try:
                while True:
                    self.answers.put(pickle.load(stream))
            except (EOFError, OSError, pickle.UnpicklingError):
                self.answers.put(None)

    def ask(self, call: bytes, seconds: float) -> bytes | None:
        assert self.process.stdin is not None
        try:
            pickle.dump(call, self.process.stdin)
            self.process.stdin.flush()
            # The worker first says that it has imported what the call needs; the clock starts then.
            if self.answers.get(timeout=_SECONDS_TO_START) is None:
                return None
            return self.answers.get(timeout=seconds)
        except (OSError, queue.Empty):
            return None

    def stop(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


_idle: list[_Worker] = []


def run(function: Callable[..., Any], *args: Any, seconds: float) -> Any:
    """function(*args), or None if it raises or takes longer than `seconds`. All must be picklable."""
    if not can_search():
        raise Exhausted("The search for closed forms has used up its share of the work.")
    call, answer = pickle.dumps((function, args)), None
    try:
        worker = _take_worker()
    except OSError:
        return None  # no process can be started here
    try:
        answer = worker.ask(call, seconds)
    finally:
        if answer is None:
            worker.stop()
        else:
            _idle.append(worker)
    if answer is None:
        count(seconds * _STEPS_IN_A_SECOND)
        return None
    return pickle.loads(answer)


def _take_worker() -> _Worker:
    with contextlib.suppress(IndexError):
        while True:
            worker = _idle.pop()
            if worker.owner == os.getpid():  # a forked process must not use its parent's
                if worker.process.poll() is None:
                    return worker
                worker.stop()
    return _Worker()


@atexit.register
def stop_workers() -> None:
    """End the idle workers. Another starts when one is next needed."""
    with contextlib.suppress(IndexError):
        while True:
            if (worker := _idle.pop()).owner == os.getpid():
                worker.stop()
