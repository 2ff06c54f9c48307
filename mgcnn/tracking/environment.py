"""The files from which MLflow builds a Python environment for a model."""

import base64
import hashlib
import io
import platform
import re
import zipfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import yaml

import mgcnn

CONDA_ENV, PYTHON_ENV, _REQUIREMENTS = "conda.yaml", "python_env.yaml", "requirements.txt"
_NOT_FOR_SCORING = {"cli", "datamodules", "experiments", "sweeps", "training"}


def write_environment(folder: Path) -> None:
    """mgcnn goes along as a wheel. Given only its name, pip would ask PyPI, where it isn't ours."""
    name, content = _wheel()
    (folder / name).write_bytes(content)
    requirements = [f"./{name}", *_pinned_libraries()]
    python = platform.python_version()
    files = {
        PYTHON_ENV: {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": [f"-r {_REQUIREMENTS}"],
        },
        CONDA_ENV: {
            "name": "mgcnn",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
    }
    for file, environment in files.items():
        (folder / file).write_text(yaml.safe_dump(environment), encoding="utf-8")
    (folder / _REQUIREMENTS).write_text("\n".join(requirements) + "\n", encoding="utf-8")


def _pinned_libraries() -> list[str]:
    pins = []
    for line in metadata.requires("mgcnn") or []:
        name = re.split(r"[^\w.-]", line)[0]
        if "extra ==" not in line:
            with suppress(metadata.PackageNotFoundError):
                pins.append(f"{name}=={metadata.version(name).partition('+')[0]}")  # PyPI has no +cpu
    return pins


@cache
def _wheel() -> tuple[str, bytes]:
    """The name and bytes of a wheel of the code that scores. No build tool takes an installed package."""
    root, info = Path(mgcnn.__file__).parent, f"mgcnn-{mgcnn.__version__}.dist-info"
    paths = [path.relative_to(root) for path in sorted(root.rglob("*.py"))]
    files = {
        f"mgcnn/{path.as_posix()}": (root / path).read_bytes()
        for path in paths
        if path.parts[0] not in _NOT_FOR_SCORING
    }
    # MLflow reuses an environment whose requirements read the same, so the name must change with the code.
    build = f"0{hashlib.sha256(b''.join(files.values())).hexdigest()[:8]}"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: mgcnn\nVersion: {mgcnn.__version__}\n".encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: mgcnn\nRoot-Is-Purelib: true\nTag: py3-none-any\nBuild: {build}\n"
    ).encode()
    record = [f"{name},sha256={_checksum(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"mgcnn-{mgcnn.__version__}-{build}-py3-none-any.whl", buffer.getvalue()


def _checksum(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
