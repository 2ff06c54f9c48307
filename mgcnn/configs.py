"""Finds the configs and sweeps that ship with the package."""

import difflib
from importlib import resources
from pathlib import Path

from mgcnn.errors import InputError


def bundled_configs() -> dict[str, Path]:
    return _yaml_files(_experiments())


def bundled_sweeps() -> dict[str, Path]:
    return _yaml_files(_experiments() / "sweeps")


def resolve_config(name_or_path: str | Path) -> Path:
    return resolve(name_or_path, bundled_configs(), "config")


def resolve(name_or_path: str | Path, bundled: dict[str, Path], kind: str) -> Path:
    """The user's file if there is one, else the bundled file of that name."""
    path = Path(name_or_path).expanduser()
    if path.exists() and not path.is_dir():  # a corpus folder is often named like its config
        return path
    name = str(name_or_path).removesuffix(".yaml")
    if name in bundled:
        return bundled[name]
    near = difflib.get_close_matches(name, bundled)
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    raise InputError(
        f"{name_or_path} is neither a file nor a bundled {kind}.{hint} `mgcnn configs` lists them."
    )


def _experiments() -> Path:
    return Path(str(resources.files("mgcnn.experiments")))


def _yaml_files(folder: Path) -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))
