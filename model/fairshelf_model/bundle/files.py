"""Reads and writes bundles: npy arrays, a JSON tree that names them, and a manifest of checksums. No pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from fairshelf_model.bundle.checks import misfit
from fairshelf_model.bundle.upgrades import UPGRADES
from fairshelf_model.model import Model

FORMAT = 4
MANIFEST = "manifest.json"
INDEX = "books.faiss"
_TREE = "model.json"
_CODEC = TypeAdapter(tuple[Model], config=ConfigDict(arbitrary_types_allowed=True))


class BundleError(Exception):
    """The bundle can't be trusted. The message says why."""


def write_model(model: Model, folder: Path) -> None:
    def store(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            np.save(folder / f"{name}.npy", node, allow_pickle=False)
            return {"array": f"{name}.npy"}
        if isinstance(node, dict):
            return {key: store(child, f"{name}.{key}") for key, child in node.items()}
        if isinstance(node, list | tuple):
            return [store(child, f"{name}.{place}") for place, child in enumerate(node)]
        return node

    (tree,) = _CODEC.dump_python((model,))
    (folder / _TREE).write_text(json.dumps({"format": FORMAT} | store(tree, "model"), indent=1), "utf-8")


def read_model(folder: Path) -> Model:
    """Loads a model. Its arrays are mapped copy-on-write, so processes share a page until one changes it."""

    def load(node: dict[str, Any]) -> Any:
        if node.keys() != {"array"}:
            return node
        values = np.asarray(np.load(folder / node["array"], mmap_mode="c", allow_pickle=False))
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise BundleError(f"{node['array']} holds values that are not finite")
        return values

    try:
        tree = json.loads((folder / _TREE).read_bytes(), object_hook=load)
        # Format 1 gave its number only in the manifest.
        for older in range(tree.pop("format", 1), FORMAT):
            UPGRADES[older](tree)
        (model,) = _CODEC.validate_python((tree,))
        fault = misfit(model)
    except (ValueError, LookupError, TypeError, EOFError):
        fault = f"{_TREE} does not describe a model that this Fairshelf knows"
    if fault:
        raise BundleError(fault)
    return model


def seal(folder: Path) -> str:
    """Writes every file's checksum to the manifest, and returns the manifest's checksum."""
    files = {path.name: _checksum(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "files": files}, indent=1), "utf-8")
    return _checksum(folder / MANIFEST)


def verify(folder: Path, checksum: str) -> None:
    """Raises `BundleError` unless the manifest matches `checksum`, its format is known and every file matches it."""

    def check(name: str, expected: str) -> None:
        if not (folder / name).is_file():
            raise BundleError(f"{name} is missing")
        if _checksum(folder / name) != expected:
            raise BundleError(f"{name} does not match its checksum")

    check(MANIFEST, checksum)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise BundleError(f"its format, {manifest['format']}, needs a newer Fairshelf")
    for name, expected in manifest["files"].items():
        check(name, expected)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
