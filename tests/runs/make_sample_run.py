"""Write the stored sample of the archive's current format.

Run `python tests/runs/make_sample_run.py`. Once a format is released its sample stays as it is,
and a new format adds its own. The replies are scripted, and come from no model.
"""

import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parents[1])]

from support.runs import ScriptedProposer, fenced, policy_for, write_scenario  # noqa: E402

import tpet  # noqa: E402
from tpet.archive.folder import LOCK  # noqa: E402
from tpet.archive.store import FORMAT  # noqa: E402

SETTINGS = {"generations": 2, "population": 3, "description_interval": 1, "episodes": 120}


def reply(request):
    if "/0001/0000" in request.seed:
        return fenced("def score(phase, junction):\n    return 1 / phase.queue")
    return fenced(policy_for(request.seed))


with tempfile.TemporaryDirectory() as temporary:
    scenario, folder = write_scenario(Path(temporary)), Path(temporary, "run")
    tpet.evolve(
        scenario, out=folder, proposer=ScriptedProposer(reply), workers=1, report=False, **SETTINGS
    )
    (folder / LOCK).unlink(missing_ok=True)
    print(shutil.make_archive(HERE / "samples" / f"format-{FORMAT}", "zip", folder))
