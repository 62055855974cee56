"""A call under a deadline answers or is killed, from anywhere, and leaves nothing behind."""

import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayesmeasure.integration.closed_form.fallback import deadline


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_answers_and_errors_keep_the_worker():
    worker = deadline.run(os.getpid, seconds=30)
    assert deadline.run(math.comb, 5, 2, seconds=30) == 10
    assert deadline.run(math.sqrt, -1, seconds=30) is None
    assert deadline.run(print, "noise", seconds=30) is None
    assert deadline.run(os.getpid, seconds=30) == worker != os.getpid()


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks after a process only on POSIX")
def test_late_worker_is_killed_and_replaced():
    worker = deadline.run(os.getpid, seconds=30)
    assert deadline.run(time.sleep, 600, seconds=0.05) is None
    assert not is_running(worker)
    assert deadline.run(abs, -3, seconds=30) == 3


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda i: deadline.run(abs, -i, seconds=30), range(12))) == list(range(12))


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks after a process only on POSIX")
def test_script_without_a_main_guard_runs_once_and_leaves_no_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\nfrom bayesmeasure.integration.closed_form.fallback import deadline\n"
        "print(deadline.run(os.getpid, seconds=30))"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert not is_running(int(done.stdout))
