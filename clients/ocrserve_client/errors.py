"""The errors of a call."""

UNAVAILABLE = 503
TIMED_OUT = 408


class OcrError(Exception):
    """`status` is an HTTP status on either transport: 503 also if there is no connection, 408 for a time-out."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


class UnreachableError(OcrError):
    """There was no connection, or it broke."""

    def __init__(self, message: str, status: int = UNAVAILABLE) -> None:
        super().__init__(message, status)
