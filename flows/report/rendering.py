"""Render the templates, escaping every value for HTML, Markdown or LaTeX."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_ESCAPES = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # At the start of a row, these would be read as part of the command before.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "±": r"$\pm$",
}
_LATEX = str.maketrans(_LATEX_ESCAPES)


def render(template: str, package: str = __package__, /, **values: Any) -> str:
    environment = _environment(package, template.rpartition(".")[2])
    text = environment.get_template(template).render(values)
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def as_markdown(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(value))


def as_latex(value: object) -> str:
    text = _CONTROL.sub("?", _one_line(value))
    # Two hyphens would be set as a dash.
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX)).replace("–", "--")


def _one_line(value: object) -> str:
    return re.sub(r"\s+", " ", str(value))


@cache
def _environment(package: str, language: str) -> Environment:
    escapes: dict[str, Callable[[object], str]] = {"md": as_markdown, "tex": as_latex}
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=language == "html",
        finalize=escapes.get(language),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    if language != "tex":
        return environment
    # Braces are LaTeX's.
    return environment.overlay("<%", "%>", "<<", ">>", "<#", "#>")
