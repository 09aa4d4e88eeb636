"""The bundled sample recordings. A checkout has them in a folder, and a wheel in one archive."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
_ARCHIVE = _PACKAGE / "sample_traces.zip"
_FOLDER = _PACKAGE.parent / "sample_traces"


@cache
def samples() -> list[Path]:
    """The samples, the demo first. An installed package unpacks them for as long as this process lasts."""
    folder = _FOLDER
    if _ARCHIVE.exists():
        folder = Path(tempfile.mkdtemp(prefix="agentscope-samples-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        shutil.unpack_archive(_ARCHIVE, folder)
    return sorted(folder.glob("*.duckdb"), key=lambda path: (not path.stem.startswith("demo"), path.stem))


def is_in_checkout(path: Path) -> bool:
    """Whether `path` is one of the checkout's samples."""
    return path.resolve().parent == _FOLDER.resolve()
