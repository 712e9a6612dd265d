"""Which model to ask, how, and how much."""

from typing import Annotated

from annotated_types import Ge, Gt, Interval

from tpet.errors import InputError
from tpet.settings import Expected, Natural, Positive, changed, setting, settings_group

ACCESS = ("base_url", "api_key_env", "timeout")  # which may change when a run is resumed
MOST_AT_A_TIME = 256
One = Annotated[str, Expected("one text: only `evolve` takes several models")]


@settings_group("Model")
class ModelSettings:
    """These are archived, so they name a key but never hold one."""

    model: One | None = setting(
        None, "zhipu:NAME or openai:NAME.", unset="no model is asked", per_model=True
    )
    base_url: One | None = setting(
        None, "A compatible server to ask instead.", metavar="URL", per_model=True
    )
    api_key_env: One | None = setting(
        None, "The variable that holds that server's key.", metavar="VAR", per_model=True
    )
    temperature: Annotated[float, Ge(0)] | None = setting(None, "Sent to the model only if set.")
    max_tokens: Annotated[int, Gt(0)] | None = setting(
        None, "The longest reply. Sent to the model only if set."
    )
    timeout: Annotated[float, Interval(gt=0, le=86_400)] = setting(
        600.0, "Seconds to wait for the whole of one reply."
    )

    def if_named(self) -> "ModelSettings | None":
        """Return these if they name a model. Otherwise refuse any that would be ignored."""
        if self.model is not None:
            return self
        refuse_without_model(self)
        return None


def refuse_without_model(settings: object) -> None:
    for name in changed(settings):
        raise InputError(f"--{name.replace('_', '-')} needs --model, such as openai:NAME.")


@settings_group("Resources")
class Limits:
    concurrency: Annotated[int, Interval(ge=1, le=MOST_AT_A_TIME)] = setting(
        8, "The most requests at a time."
    )
    request_limit: Natural | None = setting(None, "Stop, resumably, at this many requests in all.")
    token_limit: Natural | None = setting(None, "Stop, resumably, at this many tokens in all.")
    cost_limit: Annotated[float, Ge(0)] | None = setting(
        None, "Stop, resumably, at this cost in all. Every model needs a --price."
    )
    time_limit: Positive | None = setting(None, "Stop, resumably, after this many seconds.")
