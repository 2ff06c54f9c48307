"""Which source a piece of compiled code came from."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
