"""The program that `deadline` starts: it reads pickled calls and writes their pickled results."""

import os
import pickle
import queue
import sys
import threading


def _listen(calls: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # the caller has gone, perhaps in the middle of a call


def serve() -> None:
    """Answer calls until the input closes."""
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()

    def send(answer: bytes) -> None:
        pickle.dump(answer, answers)
        answers.flush()

    while True:
        function, args = pickle.loads(calls.get())
        send(b"started")
        try:
            send(pickle.dumps(function(*args)))
        except Exception:  # noqa: BLE001 (SymPy gives up with errors of every kind)
            send(pickle.dumps(None))


if __name__ == "__main__":
    serve()
