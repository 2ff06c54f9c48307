"""`mgcnn configs`: list the bundled configs and sweeps, or print one."""

import argparse
from pathlib import Path

from mgcnn.configs import bundled_configs, bundled_sweeps, resolve


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn configs", description="List the bundled configs and sweeps, or print one to edit."
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="a config, or sweeps/NAME for a sweep")
    name = parser.parse_args(argv).name

    configs, sweeps = bundled_configs(), bundled_sweeps()
    if name:
        bundled = sweeps | configs | {f"sweeps/{sweep}": path for sweep, path in sweeps.items()}
        # Bundled first: `mgcnn configs msrp.yaml > msrp.yaml` has already created that file.
        path = bundled.get(name.removesuffix(".yaml")) or resolve(name, bundled, "config")
        print(path.read_text(encoding="utf-8"), end="")
        return
    width = max(map(len, configs | sweeps), default=0)
    print(_listing("Configs, for `mgcnn fit --config NAME`:", configs, width))
    if sweeps:
        print(_listing("\nSweeps, for `mgcnn sweep NAME`:", sweeps, width))


def _listing(title: str, files: dict[str, Path], width: int) -> str:
    return "\n".join([title, *(f"  {name:<{width}}  {_description(path)}" for name, path in files.items())])


def _description(path: Path) -> str:
    """The first comment that is not the command that runs the file."""
    lines = path.read_text(encoding="utf-8").splitlines()
    comments = [line.lstrip("# ").rstrip() for line in lines if line.startswith("#")]
    return next((comment for comment in comments if comment and not comment.startswith("mgcnn ")), "")
