"""A training's state as one safetensors file, which holds arrays and text but never code."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from tpet.archive.outputs import replace_file
from tpet.errors import InputError
from tpet.rl.junction import AgentShape

CHECKPOINT = "checkpoint.safetensors"
_REMEDY = "Move it away and resume the run, which then trains again from its first episode."
_HEADER = TypeAdapter(tuple[str, int, AgentShape])


@dataclass(frozen=True)
class Checkpoint:
    episodes: int
    shape: AgentShape
    groups: Mapping[str, Mapping[str, NDArray[Any]]]

    @property
    def size(self) -> int:
        """How many parameters the trained agent acts on."""
        return sum(array.size for array in self.groups["agent"].values())


def write_checkpoint(folder: Path, identity: str, checkpoint: Checkpoint) -> None:
    arrays = {
        f"{group}/{name}": array
        for group, members in checkpoint.groups.items()
        for name, array in members.items()
    }
    header = _HEADER.dump_json((identity, checkpoint.episodes, checkpoint.shape)).decode()
    replace_file(folder / CHECKPOINT, safetensors.numpy.save(arrays, {"tpet": header}))


def read_checkpoint(folder: Path, identity: str) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    groups: dict[str, dict[str, NDArray[Any]]] = defaultdict(dict)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            owner, episodes, shape = _HEADER.validate_json((file.metadata() or {}).get("tpet", ""))
            for key in file.offset_keys():
                group, _, name = key.partition("/")
                groups[group][name] = file.get_tensor(key)
    except (safetensors.SafetensorError, ValidationError, OSError):
        raise InputError(f"{path} is damaged, or is not a TPET checkpoint. {_REMEDY}") from None
    if owner != identity:
        raise InputError(f"{path} belongs to another run. {_REMEDY}")
    return Checkpoint(episodes, shape, groups)
