"""Commands whose options follow from the declarations of their settings."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, get_args

import click

from tpet.errors import InputError
from tpet.settings import PolicyArgument, ScenarioArgument, Setting, declared

SCENARIO_HELP = "SCENARIO is a catalogue name, a folder, a CityFlow config file or a .sumocfg."
POLICY_HELP = "A policy's name, a policy or exported file, or a run's folder."
METAVARS = {Path: "PATH", ScenarioArgument: "SCENARIO", PolicyArgument: "POLICY"}

json_option = click.option("--json", is_flag=True, help="Print one JSON object and nothing else.")
run_argument = click.argument("run", type=click.Path(path_type=Path, readable=False))


class SettingOption(click.Option):
    def __init__(self, setting: Setting, others: Collection[str]) -> None:
        self.setting = setting
        container, item = setting.shape
        # A second spelling gives way to the setting that has that name.
        first, *rest = setting.spellings
        flags = [first, *(flag for flag in rest if flag.lstrip("-") not in others)]
        words = [setting.help]
        if choices := setting.choices or get_args(item):
            words.append(f"{'From' if container else 'One of'}: {', '.join(choices)}.")
        if container is tuple:
            words.append("Repeat it for more.")
        if setting.default_text:
            words.append(f"Default: {setting.default_text}.")
        usual = "NAME=NUMBER,..." if container is dict else METAVARS.get(item)
        super().__init__(
            [*flags, setting.name],
            type=item if item in (int, float, bool) and container is not dict else str,
            is_flag=item is bool or None,
            multiple=container is tuple or setting.per_model,
            metavar=setting.metavar or usual,
            help=" ".join(words),
        )

    def handle_parse_result(self, ctx: click.Context, opts: Any, args: list[str]) -> Any:
        """Pass on only what the user gave, since a settings file or a stored run may have more."""
        found = super().handle_parse_result(ctx, opts, args)
        name = self.setting.name
        if name not in opts:
            ctx.params.pop(name, None)
        elif self.setting.shape[0] is dict:
            ctx.params[name] = self._numbers(ctx.params[name])
        elif self.setting.per_model:
            values = list(ctx.params[name])  # no error repeats a list, which may hold a secret
            ctx.params[name] = values if len(values) > 1 else values[0]
        return found

    def _numbers(self, text: str) -> dict[str, float]:
        pairs = (each.partition("=") for each in text.split(","))
        usual = "1" if self.setting.default else ""  # weights may be left out, unlike thresholds
        try:
            return {name.strip(): float(value or usual) for name, _, value in pairs}
        except ValueError:
            raise InputError(
                f"{self.opts[0]} takes NAME=NUMBER,NAME=NUMBER, not {text!r}."
            ) from None


class Command(click.Command):
    def by_topic(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        topics = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                topic = option.setting.topic if isinstance(option, SettingOption) else "Options"
                topics[topic].append(record)
        return topics

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, records in self.by_topic(ctx).items():
            with formatter.section(topic):
                formatter.write_dl(records)
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)


class Group(Command, click.Group):
    command_class = Command


def with_settings(*kinds: type) -> Callable[[Any], Any]:
    """Give a command the options of these settings. It takes them as `**settings`."""
    known = {name: each for kind in kinds for name, each in declared(kind).items()}

    def add(command: click.Command) -> click.Command:
        command.params += [SettingOption(each, known) for each in known.values() if each.spellings]
        return command

    return add
