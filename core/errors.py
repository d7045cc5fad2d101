"""The failures that a user can cause, each with its exit status."""


class GalacticsError(Exception):
    """Base of every error that galactics reports without a traceback."""

    status = 2


class BadInput(GalacticsError):
    """The request is malformed, past a stated limit, or cannot be carried out on this machine."""

    def __init__(self, cause: str = "", key: str | None = None) -> None:
        """`key` names the argument at fault, where the cause does not."""
        super().__init__(f"{key}: {cause}" if key else cause)
        self.cause, self.key = cause, key


class Unreachable(GalacticsError):
    """The request is well formed, but no result meets it."""

    status = 1


class Undecided(GalacticsError):
    """The work ran into a limit before it had an answer."""

    status = 3
