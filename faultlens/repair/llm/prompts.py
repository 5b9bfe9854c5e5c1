"""Fills the templates of what a model is told, and of the probes."""

import json
import re
from functools import cache
from pathlib import Path

import jinja2

from faultlens.cases.report.markdown import fenced

# A local server reads these as the start or the end of a turn wherever they stand, so a log line
# could pass for the system's message. With a character of no width inside, they are only text.
_CHAT_MARKER = re.compile(
    r"<(?=[|\uff5c][^\s<>]{1,40}>|/?(s|bos|eos|(start|end)_of_turn|tool_(call|response))>)"
    r"|\[(?=/?(INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])"
)
BREAK = "\u200b"


def defused(text: str) -> str:
    return _CHAT_MARKER.sub(rf"\g<0>{BREAK}", text)


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # JSON's strings are also those of every language that is probed.
    environment.filters.update(fenced=fenced, quoted=lambda text: json.dumps(str(text)))
    return environment
