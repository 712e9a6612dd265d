"""Tuned timings on disk, so that each is fitted once."""

import hashlib
import logging
import os
import secrets
from pathlib import Path

from numba.misc.appdirs import user_cache_dir
from pydantic import TypeAdapter

from tpet.scenario.retiming import Retiming

FOLDER_VARIABLE = "TPET_BASELINE_CACHE"
_SHAPE = TypeAdapter(Retiming)


def place_of(*identity: object) -> Path:
    folder = os.environ.get(FOLDER_VARIABLE) or Path(user_cache_dir("tpet", False), "baselines")
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()
    return Path(folder).expanduser() / f"{digest[:32]}.json"


def recall(place: Path) -> Retiming | None:
    try:
        return _SHAPE.validate_json(place.read_bytes())
    except (OSError, ValueError):  # it is missing or damaged, and will be written anew
        return None


def keep(place: Path, retiming: Retiming) -> None:
    draft = place.with_suffix(f".{secrets.token_hex(4)}")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_SHAPE.dump_json(retiming))
        draft.replace(place)
    except OSError as error:
        logging.getLogger(__name__).warning(
            "The tuning could not be kept in %s: %s. Set %s to another folder.",
            place.parent,
            error.strerror,
            FOLDER_VARIABLE,
        )
