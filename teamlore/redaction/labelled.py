"""Secrets that only a label gives away: assignments in settings and code, and sentences."""

import re
from collections.abc import Callable

from teamlore.redaction.rule import Rule
from teamlore.redaction.values import (
    VALUE,
    is_description,
    is_generated,
    is_literal,
    is_password_like,
    is_quoted,
    is_token_like,
)

PASSWORD_NAMES = r"pass(?:word|wd|phrase|code) | pwd | (?<![a-z])pass"
KEY_NAMES = r"""secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)? | token | auth | credentials?
    | (?:api|app|access|account|auth|private|signing|encryption|master|license|subscription)[_.-]?key
    | (?<=[?&])(?:sig|key) | (?-i:(?<=_)KEY) | client-key-data"""
KEY_STARTS = """secret token auth credential api app access account private signing encryption master license
    subscription sig key client-key-data"""
# Names that often hold something else, so the value itself has to look the part.
_VAGUE_NAMES = ("token", "auth", "credential", "credentials", "key", "sig")
# `PASSWORD_FILE` and `token_type` hold something about the secret.
ABOUT = "file|path|dir|name|ids?|ur[il]|type|env|var|ref|field|hash|len|length|count|ttl|sha|address"
_VARIABLE_OR_FOREIGN_LABEL = re.compile(r"[A-Z]+(?:[_-][A-Z]+)+|[^\x00-\x7f]+")

# In these two lists a full stop stands for a space.
_PASSWORD_WORDS = """password passphrase passcode requirepass passwort kennwort contraseña senha
    mot.de.passe wachtwoord hasło lösenord şifre parola mật.khẩu kata.sandi пароль
    密码 密碼 口令 パスワード 暗証番号 비밀번호 암호 पासवर्ड كلمة.المرور"""
_KEY_WORDS = "secret token api.key access.key 密钥 秘钥 密鑰 金鑰 令牌 トークン apiキー 토큰 токен"
_IS = "is|was|to|ist|lautet|es|est|é|è|är|là|jest|adalah|это|هي"
_IS_UNSPACED = "是|为|為|改成|设成|は|を|는|은|[:：—]"


def _assignment(names: str) -> str:
    return rf"""
        (?P<name>(?P<label>(?i:{names}))(?:[_-]?\d{{1,2}})?(?P<suffix>[_-][A-Za-z_]{{1,24}}+)?)
        (?:\\{{0,7}}["']\]?)?
        (?P<sign> =(?![=>])(?:[ ](?=\\{{0,7}}["']))?                         # NAME=value
          | (?::[ ]?&?[A-Za-z]{{3,9}})?[ \t]{{0,40}}(?:=>|[:?]?=(?!=))[ \t]{{0,8}}+  # name: str = value
          | \\{{0,7}}"?,?\s{{1,40}}\\{{0,7}}"?value\\{{0,7}}"?[:=][ ]?       # name: NAME, value: value
          | [ ]?:(?!:)[ \t]{{0,40}}+                                         # name: value
          | >(?=[^<>\s]{{1,200}}</)                                          # <name>value</name>
          | ,[ ]?(?=\\{{0,7}}["'][^\s"']{{1,200}}["']\)) )                   # getenv("NAME", "value")
        {VALUE}"""


def _following(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 40]


def _in_environment(match: re.Match[str]) -> bool:
    return match["sign"] == "=" and match["name"].isupper()


def _assigns_literal(match: re.Match[str]) -> bool:
    value = match["secret"]
    if re.search(rf"(?i)[_-](?:{ABOUT})$", match["name"]) or _VARIABLE_OR_FOREIGN_LABEL.fullmatch(value):
        return False
    if match["sign"].strip() == "," and not match["name"].isupper():  # A list of field names.
        return False
    if match["sign"].startswith("= ") and not is_quoted(match):  # Left empty, as in `PASSWORD= make`.
        return is_password_like(value) and "=" not in value and is_literal(match)
    return is_literal(match)


