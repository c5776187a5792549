"""The layout of `--help`: what a verb does, an example, and then its flags in groups."""

import inspect
from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

# The groups of flags that several verbs have, in the order in which they follow a verb's own.
INTERVALS = "Intervals"
OUTPUT = "Output"
READING = "Reading scores"
CLUSTER = "Where it runs"
_SHARED_GROUPS = (INTERVALS, OUTPUT, READING, CLUSTER)

EXAMPLE_HEADING = "Example:"
_NAME_COLUMN = 30

HelpRow = tuple[str, str]  # a flag or a verb, and what it does


class _PlainHelp:
    """Typer shows Python's types beside flags, and groups them only if it may import Rich."""

    help: str | None
    params: list[Any]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        """The docstring. The lines of its example are left as they are, so they can be copied."""
        description, _, example = inspect.cleandoc(self.help or "").partition(EXAMPLE_HEADING)
        formatter.write_paragraph()
        formatter.write_text(description.strip())
        if example:
            lines = inspect.cleandoc(example).splitlines()
            with formatter.section(EXAMPLE_HEADING.removesuffix(":")):
                formatter.write("".join(f"  {line}\n" for line in lines))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """The arguments and the required flags."""
        pieces = []
        for each in sorted(self.params, key=lambda each: not _is_argument(each)):
            if _is_argument(each):
                pieces.append(_as_typed(each) if each.required else f"[{_as_typed(each)}]")
            elif each.required:
                pieces.append(f"{each.opts[0]} {each.metavar}")
        return [*pieces, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The arguments, the verb's own flags, and the shared ones."""
        groups: dict[str, list[HelpRow]] = {"Arguments": [], "Options": []}
        for each in self.params:
            group = each.rich_help_panel or ("Arguments" if _is_argument(each) else "Options")
            groups.setdefault(group, []).append((_as_typed(each), _meaning(each)))
        own = [name for name in groups if name not in _SHARED_GROUPS]
        for name in (*own, *_SHARED_GROUPS):
            _write_section(formatter, name, groups.get(name, []))


class VerbHelp(_PlainHelp, TyperCommand):
    """A verb."""


class VerbListHelp(_PlainHelp, TyperGroup):
    """A list of verbs, which are shown by job."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND", "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The verbs under their jobs, and then the list's own flags."""
        jobs: dict[str, list[HelpRow]] = {}
        width = max(len(name) for name in self.commands)
        for name, verb in self.commands.items():
            job = getattr(verb, "rich_help_panel", None) or "Commands"
            summary = inspect.cleandoc(verb.help or "").splitlines()[0]
            jobs.setdefault(job, []).append((name.ljust(width), summary))
        for job, rows in jobs.items():
            _write_section(formatter, job, rows)
        super().format_options(ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text(f"For a command's flags: {ctx.command_path} COMMAND --help")


def _write_section(formatter: Any, title: str, rows: Iterable[HelpRow]) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows, col_max=_NAME_COLUMN)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _as_typed(parameter: Any) -> str:
    """Such as "--gallery-size SIZE" or "--distance, --similarity"."""
    if _is_argument(parameter):
        return str(parameter.metavar or parameter.name.upper())
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or 'VALUE'}"


def _meaning(parameter: Any) -> str:
    """A parameter's help, and its default."""
    text = parameter.help or ""
    if isinstance(parameter.show_default, str):
        return f"{text} Default: {parameter.show_default}."
    if parameter.required or parameter.default is None or parameter.default is False:
        return text
    if parameter.default is True:
        return f"{text} On by default."
    return f"{text} Default: {parameter.default}."
