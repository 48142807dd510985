"""Notice a module whose file is no longer the code that is running, as happens in a notebook."""

import os
import struct
import sys
from pathlib import Path

_imported: dict[str, tuple[object, str | None]] = {}
"""Each module's spec, which a reload replaces, and the digest of the text that it was made from."""


def edited_since_import(name: str, path: Path, digest: str) -> bool:
    """Whether the module `name` was loaded from another text than the one with this `digest`."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None:
        return False
    if name not in _imported or _imported[name][0] is not spec:
        _imported[name] = spec, None if _outdates_bytecode(path, spec.cached) else digest
    return _imported[name][1] != digest


def _outdates_bytecode(path: Path, cached: str | None) -> bool:
    """An import records its source's time and size in the bytecode (PEP 552), if it can write."""
    if sys.dont_write_bytecode or not cached or not os.access(Path(cached).parent, os.W_OK):
        return False
    try:
        _, by_hash, time, size = struct.unpack_from("<4I", Path(cached).read_bytes())
    except (OSError, struct.error):
        return False
    now = path.stat()
    return not by_hash and (time, size) != (int(now.st_mtime) % 2**32, now.st_size)
