"""The one error that users see."""


class RuntallyError(Exception):
    """Input or output that cannot be used. The message names the place and the cause."""
