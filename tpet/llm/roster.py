"""An evolution's models, and which address, key and price belongs to each."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tpet.errors import InputError
from tpet.llm.prices import Price
from tpet.llm.settings import Limits, ModelSettings, refuse_without_model
from tpet.settings import group, setting, settings_group

SKIP = "-"  # stands for a model that needs no value
Texts = tuple[str, ...] | None


@settings_group("Model")
class Roster:
    """The nth address, key and price belong to the nth model."""

    model: Texts = setting(
        (), "zhipu:NAME or openai:NAME.", unset="no model is asked", metavar="MODEL"
    )
    base_url: Texts = setting(
        (),
        f"A compatible server to ask instead: one for all models, or one for each ({SKIP} skips).",
        metavar="URL",
        per_model=True,
    )
    api_key_env: Texts = setting(
        (), "The variable that holds that server's key.", metavar="VAR", per_model=True
    )
    price: Texts = setting(
        (), "Of a million prompt and completion tokens, for each model.", metavar="IN/OUT"
    )
    common: ModelSettings = group(ModelSettings(), only=("temperature", "max_tokens", "timeout"))

    @staticmethod
    def of(one: "ModelSettings | Roster") -> "Roster":
        if isinstance(one, Roster):
            return one
        model, base_url, api_key_env = (
            () if each is None else (each,) for each in (one.model, one.base_url, one.api_key_env)
        )
        return Roster(model=model, base_url=base_url, api_key_env=api_key_env, common=one)

    def models(self) -> list[ModelSettings]:
        """Return each model's own settings. With no model, refuse any that would be ignored."""
        names = self.model or ()
        if not names:
            refuse_without_model(self)
        for name in (each for each in names if names.count(each) > 1):
            raise InputError(f"--model names {name} twice. A run tells its models apart by name.")
        return self.paired([replace(self.common, model=name, base_url=None) for name in names])

    def paired(self, models: Sequence[ModelSettings]) -> list[ModelSettings]:
        """Give each model the address and the key that were given for it here, and no others."""
        names = [str(each.model) for each in models]
        homes = [each.base_url or name.partition(":")[0] for each, name in zip(models, names)]
        urls = _one_each("--base-url", self.base_url, names, may_share=len(set(homes)) == 1)
        places = {url or home for url, home in zip(urls, homes)}
        keys = _one_each("--api-key-env", self.api_key_env, names, may_share=len(places) == 1)
        return [
            replace(each, base_url=url, api_key_env=key, timeout=self.common.timeout)
            for each, url, key in zip(models, urls, keys)
        ]

    def prices(self, names: Sequence[str]) -> dict[str, Price]:
        if self.price and not names:
            raise InputError("This run asks no model, so it takes no --price.")
        texts = _one_each("--price", self.price, names, may_share=False)
        return {name: Price.parse(text) for name, text in zip(names, texts) if text is not None}

    def address_options(self) -> list[str]:
        given = {"--base-url": self.base_url, "--api-key-env": self.api_key_env}
        return [word for flag in given for each in given[flag] or () for word in (flag, each)]


def _one_each(
    flag: str, values: Texts, names: Sequence[str], *, may_share: bool
) -> list[str | None]:
    """No message repeats a value: it may hold a secret."""
    values = values or (SKIP,) * len(names)
    if len(values) == 1 and may_share:
        values *= len(names)
    if len(values) != len(names):
        raise InputError(
            f"It is not clear which model each {flag} is for. Give exactly one for each model, in "
            f"this order: {', '.join(names)}. Write {SKIP} for a model that needs none."
        )
    return [None if each == SKIP else each for each in values]


def check_priced(limits: Limits, names: Sequence[str], priced: Collection[str]) -> None:
    if limits.cost_limit is None:
        return
    if not names:
        raise InputError("--cost-limit applies only to a run with --model and --price.")
    if unpriced := [name for name in names if name not in priced]:
        raise InputError(
            f"--cost-limit needs a --price for every model, and has none for {', '.join(unpriced)}."
            " A free model's is 0/0."
        )
