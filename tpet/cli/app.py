"""The `tpet` command."""

import atexit
import errno
import gc
import logging
import os
import sys

import click

import tpet
from tpet.cli.compare import compare
from tpet.cli.datasets import datasets
from tpet.cli.evaluate import evaluate
from tpet.cli.evolve import evolve, resume
from tpet.cli.export import export
from tpet.cli.reproduce import reproduce
from tpet.cli.rl import rl
from tpet.cli.runs import inspect, report
from tpet.cli.terminal import NoticeHandler, complain
from tpet.errors import TpetError

INTERRUPTED = 130
MISTAKES = errno.EACCES, errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EROFS


@click.group(
    commands=[evolve, resume, evaluate, compare, inspect, report, export, datasets, reproduce, rl]
)
@click.version_option(tpet.__version__, message="tpet %(version)s")
def app() -> None:
    """Evolve short, readable traffic-signal policies."""


def main() -> None:
    # TPET's matrices are tiny, and the maths library's idle threads would spin on workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Libraries load many objects that last to the end, so searching them for garbage is wasted.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("tpet")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    try:
        sys.exit(app(prog_name="tpet", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except TpetError as error:
        complain(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(2 if error.errno in MISTAKES else 1)
    except click.Abort:
        complain("Interrupted.")
        os._exit(INTERRUPTED)  # without waiting for the requests in flight
