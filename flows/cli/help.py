"""The layout of `--help`: commands in sections, each with an example."""

from collections.abc import Callable
from typing import Any, NamedTuple

from typer import Typer
from typer.core import TyperArgument, TyperCommand, TyperGroup


class Command(NamedTuple):
    name: str
    target: Callable[..., None] | Typer
    example: str  # the arguments after its name


def add_section(app: Typer, title: str, commands: list[Command]) -> None:
    for name, target, example in commands:
        # The `\b` tells Typer not to rewrap the paragraph.
        shared: dict[str, Any] = {
            "rich_help_panel": title,
            "epilog": f"\b\nExample:\n  {app.info.name} {name} {example}".rstrip(),
        }
        if isinstance(target, Typer):
            app.add_typer(target, name=name, **shared)
        else:
            app.command(name, cls=_PlainArguments, **shared)(target)


def command_group(name: str, help: str) -> Typer:
    """`name` is what the user types to reach the group, such as "thenwhat data"."""
    return Typer(
        name=name,
        help=help,
        cls=_Sections,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            summary = (command.help or "").partition("\n")[0]
            example = (command.epilog or "").rpartition("\n")[2].strip()
            rows = sections.setdefault(getattr(command, "rich_help_panel", ""), [])
            rows.append((name, f"\b\n{summary}\n$ {example}"))
        width = max(map(len, self.commands))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in rows])


class _PlainArguments(TyperCommand):
    """Shows an argument by its metavar alone. Typer would add braces and its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_usage(argument) for argument in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = self._arguments()
        options = (param for param in self.get_params(ctx) if param not in arguments)
        sections = {
            "Arguments": [(str(argument.metavar), argument.help or "") for argument in arguments],
            "Options": [record for option in options if (record := option.get_help_record(ctx))],
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _arguments(self) -> list[TyperArgument]:
        return [param for param in self.params if isinstance(param, TyperArgument)]


def _usage(argument: TyperArgument) -> str:
    name = str(argument.metavar) if argument.required else f"[{argument.metavar}]"
    return name if argument.nargs == 1 else f"{name}..."
