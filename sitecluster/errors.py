"""Errors that are shown to the user as one line, without a traceback."""


class InputError(ValueError):
    """Bad input, usage or settings. The message names the cause."""


class StateError(RuntimeError):
    """The crawl's stored state cannot be read or written."""


class LimitError(InputError):
    """A URL or page is past one of the documented limits."""


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f'{purpose} needs the {extra} extra: in a clone of sitecluster, run pip install ".[{extra}]"'
    )
