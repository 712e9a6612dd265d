"""The `tpet` command."""

import errno
import logging
import os
import sys

import typer

from tpet.cli import (
    compare,
    datasets,
    evaluate,
    evolve,
    export,
    inspect,
    report,
    reproduce,
    resume,
    rl,
)
from tpet.cli.terminal import NoticeHandler, complain
from tpet.errors import TpetError

INTERRUPTED = 130
MISTAKES = (
    errno.EACCES,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.ENAMETOOLONG,
    errno.EROFS,
)

app = typer.Typer(
    help="Evolve short, readable traffic-signal policies.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    evolve.evolve,
    resume.resume,
    evaluate.evaluate,
    compare.compare,
    inspect.inspect,
    report.report,
    export.export,
):
    app.command()(command)
app.add_typer(datasets.app, name="datasets")
app.add_typer(reproduce.app, name="reproduce")
app.add_typer(rl.app, name="rl")


def main() -> None:
    # TPET's matrices are tiny, and the maths library's idle threads would spin on workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger = logging.getLogger("tpet")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    try:
        app()
    except TpetError as error:
        complain(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(2 if error.errno in MISTAKES else 1)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            complain("Interrupted.")
            os._exit(INTERRUPTED)  # without waiting for the requests in flight
        raise
