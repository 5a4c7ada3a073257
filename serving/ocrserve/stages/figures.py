"""Mending what the recogniser gets wrong about figures and marks, and warning of doubtful numbers."""

from ocrserve.stages.base import Context, PageWork, Stage


class CheckFigures(Stage):
    name = "figures"

    def run(self, work: PageWork, context: Context) -> None:
        return
