"""The ways of writing a secret that only programming languages have."""

import re

from teamlore.redaction.credentials import KEY_BEGIN, KEY_END
from teamlore.redaction.labelled import (
    ABOUT,
    KEY_NAMES,
    KEY_STARTS,
    PASSWORD_NAMES,
    is_assigned_key,
    is_assigned_password,
)
from teamlore.redaction.rule import Rule
from teamlore.redaction.values import is_generated, is_token_like

_SPACE = r"[\s\\]{0,80}+"
# `name: &'static str`, `name string`, `name[32]`
_TYPE = r"""(?: \??:[ ]?(?:[\w&.:<>\[\]|* ]|(?<=&)'|(?<=u8);|"[\w.\[\]| ]{1,40}+"){1,60}?
              | [ ]{1,40}+(?:string|\[\]byte) | [ ]?\[[\w +]{0,40}\] )"""
# Calls that turn a string into a value, unlike those that look one up by its name.
_WRAPPER = r"""(?: (?:new[ ])?(?:std::|String::|Buffer\.|Secret\w{0,6}::)?
                   (?:\[\]byte|w?string|String|Some|from|new|Secret(?:Str|Bytes)?|bytes|TEXT|_T|encode)?
                   [({]\s{0,80}+ ){0,2}"""
_FALLBACK = r"""(?:[\w.]{1,80}+(?:[(\[]["'][\w.-]{1,80}+["'][)\]])?\s{1,40}+(?:\|\||\?\?|or)\s{1,40}+)?"""
_STRING = r"""(?P<quote>
    (?: (?:u8|[LuU])?R"(?P<tag>\w{0,16})\( | b?r(?P<hashes>\#{1,9})" | (?i:u8|[lubrfc]|br|rb)?(?=["'`]) )
    (?(tag)|(?(hashes)|(?P<mark>"{3}|'{3}|["'`]))) )(?:\\?\r?\n\s{0,80}+)?
    (?P<secret>(?(tag)(?:(?!\)(?P=tag)")[^\r\n])++
             | (?(hashes)(?:(?!"(?P=hashes))[^\r\n])++ | (?:(?!(?P=mark))\\?[^\r\n])++)))"""


def _declaration(names: str) -> str:
    return rf"""
        (?P<name>(?P<label>(?i:{names}))(?:_?\d{{1,2}})?(?P<suffix>(?:_|(?<=[a-z])(?=[A-Z]))\w{{1,24}}+)?)
        (?:["']\]?)?
        (?P<sign> {_TYPE}?[ \t]{{0,40}}+(?::?=|[=!]==?){_SPACE}{_FALLBACK}{_WRAPPER}
          | [ ]?:\s{{0,80}}+{_FALLBACK}{_WRAPPER}
          | (?P<macro>[ \t]{_SPACE}\(?)                                    # after #define
          | (?P<call>(?:\.equals)?[({{]\s{{0,80}}+) )                      # setPassword("…")
        {_STRING}"""


def _is_declared(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 80) : match.start()]
    if re.search(rf"(?i)(?:{ABOUT})$", match["suffix"] or "") or re.search(r"(?i)pub(?:lic)?_?\Z", before):
        return False
    if match["macro"]:
        return bool(re.search(r"\#[ \t]*define[ \t]+\w*\Z", before))
    if match["call"]:  # It may be a look-up, as in `getSecret("db")`.
        is_setter = re.search(r"(?:\b(?:set|with|Set|With)\w*|string )\Z", before)
        return not match["suffix"] and (bool(is_setter) or is_token_like(match["secret"], 8))
    return True


def _is_declared_key(match: re.Match[str]) -> bool:
    if match["label"].lower() == "key" and not is_generated(match["secret"]):  # `cacheKey`
        return False
    return _is_declared(match) and is_assigned_key(match)


RULES = (
    Rule(
        "password",
        "pass pwd",
        _declaration(rf"{PASSWORD_NAMES} | (?-i:(?<=[a-z])Pass)"),
        lambda match: _is_declared(match) and is_assigned_password(match),
        starts="pass pwd",
    ),
    Rule(
        "secret",
        "secret token key auth credential",
        _declaration(rf"{KEY_NAMES} | (?-i:(?<=[a-z])Key) | (?<=_)key"),
        _is_declared_key,
        starts=KEY_STARTS,
    ),
    Rule(  # Any code may stand between the lines of a key, as in `pem.append("…");`.
        "private-key",
        "----",
        rf"""(?P<secret>{KEY_BEGIN}(?:(?s:(?!-----).){{0,120}}?[A-Za-z0-9+/=]{{40,}}+)++
            (?:(?s:(?!-----).){{0,200}}?{KEY_END})?)""",
    ),
)
