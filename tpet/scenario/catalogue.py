"""The public scenarios, found in $TPET_DATA_DIR or downloaded once."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from tpet.errors import InputError
from tpet.files import read_toml
from tpet.resources import DATASETS


@cache
def catalogue() -> dict[str, Any]:
    return read_toml(DATASETS / "catalogue.toml")


def in_data_dir(name: str) -> Path | None:
    root = os.path.expanduser(os.environ.get("TPET_DATA_DIR", ""))
    return Path(root, name) if root and Path(root, name).is_dir() else None


def download(name: str) -> Path:
    """Return the folder of a catalogue scenario, fetching any file that is missing or damaged."""
    import pooch

    entry, folder = catalogue()[name], Path(pooch.os_cache("tpet"), name)
    for file, source in entry["files"].items():
        url = f"{entry['address']}/{source['path']}"
        try:
            pooch.retrieve(url, f"sha256:{source['sha256']}", fname=file, path=folder)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Could not download {url} ({_cause(error)}). If you have the files, put them in "
                f"$TPET_DATA_DIR/{name}/ as {' and '.join(entry['files'])}."
            ) from None
    return folder


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    return "its checksum is wrong"
