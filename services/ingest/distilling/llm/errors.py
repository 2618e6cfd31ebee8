"""Why a model gave no findings."""


class ModelFailed(Exception):
    """No usable answer, so the task has to be tried again. The message has none of the model's words."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class AnswerLost(ModelFailed):
    """The model may have worked, and the provider may charge for that."""


class OverCap(Exception):
    """The team has used its tokens for today."""
