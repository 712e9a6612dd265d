"""Say how far some long work has got, to the person who is waiting for it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 3.0  # seconds


@contextmanager
def telling_progress(describe: Callable[[], str]) -> Iterator[None]:
    """Every few seconds, log what `describe` returns, if that is news. Quick work says nothing."""
    done = threading.Event()

    def tell() -> None:
        said = ""
        while not done.wait(PATIENCE):
            if (words := describe()) and words != said:
                logging.getLogger(__name__).info("%s", said := words)

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield
    finally:
        done.set()
        teller.join()
