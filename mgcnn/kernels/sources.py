"""Which source a piece of compiled code came from."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest(folder: Path) -> str:
    """Of all that a kernel in `folder` may call: the files there, and the shared ones."""
    shared = Path(__file__).parent
    files = sorted({*shared.glob("*.py"), *(() if folder == shared else folder.rglob("*.py"))})
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
