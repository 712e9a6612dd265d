"""Open a run's model, at its start or on resuming it."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from tpet.errors import InputError
from tpet.llm.model import MAX_TIMEOUT, Model, ModelSettings
from tpet.llm.providers import open_model


class Access(BaseModel):
    """How the model is reached, which may change on a resume."""

    base_url: str | None = None
    api_key_env: str | None = None
    timeout: Annotated[float, Field(gt=0, le=MAX_TIMEOUT)] | None = None


def _address_options(chosen: Access | ModelSettings) -> list[str]:
    given = {"--base-url": chosen.base_url, "--api-key-env": chosen.api_key_env}
    return [word for flag, value in given.items() if value for word in (flag, value)]


def model_to_resume(
    stored: ModelSettings | None, chosen: Access
) -> tuple[ModelSettings | None, bool]:
    """Return the model, and whether its address comes from the run's folder.

    An address and a key are paired only if the user gives both now.
    """
    address = _address_options(chosen)
    if stored is None:
        if address:
            raise InputError("This run asks no model, so it takes no --base-url or --api-key-env.")
        return None, True
    if address and stored.base_url and not chosen.base_url:
        raise InputError("Give --base-url as well: a key is never sent to a stored address.")
    changes = chosen.model_dump(include={"base_url", "api_key_env"}) if address else {}
    changes["timeout"] = chosen.timeout or stored.timeout
    return stored.model_copy(update=changes), not address


@contextmanager
def opened_model(settings: ModelSettings | None, from_run: bool = False) -> Iterator[Model | None]:
    if settings is None:
        yield None
    else:
        with closing(open_model(settings, from_run=from_run)) as model:
            yield model


def say_how_to_resume(folder: Path, chosen: Access | ModelSettings) -> None:
    command = shlex.join(["tpet", "resume", str(folder), *_address_options(chosen)])
    logging.getLogger(__name__).info("Stopping. To carry on: %s", command)
