"""Source code loses its literal secrets and nothing else. § marks where a secret stands."""

import ast
import os
import random
import re
import string
import subprocess
import sys
import textwrap
import zlib
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.redaction import redact
from teamlore.services.graph.passages import passages_in
from teamlore.services.graph.reading import Redacting, read_files


def fake(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def redacted(source, suffix="py"):
    options = {"passages": partial(passages_in, f"a.{suffix}"), "emails": True, "internal_addresses": True}
    result, count = redact(source, **options)
    assert redact(result, **options) == (result, 0)
    assert result.count("\n") == source.count("\n")
    result, markers = re.subn(r"\[REDACTED:[a-z0-9-]+\]", "§", result)
    assert count == markers
    return result


SUFFIXES = ["py", "js", "ts", "tsx", "go", "java", "rs", "c", "cpp"]
PASSWORD = "hunter" + "2!x"
TOKEN = "ghp_" + fake(36)
KEY_LINES = textwrap.wrap(fake(400), 64)
KEY = ["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"]

CODE = [
    ("py", "password = self.get_password()"),
    ("py", "password = pw2"),
    ("py", "password = other\n"),
    ("py", "PASSWORD=default"),
    ("py", "token: Token"),
    ("py", "password: Argon2Hash"),
    ("py", "f(secret_key=settings.SECRET_KEY, password=sha256sum)"),
    ("ts", "apiKey: string"),
    ("py", "Token(kind)"),
    ("go", 'password := r.FormValue("password")'),
    ("py", 'password = os.getenv("DB_PW")'),
    ("py", 'secret = getSecret("billing")'),
    ("go", "func f(password *uint16) {}"),
    ("rs", "fn f<'a>(password: &'a Pbkdf2Key, user: &'a str) {}"),
    ("rs", "struct S<'a, T: 'a> { password: Pbkdf2Key, user: &'a T }"),
    ("py", "ERROR_INVALID_PASSWORD = 1323"),
    ("c", "#define PASSWORD_MAX 128"),
    ("py", f"x = X{fake(39)}(1)"),
    ("js", f"key = x{fake(29)};"),
    ("py", "x = highs_x1y2z3w4_solve_mip_lp_qp(ASIAPACIFICSOUTHEAST)"),
    ("py", 'log("password=" + encode(pw) + "&user=" + user)'),
    ("py", 'log("password:",hash2(pw),"done")'),
    ("py", 'url = f"postgres://app:{quote2(pw)}@db/app"'),
    ("js", "url = `postgres://app:${quote2(pw)}@db/?password=${hash(`a${b}`)}`"),
    ("py", "y = x@self.weight; z = node.scope.local;"),
    ("js", "class A { #password = pw2; f() { return this.#password } }"),
    ("py", "import os\nx = f(a // b, password=pw2)"),
    ("py", 'def f(password: "SecretStr"): ...'),
    ("js", 'const passwordField = "input2-name"; const cacheKey = "users-v2";'),
    ("c", "#define LOGIN(u) do { u->password = pw2024; } while (0)\n"),
    ("c", "#if 0\n#else\nchar *password = pw2024;\n#endif\n"),
    ("rs", "fn f() { login!(password = pw2024); }"),
    ("tsx", '<Form password={pw2024} title="é😀" />'),
    ("py", 'f("密码😀", password=pw2024)'),
    ("py", "x = $\n\ndef f():\n    g(password=pw2024)\n"),
]


@pytest.mark.parametrize(("suffix", "source"), CODE)
def test_code_stays(suffix, source):
    assert redacted(source, suffix) == source


LITERALS = [
    ("ts", 'const apiKey: string = "§";'),
    ("ts", "const apiKey: string | undefined =\n  '§';"),
    ("js", "const clientSecret = process.env.SECRET ?? `§`;"),
    ("go", 'password := "§"'),
    ("go", 'var password string = "§"'),
    ("go", 'secret := []byte("§")'),
    ("go", "package db\nconst sep, password = 1, 2\nvar a = `\\`\nvar dbPass = `§`"),
    ("java", 'static final String SECRET =\n    "§";'),
    ("java", 'source.setPassword("§");'),
    ("java", 'if (password.equals("§")) {}'),
    ("py", 'if password == "§": pass'),
    ("c", '#define API_SECRET "§"'),
    ("c", '#  define DB_PASSWORD \\\n  L"§"'),
    ("c", 'char password[] = "§";'),
    ("c", 'char password[32] = {"§"};'),
    ("cpp", 'std::string password{"§"};'),
    ("cpp", 'auto password = R"x(§)x";'),
    ("rs", 'let secret: &str = "§";'),
    ("rs", 'static PASSWORD: &\'static str = r#"§"#;'),
    ("rs", 'const SECRET: &[u8; 9] = b"§";'),
    ("rs", 'Config { password: String::from("§") }'),
    ("rs", 'Config { password: Some("§".into()) }'),
    ("py", 'def connect(password: str | None = "§"): ...'),
    ("py", 'def connect(password: "SecretStr" = "§"): ...'),
    ("py", 'password = (\n    rb"§"\n)'),
    ("py", 'password = """§"""'),
    ("java", 'String password = """\n    §\n    """;'),
    ("py", 'dsn = f"host={host()} password=§ user={user()}"'),
    ("js", 'x = `${f({password: "§"})}`'),
    ("py", "x = 1  # password: §"),
    ("py", "#password=§"),
    ("py", "import os\n# if (a) the password is §"),
    ("js", "f(); // the password is §"),
    ("c", "/* it's\n * password = §\n */"),
    ("rs", 'let s = "first\n  password=§\n";'),
    ("js", "s.replace(/['`]/g, ''); // password: §"),
    ("js", "if (a > b) return '</b>' + f({password: '§'})"),
    ("jsx", "<p>Password: §</p>"),
    ("tsx", "<p>Password: § for {user}</p>"),
    ("py", 'f("密码😀é", password="§")'),
    ("rs", 'fn f() { login!(password = "§"); }'),
    ("js", "/ password=§ /.test(s)"),
    ("c", "#error password=§\n"),
    ("tsx", "<p>{a} password=§ <B /></p>"),
]


@pytest.mark.parametrize(("suffix", "template"), LITERALS)
@pytest.mark.parametrize("secret", [PASSWORD, fake(24), TOKEN])
def test_a_literal_goes(suffix, template, secret):
    assert redacted(template.replace("§", secret), suffix) == template


@pytest.mark.parametrize(
    ("suffix", "template"),
    [("rs", 'let token: &str = "§";'), ("c", '#define API_TOKEN "§"'), ("go", 'var jwtKey = []byte("§")')],
)
def test_a_vague_name_needs_a_value_that_looks_the_part(suffix, template):
    assert redacted(template.replace("§", fake(24)), suffix) == template
    assert "comma" in redacted(template.replace("§", "comma"), suffix)


@pytest.mark.parametrize(
    ("suffix", "template"),
    [
        ("js", 'password = "{}" +\n  "{}" + f("x")'),
        ("c", '#define PASSWORD "{}" \\\n  "{}"\n'),
        ("c", '@ char *password = "{}""{}";'),
    ],
)
def test_a_secret_goes_on_in_joined_strings(suffix, template):
    assert redacted(template.format(PASSWORD, "rest"), suffix) == template.format("§", "")


AWKWARD = [
    ("ts", "const fence = (s) =>\n  /^```/.test(s);\nconst url = `§`;\n"),
    ("js", "const rules = [\n/`/,\n];\nconst url = `§`;\n"),
    ("js", "if (x) /`/.test(s);\nconst url = `§`;\n"),
    ("jsx", "const a = <p>Run {x} `npm</p>;\nconst url = `§`;\n"),
    ("js", "class Db {\n  static #query = `\n select 1\n`;\n}\nconst url = `§`;\n"),
    ("js", 'describe("x", () => {\n  const code = `\nimport os\n`;\n  connect(`§`);\n});\n'),
    ("ts", 'import {\n  run,\n} from "./run";\nconst code = `\ndef main():\n    pass\n`;\nconnect(`§`);\n'),
    ("ts", 'import { run } from "./run";\nconst code = `\npackage main\n\\`x\n`;\nconnect(`§`);\n'),
    ("ts", '"use client";\nconst example = `\nfrom acme import Client\n`;\nexport const db = `§`;\n'),
    ("ts", "type Url = `${Scheme} §`;\n"),
    ("js", "#!/usr/bin/env -S §\n"),
    ("rs", '#![allow(x)]\nconst A: &str = "\nurl = §\n";\n'),
    ("rs", 'fn a() { let v = ["\nurl = §\n"]; }\n'),
    ("rs", '#![allow(x)]\nconst P: &str = r#"\nimport os\nurl = §\n"#;\n'),
    ("rs", 'macro_rules! m { () => { r#"\n§\n"# } }\n/* a /* b */\n§\n*/\n'),
    ("py", 'N = 4 // 2; DOC = """\n§\n"""\n'),
    ("py", 'import os\nu = f"{os.environ["H"]} §"\n'),
    ("c", "#if 0\nconnect to §\n#endif\n"),
    ("h", "#if 0\n§;\n#endif\n"),
    ("c", "#ifdef NOTES\nconnect to §\n#endif\n"),
    ("c", '#define HELP "see /* §" \\\n  "§"\n'),
    ("c", 'char *s = R"(\n§;\n)";\n'),
    ("py", 'x = """\n\n§\n'),
    ("js", "x = `\n\n§\n"),
    ("java", "/* notes\n\n§;\n"),
    ("go", "package a\nvar x = `\n\n§\n"),
]
SECRET = fake(12) + "7"
FORMS = [
    f"postgres://app:{SECRET}@db.example.com/shop",
    f"host=db password={SECRET} user=app",
    f"password={SECRET}",
    f"Authorization: Bearer {SECRET}{SECRET}",
    f"curl -u app:{SECRET} https://example.com",
    f"SG.{SECRET}{fake(9)}.{SECRET}{fake(30)}",
]


@pytest.mark.parametrize(("suffix", "template"), AWKWARD)
@pytest.mark.parametrize("form", FORMS)
def test_no_shape_of_file_hides_a_secret_from_the_graph(suffix, template, form):
    source = template.replace("§", f"{form} ")
    [read] = read_files([(f"a.{suffix}", source.encode())], Redacting(False, False))
    stored = zlib.decompress(read.source).decode()
    assert SECRET not in stored
    assert stored.count("\n") == source.count("\n")


def test_harmless_lookalikes_are_not_parsed():
    source = 'password = self.get_password()\ntoken: Token = lexer.next("key")\n'
    assert redact(source, passages=pytest.fail) == (source, 0)


def test_a_secret_ends_with_its_string():
    assert redacted(f'f(password="{PASSWORD}\\\\", a=g("x"))') == 'f(password="§", a=g("x"))'


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_token_or_key_goes_even_without_quotes(suffix):
    assert redacted(f"x = {TOKEN}\n" + "\n".join(KEY), suffix) == "x = §\n§" + "\n" * (len(KEY) - 1)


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
@given(
    st.sampled_from(SUFFIXES),
    st.lists(
        st.sampled_from([*(text for _, text in CODE + LITERALS), *KEY, *"\n\"'`\\#/{}é😀"]), max_size=8
    ).map("".join),
)
def test_any_source_keeps_its_lines_and_settles(suffix, template):
    passages = partial(passages_in, f"a.{suffix}")
    source = template.replace("§", PASSWORD)
    result, _ = redact(source, passages=passages)
    assert result.count("\n") == source.count("\n")
    assert redact(result, passages=passages) == (result, 0)


def test_a_damaged_copy_of_the_provider_rules_is_replaced(tmp_path):
    script = f"from teamlore.redaction import redact; print(redact('pul-{fake(40, '0123456789abcdef')}')[0])"
    for damage in (None, None, b"[]", b'[{"id": "'):
        for file in tmp_path.iterdir():
            file.write_bytes(damage or file.read_bytes())
        environment = {**os.environ, "TEAMLORE_CACHE": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert printed == "[REDACTED:pulumi-api-token]\n"
