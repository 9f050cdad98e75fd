import sys

import pytest

from tests.speed.scale_memory import measure

_HOLD = "import subprocess, sys, time; held = b'x' * 200_000_000; "


@pytest.mark.slow
def test_the_memory_of_a_child_counts_with_its_parents():
    child = [sys.executable, "-c", _HOLD + "time.sleep(1)"]
    figures = measure([sys.executable, "-c", _HOLD + f"subprocess.run({child}); sys.exit(3)"])
    assert 0.4 <= figures["peak_gb"] < 0.6
    assert (figures["processes"], figures["exit"]) == (2, 3)
