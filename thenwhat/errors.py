"""The errors that thenwhat raises on purpose. Each message is one sentence for the user."""


class ThenwhatError(Exception):
    """The root of every deliberate error."""


class InputError(ThenwhatError, ValueError):
    """The user's files, options or arguments are at fault, so trying again cannot help."""


def describe(error: BaseException) -> str:
    """Any error as one line."""
    if not isinstance(error, Exception):
        return "The run was interrupted."
    if isinstance(error, ThenwhatError):
        return " ".join(str(error).split())
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line}"
