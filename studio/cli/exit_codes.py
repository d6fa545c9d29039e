"""What the command's exit code says."""

COMPLETED, FAILED, BAD_INPUT, PAUSED, STOPPED = range(5)
INTERRUPTED = 130  # by Ctrl-C, before a run began

_BY_STATUS = {
    "completed": COMPLETED,
    "failed": FAILED,
    "crashed": FAILED,
    "invalid": BAD_INPUT,
    "changed": BAD_INPUT,
    "paused": PAUSED,
}
_WORST_FIRST = (FAILED, BAD_INPUT, STOPPED, PAUSED, COMPLETED)


def of(*statuses: str) -> int:
    """The exit code for a thread's status, or for the worst of a batch's rows."""
    codes = (_BY_STATUS.get(status, STOPPED) for status in statuses)
    return min(codes, key=_WORST_FIRST.index, default=COMPLETED)
