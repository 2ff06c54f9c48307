"""What a model needs on a machine without mgcnn: a list of libraries, and the code that scores."""

import platform
import re
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import yaml

CONDA_ENV, PYTHON_ENV, CODE = "conda.yaml", "python_env.yaml", "code.zip"
_MATCHERS = "mgcnn.tracking.pyfunc"
# Each kind of model has a loader of its own name, so that one process can open both.
LOADERS = {_MATCHERS: "mgcnn_loader", "mgcnn.records.pyfunc": "mgcnn_linker_loader"}
_NOT_FOR_SCORING = {"cli", "datamodules", "experiments", "supervision", "sweeps", "training"}


def write_environment(folder: Path, module: str) -> None:
    """No file names mgcnn as a requirement: pip would ask PyPI, where that name isn't ours."""
    python, requirements = platform.python_version(), _pinned_libraries()
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]}
    (folder / PYTHON_ENV).write_text(yaml.safe_dump(virtualenv), encoding="utf-8")
    (folder / CONDA_ENV).write_text(yaml.safe_dump({"name": "mgcnn", **conda}), encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")

    package = Path(__file__).parents[1]
    with zipfile.ZipFile(folder / CODE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as code:
        loader = Path(__file__).with_name("loader.py").read_text(encoding="utf-8")
        code.writestr(f"{LOADERS[module]}.py", loader.replace(_MATCHERS, module))
        for name in sorted(path.relative_to(package) for path in package.rglob("*.py")):
            if name.parts[0] not in _NOT_FOR_SCORING:
                code.write(package / name, "bundled/mgcnn" / name)


def _pinned_libraries() -> list[str]:
    pins = []
    for line in metadata.requires("mgcnn") or []:
        name = re.split(r"[^\w.-]", line)[0]
        if "extra ==" not in line:
            with suppress(metadata.PackageNotFoundError):
                pins.append(f"{name}=={metadata.version(name).partition('+')[0]}")  # PyPI has no +cpu
    return pins
