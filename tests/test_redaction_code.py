"""Source code loses its literal secrets and nothing else. § marks where a secret stands."""

import ast
import os
import random
import re
import string
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.redaction import redact


def fake(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def redacted(source):
    options = {"code": True, "emails": True, "internal_addresses": True}
    result, count = redact(source, **options)
    assert redact(result, **options) == (result, 0)
    assert result.count("\n") == source.count("\n")
    result, markers = re.subn(r"\[REDACTED:[a-z0-9-]+\]", "§", result)
    assert count == markers
    return result


PASSWORD = "hunter" + "2!x"
TOKEN = "ghp_" + fake(36)
KEY_LINES = textwrap.wrap(fake(400), 64)
KEY = ["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"]

CODE = [
    "password = self.get_password()",
    "password = pw2",
    "password = other\n",
    "PASSWORD=default",
    "token: Token",
    "password: Argon2Hash",
    "f(secret_key=settings.SECRET_KEY, password=sha256sum)",
    "apiKey: string",
    "Token(kind)",
    'password := r.FormValue("password")',
    'password = os.getenv("DB_PW")',
    'secret = getSecret("billing")',
    "func f(password *uint16) {}",
    "fn f<'a>(password: &'a Pbkdf2Key, user: &'a str) {}",
    "struct S<'a, T: 'a> { password: Pbkdf2Key, user: &'a T }",
    "ERROR_INVALID_PASSWORD = 1323",
    "#define PASSWORD_MAX 128",
    f"x = X{fake(39)}(1)",
    f"key = x{fake(29)};",
    "x = highs_x1y2z3w4_solve_mip_lp_qp(ASIAPACIFICSOUTHEAST)",
    'log("password=" + encode(pw) + "&user=" + user)',
    'log("password:",hash2(pw),"done")',
    'url = f"postgres://app:{quote2(pw)}@db/app"',
    "url = `postgres://app:${quote2(pw)}@db/?password=${hash(`a${b}`)}`",
    "y = x@self.weight; z = node.scope.local;",
    "class A { #password = pw2; f() { return this.#password } }",
    "import os\nx = f(a // b, password=pw2)",
    'def f(password: "SecretStr"): ...',
    'const passwordField = "input2-name"; const cacheKey = "users-v2";',
]


@pytest.mark.parametrize("source", CODE)
def test_code_stays(source):
    assert redacted(source) == source


LITERALS = [
    'const apiKey: string = "§";',
    "const apiKey: string | undefined =\n  '§';",
    "const clientSecret = process.env.SECRET ?? `§`;",
    'password := "§"',
    'var password string = "§"',
    'secret := []byte("§")',
    "package db\nconst sep, password = 1, 2\nvar a = `\\`\nvar dbPass = `§`",
    'static final String SECRET =\n    "§";',
    'source.setPassword("§");',
    'if (password.equals("§")) {}',
    'if password == "§": pass',
    '#define API_SECRET "§"',
    '#  define DB_PASSWORD \\\n  L"§"',
    'char password[] = "§";',
    'char password[32] = {"§"};',
    'std::string password{"§"};',
    'auto password = R"x(§)x";',
    'let secret: &str = "§";',
    'static PASSWORD: &\'static str = r#"§"#;',
    'const SECRET: &[u8; 9] = b"§";',
    'Config { password: String::from("§") }',
    'Config { password: Some("§".into()) }',
    'def connect(password: str | None = "§"): ...',
    'def connect(password: "SecretStr" = "§"): ...',
    'password = (\n    rb"§"\n)',
    'password = """§"""',
    'String password = """\n    §\n    """;',
    'dsn = f"host={host()} password=§ user={user()}"',
    'x = `${f({password: "§"})}`',
    "x = 1  # password: §",
    "#password=§",
    "import os\n# if (a) the password is §",
    "f(); // the password is §",
    "/* it's\n * password = §\n */",
    'let s = "first\n  password=§\n";',
    "s.replace(/['`]/g, ''); // password: §",
    "if (a > b) return '</b>' + f({password: '§'})",
    "<p>Password: §</p>",
    "<p>Password: § for {user}</p>",
]


@pytest.mark.parametrize("template", LITERALS)
@pytest.mark.parametrize("secret", [PASSWORD, fake(24), TOKEN])
def test_a_literal_goes(template, secret):
    assert redacted(template.replace("§", secret)) == template


@pytest.mark.parametrize(
    "template", ['let token: &str = "§";', '#define API_TOKEN "§"', 'var jwtKey = []byte("§")']
)
def test_a_vague_name_needs_a_value_that_looks_the_part(template):
    assert redacted(template.replace("§", fake(24))) == template
    assert "comma" in redacted(template.replace("§", "comma"))


def test_a_secret_goes_on_in_joined_strings():
    assert redacted(f'password = "{PASSWORD}" +\n  "rest" + f("x")') == 'password = "§" +\n  "" + f("x")'


def test_a_secret_ends_with_its_string():
    assert redacted(f'f(password="{PASSWORD}\\\\", a=g("x"))') == 'f(password="§", a=g("x"))'


def test_a_token_or_key_goes_even_without_quotes():
    assert redacted(f"x = {TOKEN}\n" + "\n".join(KEY)) == "x = §\n§" + "\n" * (len(KEY) - 1)


@pytest.mark.parametrize(
    ("opening", "between", "closing"),
    [
        ('k = """', "\n", '"""'),
        ("k = b'''", "\r\n", "'''"),
        ('k = "', "\\n\\\n", '"'),
        ('k = (b"', '\\n"\n    b"', '")'),
        ('k = ("', '\\n" +\n    "', '")'),
        ('k = ["', '",\n    "', '"]'),
        ('pem.append("', '\\n");\npem.append("', '");'),
        ("# ", "\n# ", ""),
    ],
)
def test_a_private_key_leaves_the_code_and_lines_around_it(opening, between, closing):
    source = f"{opening}{between.join(KEY)}{closing}\nuse(k)\n"
    result = redacted(source)
    assert not any(line in result for line in KEY_LINES)
    assert shape(result) == shape(source)


def shape(source):
    tree = ast.parse(source.replace("§", "x"))
    return [(type(node), getattr(node, "lineno", 0)) for node in ast.walk(tree)]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*CODE, *LITERALS, *KEY, *"\n\"'`\\#/{}"]), max_size=8).map("".join))
def test_any_source_keeps_its_lines_and_settles(template):
    source = template.replace("§", PASSWORD)
    result, _ = redact(source, code=True)
    assert result.count("\n") == source.count("\n")
    assert redact(result, code=True) == (result, 0)


def test_a_damaged_copy_of_the_provider_rules_is_replaced(tmp_path):
    script = f"from teamlore.redaction import redact; print(redact('pul-{fake(40, '0123456789abcdef')}')[0])"
    for damage in (None, None, b"[]", b'[{"id": "'):
        for file in tmp_path.iterdir():
            file.write_bytes(damage or file.read_bytes())
        environment = {**os.environ, "TEAMLORE_CACHE": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert printed == "[REDACTED:pulumi-api-token]\n"
