"""The corpus archives, unpacked on first use."""

import shutil
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
BUILD = ROOT / "build"


def unpacked(archives: Path, name: str) -> Path:
    """The folder that `archives/NAME.tar.xz` unpacks to."""
    folder = BUILD / "data" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(archives / f"{name}.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        try:
            (scratch / name).rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process was first.
                raise
        shutil.rmtree(scratch)
    return folder
