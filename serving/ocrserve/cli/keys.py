"""`ocrserve keys`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli.options import option
from ocrserve.cli.terminal import tell
from ocrserve.errors import ConfigError

if TYPE_CHECKING:
    from ocrserve.frontends.keys import Key

app = typer.Typer(no_args_is_help=True, help="Add, rotate and revoke named keys. Running servers follow at once.")

Name = Annotated[str, typer.Argument(help="What logs call the key's holder.")]
File = Annotated[Path, option("keys", "The file of keys.", metavar="FILE")]


@app.command()
def add(
    name: Name, role: Annotated[str, typer.Option("--role", help="read, metrics or admin.", metavar="ROLE")], file: File
) -> None:
    """Print a new key, once. Only its hash is stored."""
    from ocrserve.frontends.keys import editing, new_key

    secret, key = new_key(name, role)
    with editing(file.expanduser()) as keys:
        if any(other.name == name for other in keys):
            raise ConfigError(f"{name} has a key already. Choose another name, or run: ocrserve keys rotate {name}")
        keys.append(key)
    print(secret)


@app.command()
def rotate(name: Name, file: File) -> None:
    """Print a further key with the same name and role."""
    from ocrserve.frontends.keys import editing, new_key

    with editing(file.expanduser()) as keys:
        secret, key = new_key(name, _named(keys, name)[-1].role)
        keys.append(key)
    print(secret)
    tell(f"The earlier key works until you run: ocrserve keys remove {name} --old")


@app.command()
def remove(
    name: Name, file: File, old: Annotated[bool, typer.Option("--old", help="Keep the newest.")] = False
) -> None:
    """Revoke the keys of a name."""
    from ocrserve.frontends.keys import editing

    with editing(file.expanduser()) as keys:
        revoked = _named(keys, name)[: -1 if old else None]
        keys[:] = [key for key in keys if key not in revoked]
    tell(f"Keys of {name} revoked: {len(revoked)}")


@app.command("list")
def list_(file: File) -> None:
    """Show each key's date, role and name."""
    from ocrserve.frontends.keys import read_keys

    for key in read_keys(file.expanduser()):
        print(f"{key.created or '-'!s:10}  {key.role:7}  {key.name}")


def _named(keys: list["Key"], name: str) -> list["Key"]:
    if not (found := [key for key in keys if key.name == name]):
        names = ", ".join(dict.fromkeys(key.name for key in keys)) or "none"
        raise ConfigError(f"There is no key of {name!r:.80}. The file has: {names}.")
    return found
