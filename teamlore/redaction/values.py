"""Tells a secret from what else follows a label: a placeholder, code or an ordinary word."""

import re

from teamlore.redaction.view import REMOVED

# A value in quotes, which JSON may have escaped, or a bare one without the punctuation that follows it.
VALUE = r"""
    (?:[bru]?(?P<quote>\\{0,7}["'`])|(?P<bracket>[“‘「『«]))?
    (?P<secret>(?(quote) (?: (?:(?!(?<!\\)(?P=quote))[^\n])++ (?=(?P=quote))
                           | \w[^\s"'`\\]*+ (?=[\r\n]|\\*"|$) )   # cut off before its closing quote
             | (?(bracket) [^\n“”‘’「」『』«»]++
             | (?: [^\s"'`\\,;&.)\]}<*\x80-\xbf\u2000-\ufffb\ufffd-\U0010ffff]
                 | (?: [,&](?![\w.-]{1,30}=) | ;(?![\w.-]{1,30}=|[A-Za-z]{2,20}[ ][A-Za-z ]{2,30}=)
                     | [.)\]}*\\] | <(?!/) ){1,4}+ (?=[\w!@\#$%^+=?(\[{>~/-])   # punctuation inside the value
                 | (?<!\*)\*(?!\*) )++ )))
"""

_NOT_A_VALUE = re.compile(
    rf"""\$[{{(][\w{{\s].* | \$(?:env:\w+|(?-i:[A-Z_][A-Z_0-9]*|[a-z][A-Za-z_]*)|\d)   # shell
      | \{{[{{%].* | [\#%]?\{{[a-z_]*\d?(?:[.\[(!:][a-z_"'].*|\}})? | %\w+% | %(?:\(\w+\))?[a-z]   # templates
      | <[\w\s|/-]+> | <[a-z_-]+ | \[[a-z\s_-]*\]? | [\W_x]* | .*(?:\.\.\.|…|\*\*\*|xxxx).*   # stand-ins
      | [=^~>]{{0,2}}\d\d?\.\d\d?\.\d\d?(?:-(?:alpha|beta|canary|dev|next|rc)[.\d]{{0,5}})?  # a version
      | (?:your|insert|replace|enter)[\s_-].* | your[a-z]+ | (?:bearer|basic|token)\s*{REMOVED}?
      | [a-z][a-z+]*://.* | arn:.* | !(?:vault|secret|ref|sub|env)   # where the secret is kept
      | (?:~|\.\.?)/.* | /(?:etc|run|var|home|users|tmp|opt|usr|srv|mnt|path|root|work\w*)(?:/.*)?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_KEYWORDS = """
    null none nil undefined true false yes no on off str string bytes int integer number bool boolean any text
    varchar char object required optional redacted hidden masked placeholder example todo password passwd pass
    pwd pw passphrase secret token key value await new self this lambda function"""
# What is said of a password rather than being one: "the password is wrong".
_DESCRIPTIONS = """
    wrong right correct incorrect valid invalid empty blank weak strong long short safe unsafe secure insecure
    set unset reset sent kept lost gone known unknown shown given taken written stolen forgotten chosen broken
    here there above below good fine okay same old unique random plain plaintext cleartext clear public
    private present absent different enough mandatory necessary ready simple easy complex case default stale
    again important current fake real what that also still never always only just done read"""
_ORDINARY = frozenset(_KEYWORDS.split())
_DESCRIPTIVE = frozenset(_DESCRIPTIONS.split())
_DESCRIPTIVE_ENDINGS = ("ed", "ing", "ble", "ive", "ly", "al", "less", "ous")

# The value's closing brackets have been left off, like any punctuation that follows it.
_CODE = re.compile(
    r"""[&*!@:(\[]{0,2}
        (?: (?:(?:[a-z][a-z_\d]*+|[A-Za-z_]++)(?:\??\.|::|->))++[A-Za-z_]++(?:64|256)?[!?]?   # attribute
            (?:[(\[<][^!@\#$^&]*)?
          | (?:[A-Za-z_]++|[a-z]++(?:64|32|256|5)[a-z]*+)(?:!?\(|\[|<)                  # call, index, type
            (?:[A-Za-z_]*+|\d++)(?:[-()\[\]<>,=:+*.][^!@\#$^&]*)? )
      | [(\[{&*][A-Za-z_]* | [A-Za-z_]++[?=]""",
    re.VERBOSE,
)
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])")
_PRONOUNCEABLE = re.compile(r"(?:[^aeiouy]{0,4}[aeiouy]{1,3}(?![aeiouy]))+[^aeiouy]{0,4}", re.IGNORECASE)
_TECHNICAL_TERM = re.compile(  # "SHA-256", "8-character", "128bit"
    r"(?i:sha|aes|utf|base|md|argon|pbkdf|v)-?\d[\d.]{0,7}[a-z-]{0,10}|\d{1,3}[-+][a-z\d-]+|\d+(?:bit|byte)s?"
)
# A value is judged by its start, which keeps the cost of a very long one in check.
_JUDGED_LENGTH = 200


def is_quoted(match: re.Match[str]) -> bool:
    return bool(match["quote"] or match["bracket"])


def is_literal(match: re.Match[str]) -> bool:
    """The `VALUE` that was matched is written out, rather than named or computed."""
    value = match["secret"]
    if is_placeholder(value):
        return False
    if is_quoted(match):  # Not the code between two strings, as in `"password=" + pw + "&"`.
        return value == value.strip() and not re.fullmatch(r"\+[\w.]+\+|[,)].*\s.*", value)
    return not is_code(value)


def is_placeholder(value: str) -> bool:
    return value.lower() in _ORDINARY or bool(_NOT_A_VALUE.fullmatch(value[:_JUDGED_LENGTH]))


def is_code(value: str) -> bool:
    return bool(_CODE.fullmatch(value[:_JUDGED_LENGTH])) and not _has_erratic_case(value)


def is_description(word: str) -> bool:
    return word.lower() in _DESCRIPTIVE or word.endswith(_DESCRIPTIVE_ENDINGS)


def is_password_like(value: str) -> bool:
    """Stands out from the words of a sentence by its digits, symbols or letter case."""
    if len(value) < 6 or " " in value or _TECHNICAL_TERM.fullmatch(value):
        return False
    has_digit_or_symbol = bool(re.search(r"\d|[!@#$%^&*+]\w|[@#$%^&]$", value))
    return has_digit_or_symbol or is_generated(value) or _has_erratic_case(value)


def _has_erratic_case(value: str) -> bool:
    return len(value) >= 10 and bool(re.search(r"[a-z][A-Z]", value)) and word_share(value) < 0.6


def is_token_like(value: str, shortest: int) -> bool:
    """Password-like, and neither a number nor an expression."""
    is_one_run = re.fullmatch(r"(?![\d._]+$)[\w+/=.~:|@!#$%*-]+", value)
    return len(value) >= shortest and bool(is_one_run) and is_password_like(value)


def is_generated(value: str) -> bool:
    """Long, and more like a machine's output than a name."""
    if len(value) < 16 or " " in value or not value.isascii():
        return False
    return word_share(value) < 0.6 or sum(map(str.isdigit, value)) >= 5


def word_share(value: str) -> float:
    """How much of the value is pronounceable words: near 1 for names and paths, about 0.2 for random text."""
    value = value[:_JUDGED_LENGTH]
    words = [word for word in _WORD.findall(value) if len(word) < 20 and _PRONOUNCEABLE.fullmatch(word)]
    return sum(map(len, words)) / max(1, sum(map(str.isalnum, value)))
