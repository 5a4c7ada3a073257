"""Changing a repository as an operator does."""

import shutil

import yaml


def edit(path, **keys):
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_bytes()) | keys))


def copy_version(root, name, version):
    return shutil.copytree(root / name / "1", root / name / str(version))


def truncate(path):
    path.write_bytes(path.read_bytes()[:1_000_000])
