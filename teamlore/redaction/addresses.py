"""E-mail and internal network addresses, which a team may choose to remove."""

import ipaddress
import re

from teamlore.redaction.rule import Rule

_INTERNAL_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "169.254.0.0/16",
        "100.64.0.0/10",
        "fc00::/7",
        "fe80::/10",
    )
]
_FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "json", "css", "service", "patch")
# Names that end like an internal host but are a settings file or an object's attribute.
_CODE_OWNERS = re.compile(
    r"settings|config|env|(?:docker-)?compose|threading|asgiref|werkzeug|gevent|self|this|options|opts|args"
    r"|props|module|exports|window|ctx|com|org|java|jdk|sun|android|kotlin"
)


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 24) : match.start()]


def _is_email(match: re.Match[str]) -> bool:
    user, _, domain = match["secret"].partition("@")
    is_remote = user == "git" or re.match(r":[\w~/]", match.string[match.end() : match.end() + 2])
    in_url = re.search(r"://(?:\S*:)?$", _before(match))
    return not is_remote and not in_url and domain.rpartition(".")[2] not in _FILE_TYPES


def _is_internal_ip(match: re.Match[str]) -> bool:
    try:
        address = ipaddress.ip_address(match["secret"])
    except ValueError:
        return False
    is_version = re.search(
        r"""(?i)(?:version|\bver|\bbuild|\brelease|版本号?)[\s:："'=]*$|\w[=~<>]=$""", _before(match)
    )
    return not is_version and any(address in network for network in _INTERNAL_NETWORKS)


def _is_internal_host(match: re.Match[str]) -> bool:
    before, first_label = _before(match), match["secret"].lower().partition(".")[0]
    if first_label == "localhost":
        return False
    if before.endswith(("://", "@")) or match["port"]:
        return True
    if before.endswith(("/", "import ", "package ")) or match.string.startswith(" import ", match.end()):
        return False
    return not _CODE_OWNERS.fullmatch(first_label)


EMAIL_RULES = (
    Rule(
        "email",
        "@",
        r"""(?<![\w.%+\xc0-\u024f-])(?P<secret>[\w.%+\xc0-\u024f-]{1,64}+(?:'[\w.]{1,30}+(?<=[A-Za-z]))?
            @(?:[A-Za-z0-9\xc0-\u024f-]{1,63}+\.){1,8}[A-Za-z]{2,24})(?![\w(])""",
        _is_email,
    ),
)

INTERNAL_RULES = (
    Rule(
        "internal-address",
        "10. 172. 192.168. 169.254. 100.",
        r"(?P<secret>1(?<![\w.]1)\d\d?(?:\.\d{1,3}){3})(?!\w|\.\d)",
        _is_internal_ip,
    ),
    Rule(
        "internal-address",
        ":",
        r"(?P<secret>[fF](?<!\w.)[c-eC-E][0-9a-fA-F]{2}(?::[0-9a-fA-F]{0,4}){2,7}(?<![^:]:))(?!\w)",
        _is_internal_ip,
    ),
    Rule(
        "internal-address",
        ".internal .intranet .local .corp .lan .svc .home.arpa .consul",
        r"""(?<![\w.-])(?P<secret>(?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,8}
            (?i:internal|intranet|local|localdomain|corp|lan|svc|home\.arpa|consul
              | (?:corp|internal|intranet)\.[a-z0-9-]{1,63}\.(?:com|net|org|io|cn)))
            (?![\w(\[-]|\.\w|[ ]?=)(?P<port>:\d)?""",
        _is_internal_host,
    ),
)
