"""`ocrserve pull`"""

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import complain, printable, tell
from ocrserve.errors import OcrServeError


def pull(
    repository: options.Repository = None, offline: options.Offline = False, coreml: options.CoreMl = True
) -> None:
    """Download and check the weights, so that the repository works offline."""
    from ocrserve.repository.authoring.pulling import pull
    from ocrserve.startup import hub_unless, repository_root

    root = repository_root(repository)
    problems: dict[str, int] = {}
    for outcome in pull(root, hub_unless(offline), coreml=coreml):
        if not isinstance(outcome, OcrServeError):
            print(printable(outcome))
        elif str(outcome) not in problems:
            problems[str(outcome)] = outcome.exit_status
            complain(outcome)
    if problems:
        raise typer.Exit(max(problems.values()))
    tell(f"{root} is complete, and can be copied to an offline host.")
