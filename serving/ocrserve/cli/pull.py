"""`ocrserve pull`"""

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import complain, printable, tell
from ocrserve.errors import Lines, OcrServeError


def pull(
    repository: options.Repository = None, offline: options.Offline = False, coreml: options.CoreMl = True
) -> None:
    """Download and check the weights, so that the repository works offline."""
    from ocrserve.repository.authoring.pulling import pull
    from ocrserve.repository.hub.remedy import said_once
    from ocrserve.startup import hub_unless, repository_root

    root = repository_root(repository)
    problems = []
    for outcome in pull(root, hub_unless(offline), coreml=coreml):
        if isinstance(outcome, OcrServeError):
            problems.append(outcome)
        else:
            print(printable(outcome))
    if problems:
        complain(Lines.of(said_once(problems)))
        raise typer.Exit(max(problem.exit_status for problem in problems))
    tell(f"{root} is complete, and can be copied to an offline host.")
