"""Jinja2 templates: the layout of text, and no arithmetic."""

import json
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["word"] = lambda value: f"UINT64_C(0x{value % 2**64:016x})"
    environment.filters["limb"] = lambda value: f"0x{value:08x}"
    environment.filters["grouped"] = lambda value: f"0x{value % 2**64:019_x}"
    environment.filters["comment"] = _comment
    environment.filters["quoted"] = lambda value: json.dumps(str(value))
    return environment


def _comment(text: object) -> str:
    """Text that cannot end a C comment, or continue its line."""
    return str(text).replace("*/", "* /").replace("/*", "/ *").replace("\\", " ").replace("?", " ")


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)
