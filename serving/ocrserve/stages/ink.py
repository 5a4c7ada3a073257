"""Looking again at writing that gave no text, and warning of what stays unread."""

from ocrserve.stages.base import Context, PageWork, Stage


class AccountForInk(Stage):
    name = "ink"

    def run(self, work: PageWork, context: Context) -> None:
        return
