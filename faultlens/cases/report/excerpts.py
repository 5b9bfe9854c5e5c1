"""Source around the suspects, coloured by syntax and shaded by suspicion."""

from dataclasses import dataclass

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from faultlens.cases.ranking import Suspect
from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import has_outline, language_of
from faultlens.store.redaction.redactor import Redactor

_CONTEXT = 12
_FORMATTER = HtmlFormatter(nowrap=True)


@dataclass(frozen=True)
class Line:
    number: int
    # None when the line holds a secret. Source is shown as it is, or not at all.
    html: Markup | None
    score: float | None
    # From 0 to 1, relative to the case's best line.
    shade: float


def excerpt(tree: Tree, suspect: Suspect, best: float, redactor: Redactor) -> list[Line]:
    text = tree.lines(suspect.path)
    first = max(suspect.first_line, suspect.line - _CONTEXT)
    last = min(suspect.last_line, suspect.line + _CONTEXT, len(text))
    source = "\n".join(line.replace("\r", " ") for line in text)
    # From the start of its symbol, since the excerpt itself may begin inside a string.
    start = suspect.first_line
    coloured = _coloured(source.split("\n")[start - 1 : suspect.last_line], suspect.path)
    safe = set(redactor.text(source).split("\n")) if redactor.holds_secret(source) else None
    return [
        Line(
            number,
            Markup(coloured[number - start]) if safe is None or text[number - 1] in safe else None,
            suspect.lines.get(number),
            # Cubed, so that the eye goes to the few lines that stand out.
            (suspect.lines.get(number, 0) / best) ** 3 if best else 0,
        )
        for number in range(first, last + 1)
    ]


def _coloured(lines: list[str], path: str) -> list[str]:
    lexer = get_lexer_by_name(language_of(path) if has_outline(path) else "text", stripnl=False)
    return highlight("\n".join(lines) + "\n", lexer, _FORMATTER).split("\n")
