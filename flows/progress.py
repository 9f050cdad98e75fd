"""Progress tracking that the terminal and the Prefect UI share."""

from rich.progress import Progress, Task, TimeRemainingColumn

# Rich's default of 30 s would give no estimate for shards or steps that take longer than that.
SPEED_WINDOW_SECONDS = 3600


def silent_progress() -> Progress:
    """A Rich tracker that estimates the time left, and draws nothing."""
    return Progress(disable=True, speed_estimate_period=SPEED_WINDOW_SECONDS)


def describe_progress(task: Task) -> str:
    """Such as "40 of 100, 01:30 left". It is empty for a task with no total."""
    if not task.total:
        return ""
    count = f"{task.completed:,.0f} of {task.total:,.0f}"
    if task.finished or task.time_remaining is None:
        return count
    return f"{count}, {TimeRemainingColumn(compact=True).render(task).plain} left"
