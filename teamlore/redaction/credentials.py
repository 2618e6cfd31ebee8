"""Secrets with a fixed place in a known syntax: key blocks, connection strings, headers and commands."""

import re

from teamlore.redaction.rule import Rule
from teamlore.redaction.values import (
    VALUE,
    is_code,
    is_generated,
    is_literal,
    is_password_like,
    is_placeholder,
    is_token_like,
)
from teamlore.redaction.view import REMOVED

_KEY_LABEL = r"[A-Z0-9 ]{0,30}(?:PRIVATE|SECRET)[ ]KEY(?:[ ]BLOCK)?[ ]?-{4,5}"
KEY_BEGIN = rf"-{{4,5}}[ ]?BEGIN[ ]{_KEY_LABEL}"
KEY_END = rf"-{{4,5}}[ ]?END[ ]{_KEY_LABEL}"
_BASE64 = "[A-Za-z0-9+/=]"
# What may stand between two lines of a key: indentation, quoting, comment signs, diff signs, line numbers.
_BREAK = r"""(?:[\s"'`\\,>\#*|→:] | [+-](?!---) | -(?=-{5}END) | \d{1,6}(?=[\s→:|])){0,200}+"""

_PRIVATE_KEYS = (
    Rule(
        "private-key",
        "----",
        rf"""(?P<secret>{KEY_BEGIN}
            (?:{_BREAK}(?:Proc-Type|DEK-Info|Version|Comment|Charset):[^\n]{{0,100}}+){{0,6}}
            (?: (?:{_BREAK}(?:{_BASE64}|[.…])++)*+{_BREAK}{KEY_END}
              | (?:{_BREAK}{_BASE64}{{16,}}+)++   # cut off, perhaps in mid-line
                (?:\r?\n[ \t]*+{_BASE64}++(?=[\r\n"\\.…]|$))? ))""",
        lambda match: bool(re.search(_BASE64 + "{12}", match["secret"])),
        unmistakable=True,
    ),
    Rule(  # The tail of a key. The end is optional so that other Base64 is passed over in one step.
        "private-key",
        "-end",
        rf"""(?<!{_BASE64})(?P<secret>(?:{_BASE64}{{40,}}+{_BREAK})++
            (?:(?:{_BASE64}++{_BREAK}){{0,2}}(?P<end>{KEY_END}))?)""",
        lambda match: bool(match["end"]),
        unmistakable=True,
    ),
    Rule(  # PuTTY
        "private-key",
        "private-lines:",
        rf"Private-Lines:[ ]\d+\s++(?P<secret>{_BASE64}{{16,}}+(?:\r?\n{_BASE64}++(?![\w -]))*+)",
    ),
)


def _is_given(match: re.Match[str]) -> bool:
    return not is_placeholder(match["secret"])


_CONNECTION_STRINGS = (
    Rule(  # The password runs to the last @ before the host, so it may hold @ and / itself.
        "password",
        "://",
        rf"""://[^\s:/"'`\[]{{0,128}}+:
            (?!(?:\d{{1,5}}|\$\{{?\w{{1,40}}\}}?)[/?,])   # a port, as in https://host:8080/@scope
            (?P<secret>(?:(?!://|@[\w-]{{1,63}}(?:[.:][\w.:-]{{1,200}}[/?,]|/@))[^\s"`\\]){{1,2048}})
            @(?=[\w\[$<{{/%{REMOVED}])""",
        _is_given,
    ),
    Rule(
        "token",
        "://",
        r"https?://(?P<secret>[\w-]{20,256}+)(?::x-oauth-basic|:)?@",
        lambda match: is_generated(match["secret"]),
    ),
    Rule("password", "jdbc:oracle", r"jdbc:oracle:\w{1,8}:\w{1,64}/(?P<secret>\S{1,128})@", _is_given),
    Rule("password", "@tcp( @unix(", r""":(?<=\w:)(?P<secret>[^\s"'`:]{1,128})@(?:tcp|unix)\(""", _is_given),
    Rule(  # ODBC quotes with braces.
        "password",
        "pwd={ password={",
        r";[ ]?(?i:pwd|password)=(?P<secret>\{(?![a-z_.]+\})[^\n{}]{1,128}\})",
    ),
)


