"""MLflow imports a copy of this file from a model's `code.zip`, as the module `mgcnn_loader`.

MLflow puts a model's code first on `sys.path`, where a copy of mgcnn would hide the installed one from the
whole process. So the copy lies one folder down, and is used only where none is installed.
"""

import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

if importlib.util.find_spec("mgcnn") is None:
    _unpacked = tempfile.TemporaryDirectory(prefix="mgcnn-")  # the kernels' cache reads their source files
    shutil.unpack_archive(Path(__file__).parent, _unpacked.name)
    sys.path.append(str(Path(_unpacked.name, "bundled")))

from mgcnn.tracking.pyfunc import _load_pyfunc  # noqa: F401
