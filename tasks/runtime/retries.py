"""Which errors are worth a retry."""

from storage.filesystems import is_permission_error
from thenwhat.errors import ThenwhatError, TransientError, describe


def is_retryable(error: BaseException) -> bool:
    """Whether a retry may help: with an unforeseen error, but not bad input or denied access."""
    deliberate = isinstance(error, ThenwhatError) and not isinstance(error, TransientError)
    return not (deliberate or is_permission_error(error))


def retry_notice(label: str, error: BaseException, delay: float) -> str:
    return f"{label}: {describe(error).rstrip('.')}. Trying again in {delay:g} s."
