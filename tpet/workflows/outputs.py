"""Write a result where the user asked for it."""

from pathlib import Path

from tpet.archive.folder import ARCHIVE
from tpet.errors import InputError


def check_output(path: Path) -> None:
    """Refuse a place that cannot take a result, before the work of making one."""
    if path.name == ARCHIVE:
        raise InputError(f"{path} is the name of a run's archive. Choose another output.")
    if path.is_dir() or any(folder.is_file() for folder in path.parents):
        raise InputError(f"{path} is a folder, or lies under a file. Name a file to write.")


def write_output(path: str | Path, text: str) -> Path:
    path = Path(path)
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace", newline="")
    return path
