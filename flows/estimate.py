"""How far a stage has come and how long it has to go, in words."""

from tasks.runtime.display import duration

_SECONDS_TO_JUDGE_BY = 5  # workers that start together also finish together


class Estimate:
    """Time left, at the pace since the first result: start-up would make it far too long."""

    def __init__(self, total: int, done: int) -> None:
        self._total, self._done = total, done
        self._first: tuple[float, int] | None = None
        self._left = ""

    def describe(self, done: int, now: float) -> str:
        if done != self._done:
            if self._first is None or done <= self._first[1]:
                self._first = now, done
            elif now - self._first[0] >= _SECONDS_TO_JUDGE_BY:
                pace = (now - self._first[0]) / (done - self._first[1])
                self._left = f", about {duration(pace * (self._total - done))} left"
        self._done = done
        left = self._left if done < self._total else ""
        return f"{done:,} of {self._total:,}{left}" if self._total else ""
