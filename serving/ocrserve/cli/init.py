"""`ocrserve init`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ocrserve.cli.terminal import tell


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[
        Literal["tiny", "small", "medium"], typer.Option(help="The size of the networks that no FILE replaces.")
    ] = "small",
    det: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own detector, as ONNX.")] = None,
    rec: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own recogniser, as ONNX.")] = None,
) -> None:
    """Write the default model repository to a folder.

    Nothing is downloaded. An inference.yml beside a FILE is used.
    """
    from ocrserve.engines.starting import start_engine
    from ocrserve.repository.authoring.creating import Draft, check_vacant, draft_from_file, write_repository
    from ocrserve.repository.authoring.presets import preset_manifest

    check_vacant(directory)
    own = {task: file.expanduser() for task, file in (("det", det), ("rec", rec)) if file}
    engine = start_engine("cpu")
    # The template is the small pair, with comments.
    drafts = {task: Draft(preset_manifest(preset, task)) for task in ("det", "rec") if preset != "small"}
    write_repository(directory, drafts | {task: draft_from_file(engine, task, file) for task, file in own.items()})
    tell(f"Wrote {directory}. Serve it with: ocrserve serve --repository {directory}")
