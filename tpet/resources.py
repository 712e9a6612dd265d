"""The data folders that ship with TPET."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the folders under tpet/data; a checkout holds them at its root.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

CHAMPIONS = _ROOT / "champions"
DATASETS = _ROOT / "datasets"
DEFECT_LIBRARY = _ROOT / "defect_library"
PROMPTS = _ROOT / "prompts"
SEEDS = _ROOT / "seeds"