def _is_authorization(match: re.Match[str]) -> bool:
    value = match["secret"]
    is_base64 = match["scheme"] == "Basic" and not value[1:].islower()
    return not is_placeholder(value) and not is_code(value) and (is_base64 or is_token_like(value, 6))


def _has_cookie_value(match: re.Match[str]) -> bool:
    values = (cookie.partition("=")[2] for cookie in match["secret"].split(";"))
    return any(not is_placeholder(value) and not is_code(value) for value in values)


_HEADERS = (
    Rule(
        "authorization",
        "authorization bearer",
        r"""(?: (?i:authorization)\\{0,7}["']?\]?[ ]?[:=,][ ]{0,8}\\{0,7}["'`]?
                (?:(?P<scheme>[A-Za-z-]{3,12})[ ])?
              | [Bb]earer[ ] )
            (?P<secret>[\w~+/=|-]++(?:[.:][\w~+/=|-]++)*+)""",
        _is_authorization,
    ),
    Rule(
        "cookie",
        "cookie",
        r"""(?i:cookie)\\{0,7}["']?:[ ]?\\{0,7}["']?
            (?P<secret>[\w.-]{1,80}=[^\s;"'`\\]*+(?:;[ ]?[\w.-]{1,80}=[^\s;"'`\\]*+)*+)""",
        _has_cookie_value,
    ),
)

# The arguments between a command and the option of interest, over continued lines too.
_GAP = r"[ ]{1,8}+(?:\\?\r?\n[ \t]{0,16}+)?"
_ARGUMENTS = rf"(?:{_GAP}[^\s|;&]{{1,200}}+){{0,16}}?{_GAP}"
_AFTER_AN_OPTION_IN_PROSE = ("flag", "option", "argument", "parameter", "and", "or", "is", "to", "for", "in")


def _is_argument(match: re.Match[str]) -> bool:
    """Not the next option, a usage line's `--password PASSWORD` or "the --password flag"."""
    value = match["secret"]
    return (
        is_literal(match)
        and not re.fullmatch(r"--?[a-z-]+(?:=.*)?|[A-Z_]+", value)
        and (value not in _AFTER_AN_OPTION_IN_PROSE)
    )


_COMMANDS = (
    Rule(
        "password",
        "-pass",
        rf"--(?:[a-z]{{1,12}}-)?pass(?:word|wd|phrase)?(?:=|[ ]{{1,8}}){VALUE}",
        _is_argument,
    ),
    Rule(
        "token",
        "-token -secret -key aws_secret",
        rf"""(?: --(?:[a-z]{{1,12}}-)?(?:token|secret|api-key|access-key|secret-key)
               | aws_secret_access_key )[ ]{{1,8}}{VALUE}""",
        lambda match: _is_argument(match) and is_password_like(match["secret"]),
    ),
    Rule("password", "mysql mariadb", rf"(?:mysql|mariadb)[a-z-]{{0,8}}{_ARGUMENTS}-p{VALUE}", _is_argument),
    Rule(
        "password",
        "sshpass login mongo redis-cli sqlcmd",
        rf"""(?: sshpass[ ]-p | redis-cli{_ARGUMENTS}-a | sqlcmd{_ARGUMENTS}-P
               | (?:(?:docker|podman|az|oc)[ ]login|mongo(?:sh|dump|restore)?){_ARGUMENTS}-p )
            [ ]?(?!\d{{1,5}}:\d){VALUE}   # not a container's ports""",
        _is_argument,
        starts="sshpass redis-cli sqlcmd docker podman az oc mongo",
    ),
    Rule(
        "password",
        "curl",
        rf"""curl{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}u[ ]?|--(?:proxy-)?user[ =])
            (?P<quote>\\{{0,7}}["'])?[^\s:"']{{0,128}}:(?P<secret>(?(quote)[^\n"'\\]|[^\s"'`\\])++)""",
        _is_given,
    ),
    Rule(  # SQL
        "password",
        "identified password",
        rf"""(?: (?i:identified(?:[ ]with[ ]\w{{1,30}})?[ ]by|(?:with|login|encrypted)[ ]password)
               | [ ]PASSWORD )[ ](?=\\{{0,7}}['"]){VALUE}""",
        is_literal,
    ),
)

RULES = (*_PRIVATE_KEYS, *_CONNECTION_STRINGS, *_HEADERS, *_COMMANDS)
