"""Changing a repository as an operator does."""

import shutil

import onnx
import yaml


def edit(path, **keys):
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_bytes()) | keys))


def copy_version(root, name, version):
    return shutil.copytree(root / name / "1", root / name / str(version))


def truncate(path):
    path.write_bytes(path.read_bytes()[: min(path.stat().st_size // 2, 1_000_000)])


def reverse_digits(version):
    """Make a recogniser read 1 as 8, 2 as 7 and so on."""
    model = onnx.load(version / "model.onnx")
    (entry,) = (entry for entry in model.metadata_props if entry.key == "character")
    entry.value = entry.value.translate(str.maketrans("0123456789", "9876543210"))
    onnx.save(model, version / "model.onnx")
    edit(version / "model.yaml", weights={"file": "model.onnx"})
    return version
