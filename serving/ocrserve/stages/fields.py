"""Finding a form's entities and pairs."""

from ocrserve.stages.base import Context, PageWork, Stage


class FindFields(Stage):
    name, portable = "ser", False

    def run(self, work: PageWork, context: Context) -> None:
        work.page = context.networks["ser"].fields(work.page)
