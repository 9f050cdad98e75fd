import platform

import psutil
import pytest

from tasks.runtime.actors import _Worker


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to")
def test_a_worker_gives_back_the_gaps_that_a_job_leaves():
    def job():
        blocks = [b"x" * 50_000 for _ in range(4000)]
        return blocks[::100], psutil.Process().memory_info().rss

    _, peak = _Worker.run(None, job)
    assert psutil.Process().memory_info().rss < peak - 150_000_000
