"""Rules for passwords that a program takes by a short flag, in a shell line or a list."""

import re
from collections.abc import Iterator

from faultlens.store.redaction.rule import WORD_START, Rule, TextRange
from faultlens.store.redaction.values import is_literal

# Between two arguments: a space, or the quotes and comma of a printed list.
_GAP = r"""(?:\\?["'],\s{0,20}+|,? +|=)(?:\\?["'])?"""
_ATTACHED = r"""(?:\\?["'](?![,\]]))?"""
_AFTER_USER = rf"(?:{_GAP})?[^\s:\"']{{0,128}}+:"

# A program, and what stands before the password. The same flag is a port to other programs.
_PROGRAMS = {
    r"mysql\w{0,8}|mariadb[\w-]{0,8}|7za?|unrar": rf"-p{_ATTACHED}",
    r"sshpass|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|rabbitmqadmin"
    r"|(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf)\W{1,4}login": rf"-p(?:{_GAP})?",
    r"curl": rf"(?:-[a-zA-Z]{{0,4}}u|-U|--(?:proxy-)?user){_AFTER_USER}",
    r"https?(?=[ \"'])": rf"-a{_AFTER_USER}",
    r"(?:redis|valkey)-(?:cli|benchmark)": rf"-a{_GAP}",
    r"sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool": rf"-P{_GAP}",
    r"ldap[a-z]{3,6}": rf"-w{_GAP}",
    r"ssh-keygen": rf"-[NP]{_GAP}",
    r"htpasswd": r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S++ \S++ ",
    r"smbclient": rf"-U(?:{_GAP})?[^\s%]{{1,128}}+%",
}
_COMMANDS = [
    (
        re.compile(rf"(?:{program})\b"),
        re.compile(rf"""(?<=[\s"']){flag}(?!-)((?:[^\s"'\\,]|,(?!\s)|\\(?!["'nr]))++)"""),
    )
    for program, flag in _PROGRAMS.items()
]
_PROGRAM = re.compile(rf"(?=[7a-z]){WORD_START}(?:{'|'.join(_PROGRAMS)})\b")
# A line break ends a command, unless the line is continued or the list goes on.
_ARGUMENTS = re.compile(r"(?:[,\\]\r?\n|(?! (?:&&|\|\|?) |; )[^\n]){0,400}+")
_PIPED = re.compile(
    r"""echo (?:-n )?["']?([^\s"']++)["']? ?\|[^\n|]{0,200}?(?:--password-stdin|--with-token)"""
)


def _passwords(text: str) -> Iterator[TextRange]:
    for program in _PROGRAM.finditer(text) if "-" in text else ():
        arguments = _ARGUMENTS.match(text, program.end())
        end = arguments.end() if arguments else program.end()
        for name, flag in _COMMANDS:
            if name.match(text, program.start()):
                found = flag.search(text, program.end(), end + 200)
                if found and found.start() < end and is_literal(found[1]):
                    yield found.span(1)
    yield from (found.span(1) for found in _PIPED.finditer(text) if is_literal(found[1]))


COMMAND_RULE = Rule(
    "flag", r"""[\s"'](?:-[pawun]|-[a-z]*[ub]|--(?:proxy-)?user)|-stdin|--with-token""", _passwords
)
