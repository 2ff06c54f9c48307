"""Finds and reads configs and sweep files."""

import difflib
import itertools
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from mgcnn.errors import InputError


def bundled_configs() -> dict[str, Path]:
    return _bundled("")


def bundled_sweeps() -> dict[str, Path]:
    return _bundled("sweeps")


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


def parse_options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The key and value of each `--key=value` and `--key value`."""
    for argument, following in itertools.pairwise([*arguments, ""]):
        flag, equals, value = argument.partition("=")
        if flag.startswith("--") or flag == "-c":
            yield "config" if flag == "-c" else flag[2:], value if equals else following


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _UniqueKeyLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not a readable YAML file: {error}") from error


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML would keep the last of a repeated key, silently."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(f"the key `{name}` is on lines {lines[name]} and {line}. Merge the two.")
            lines[name] = line
        return node


def _bundled(folder: str) -> dict[str, Path]:
    paths = Path(str(resources.files("mgcnn.experiments")), folder).glob("*.yaml")
    return dict(sorted((path.stem, path) for path in paths))
