"""Which faults are worth another try."""

from storage.filesystems import is_permission_error
from thenwhat.errors import ThenwhatError, TransientError, describe


def is_retryable(error: BaseException) -> bool:
    """What we did not foresee may; what we refused on purpose, or were refused, will not."""
    deliberate = isinstance(error, ThenwhatError) and not isinstance(error, TransientError)
    return not (deliberate or is_permission_error(error))


def retry_notice(label: str, error: BaseException, delay: float) -> str:
    return f"{label}: {describe(error).rstrip('.')}. Trying again in {delay:g} s."
