"""What others may call is still there, and takes what it took."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import descendants, field, spelling, text
from faultlens.core.source.symbols import language_of, parse
from faultlens.core.text import count, some
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError

_CLASSES = re.compile(r"class(_definition)?|\w*(class|interface|enum|record)_declaration")


def signatures(context: GateContext) -> str:
    if not context.code:
        raise InapplicableError("it changes no product code in a language that Faultlens reads")
    if changed := [what for change in context.code for what in changed_signatures(change)]:
        raise context.objection_to_invention(some(changed))
    kept = sum(len(_public(change.path, change.before)) for change in context.code)
    return f"{count(kept, 'public function')} in the changed files, none with a new signature"


def changed_signatures(change: ChangedFile) -> Iterator[str]:
    """Going back to how the last good commit had it is no change."""
    if change.after.has_error and not change.before.has_error:
        return
    old, new = _public(change.path, change.before), _public(change.path, change.after)
    good = old if change.good is None else _public(change.path, parse(change.path, change.good))
    for name, forms in old.items():
        now = new.get(name, set())
        if not forms <= now and not good.get(name, set()) <= now:
            fate = f"becomes `{name}{min(now - forms)}`" if now - forms else "is no longer offered"
            yield f"{change.path}: `{name}{min(forms - now)}` {fate}"


def _public(path: str, root: Node) -> dict[str, set[str]]:
    """By qualified name. There are several where a name is overloaded."""
    language, found = language_of(path), dict[str, set[str]]()
    for function in descendants(root, *nodes.FUNCTIONS):
        if nodes.function_of(function) or not (name := nodes.name_of(function)):
            continue
        classes = [outer for outer in nodes.ancestors(function) if _CLASSES.fullmatch(outer.type)]
        receiver = descendants(
            field(function, "receiver") or function.children[0], "type_identifier"
        )
        names = [*map(text, receiver), *map(nodes.name_of, reversed(classes)), name]
        if _is_public(language, function, names, root):
            found.setdefault(".".join(names), set()).add(_form(language, function))
    return found


def _is_public(language: str, function: Node, names: list[str], root: Node) -> bool:
    if language == "go":
        return names[-1][0].isupper()
    if language == "java":
        modifiers = function.children[0] if function.children[0].type == "modifiers" else None
        words = {word.type for word in modifiers.children} if modifiers else set()
        in_interface = function.parent and function.parent.type == "interface_body"
        return bool(words & {"public", "protected"} or (in_interface and "private" not in words))
    if any(re.match(r"#|_(?!_\w+__$)", name) for name in names):
        return False
    if language == "python":
        return True
    if text(function).startswith("private "):
        return False
    top = [function, *nodes.ancestors(function)][-2]
    exports = (
        s
        for s in root.named_children
        if re.match(r"export\s*(default|\{)|(module\.)?exports", text(s))
    )
    is_named = any(names[0] in re.findall(r"[\w$]+", text(statement)) for statement in exports)
    return top.type == "export_statement" or is_named


def _form(language: str, function: Node) -> str:
    """What a caller must know. Names count only in Python, and default values nowhere."""
    listed = field(function, "parameters", "parameter")
    parameters = [
        p for p in (listed.named_children or [listed] if listed else ()) if "comment" not in p.type
    ]
    parts = []
    for parameter in parameters if text(listed) != "()" else ():
        kind = spelling(field(parameter, "type")).removeprefix(":")
        is_rest = "..." in text(parameter)
        if language == "python":
            name = re.split("[:=]", spelling(parameter))[0]
            parts.append(name + "=…" * ("default" in parameter.type))
        elif language == "go":
            parts += ["..." * is_rest + kind] * max(
                1, len(parameter.children_by_field_name("name"))
            )
        else:
            kind = kind or next(
                (text(p) for p in parameter.named_children if "type" in p.type), "_"
            )
            parts.append(kind + "..." * is_rest)
    result = field(function, "result", "type") if language in ("go", "java") else None
    is_async = any(child.type == "async" for child in function.children)
    return " ".join(filter(None, [f"({', '.join(parts)})", spelling(result), "async" * is_async]))