def is_assigned_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    if len(value) < 3 or not _assigns_literal(match):
        return False
    if match["label"] == "PASS" and match["sign"].startswith(":"):  # A test's result, unless `DB_PASS:`.
        return match.string.endswith("_", 0, match.start())
    if (match["suffix"] or match["label"].lower() == "pass") and not (
        _in_environment(match) and not match["suffix"]
    ):  # `password_policy`, `first_pass`
        return is_password_like(value) and not value.isdigit()
    if is_quoted(match):  # Unless it is a form's label or message.
        return not re.fullmatch(r"[A-Z][a-z]*(?: \S+)* [^\s\d]+", value)
    if is_password_like(value) or value.isdigit() or _in_environment(match):
        return True
    return _is_plain_word_password(match)


def _is_plain_word_password(match: re.Match[str]) -> bool:
    """`password: swordfish` in a settings file, but not a variable, a type or the start of a sentence."""
    value, following = match["secret"], _following(match)
    if re.search(r"_|^[a-z]+[A-Z][a-z]|^[A-Z][a-z]+[A-Z]|:$", value) or is_description(value):
        return False
    if match["sign"] == "=":
        return not re.match(r"[,)]", following)
    return match["sign"] != ":" and bool(re.match(r"[ ]*(?:[\r\n#<]|\\*\"|$)", following))


def is_assigned_key(match: re.Match[str]) -> bool:
    value = match["secret"]
    if len(value) < 6 or " " in value or not _assigns_literal(match):
        return False
    if match["label"] == "KEY":  # `CACHE_KEY`, `PRIMARY_KEY`
        return is_generated(value) and is_token_like(value, 16)
    if match["suffix"] or match["label"].lower() in _VAGUE_NAMES:
        return is_token_like(value, 8 if _in_environment(match) else 12)
    return is_quoted(match) or _in_environment(match) or is_password_like(value)


def _sentence(kind: str, words: str, accept: Callable[[re.Match[str]], bool]) -> Rule:
    """A label, perhaps a few words on what it is for, "is" or a colon, and a value."""
    hints = " ".join(max(word.split("."), key=len) for word in words.split())
    pattern = rf"""
        (?iu:{"|".join(words.split())})[*`]{{0,2}}
        (?: (?:[ ][^\s,;:.=]{{1,30}}+(?:\.\w{{1,20}}+){{0,4}}){{0,5}}?
            [ ](?P<verb>{_IS})(?:[ ](?:now|still))?[ ]?:?[ ]
          | [ ](?P<purpose>for|of|für|de|para|от|для)(?:[ ][^\s,;:]{{1,30}}+){{1,4}}[ ]?:[ ]
          | [^\x00-\x7f，。；]{{0,6}}?[ ]?(?P<particle>{_IS_UNSPACED})[:：]?
          | [ ](?:\|[ ])? | (?<=[^\x00-\x7f])=? )
        \*{{0,2}}[ \t\u3000]{{0,3}}\*{{0,2}}{VALUE}"""
    return Rule(kind, hints, pattern, accept, starts=re.sub(r"\.\S+", "", words))


def _is_stated_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    if len(value) < 4 or not is_literal(match):
        return False
    if is_password_like(value):
        return bool(match["verb"] or match["purpose"] or match["particle"]) or bool(
            re.match(r"(?=.*\d)[\w@!#$%^&*+/-]+$", value)
        )
    if match["particle"] and re.search(r"[^\x00-\u024f]", match[0]):  # Latin stands out in another script.
        return value.isascii() and "_" not in value
    if match["verb"] in (None, "to") or is_description(value):
        return False
    if is_quoted(match):
        return not (match["quote"] == "`" and "_" in value)
    ends_sentence = re.match(r"\.?(?:\\*\"|\s*$|\r?\n\s*\n)|\.\s", _following(match))
    return bool(ends_sentence and re.fullmatch(r"(?i)password is [a-z\d]+", match[0]))


def _is_stated_key(match: re.Match[str]) -> bool:
    introduced = match["verb"] not in (None, "to") or (match["particle"] and not match[0].isascii())
    return bool(introduced) and is_literal(match) and is_token_like(match["secret"], 10)


RULES = (
    Rule("password", "pass pwd", _assignment(PASSWORD_NAMES), is_assigned_password, "pass pwd"),
    Rule(
        "secret",
        "secret token key auth credential sig=",
        _assignment(KEY_NAMES),
        is_assigned_key,
        KEY_STARTS,
    ),
    _sentence("password", _PASSWORD_WORDS, _is_stated_password),
    _sentence("secret", _KEY_WORDS, _is_stated_key),
)
