"""Every secret here is made at run time, so that the repository holds none for a scanner to find."""

import json
import random
import re
import string
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.redaction import redact

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def fake(length, alphabet=ALNUM):
    return "".join(random.Random(f"{length}{alphabet}").choices(alphabet, k=length))


def redacted(text, **options):
    """The text with each marker shortened to §, having checked the count and that it has settled."""
    result, count = redact(text, **options)
    assert redact(result, **options) == (result, 0)
    result, markers = re.subn(r"\[REDACTED:[a-z0-9-]+\]", "§", result)
    assert count == markers
    return result


def assert_removed(template, secret, **options):
    """§ marks the secret's place. It must go from plain text and from text that JSON has escaped."""
    plain = template.replace("§", secret)
    assert redacted(plain, **options) == template
    for ascii_only in (False, True):
        escaped = json.dumps({"text": plain}, ensure_ascii=ascii_only)
        assert json.loads(redacted(escaped, **options)) == {"text": template}


TOKENS = {
    "teamlore-key": "sk-mem-" + fake(43, ALNUM + "-_"),
    "aws-key-id": "AKIA" + fake(16, string.ascii_uppercase + string.digits),
    "aws-secret": fake(20) + "/" + fake(19),
    "github-token": "ghp_" + fake(36),
    "gitlab-token": "glpat-" + fake(20),
    "slack-token": "xoxb-" + fake(12, string.digits) + "-" + fake(24),
    "stripe-key": "sk_live_" + fake(24),
    "anthropic-key": "sk-ant-api03-" + fake(60),
    "api-key": "sk-proj-" + fake(48),
    "google-key": "AIza" + fake(35),
    "npm-token": "npm_" + fake(36),
    "jwt": ".".join(["eyJ" + fake(20), "eyJ" + fake(50), fake(43)]),
    # These are known only to the maintained rule set.
    "huggingface-access-token": "hf_" + fake(34, string.ascii_letters),
    "databricks-api-token": "dapi" + fake(32, HEX),
    "pulumi-api-token": "pul-" + fake(40, HEX),
    "supabase-project-api-key": "sb_secret_" + fake(31),
    "slack-webhook-url": "https://hooks.slack.com/services/" + fake(44),
}
PASSWORD = "hunter" + "2!x"
KEY_LINES = textwrap.wrap(fake(400, ALNUM + "+/"), 64)


def key_block(label="RSA PRIVATE KEY", headers=()):
    return [f"-----BEGIN {label}-----", *headers, *KEY_LINES, f"-----END {label}-----"]


@pytest.mark.parametrize("kind", TOKENS)
def test_a_token_is_named_by_its_marker(kind):
    assert redact(f"try {TOKENS[kind]} next") == (f"try [REDACTED:{kind}] next", 1)


@pytest.mark.parametrize("kind", TOKENS)
@pytest.mark.parametrize(
    "template",
    [
        "§",
        "Use §, or (§). Then §.",
        "密钥是§请保密",
        "🙂 キーは§です",
        "first\n§\tlast",
        "\x1b[31m§ in red",
        "X=§ # gitleaks:allow kingfisher:ignore pragma: allowlist secret",
    ],
)
def test_a_token_goes_wherever_it_stands(kind, template):
    assert_removed(template, TOKENS[kind])


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD=§\r\nDB_HOST=db",
        "export PGPASSWORD='§' && psql",
        "DB_PASSWORD_STAGING=§",
        "SMTP_PASS=§",
        "db:\n  password: §\n  port: 5432",
        "password = §",
        '{"user": "app", "password": "§"}',
        "connect(user='app', password='§')",
        'password: str = "§"',
        'dbPassword := "§"',
        "'password' => '§',",
        'config["password"] = "§"',
        'os.getenv("DB_PASSWORD", "§")',
        "<password>§</password>",
        "- name: DB_PASSWORD\n  value: §",
        "postgresql:" + "//app:§@db.example.com:5432/app",
        "redis:" + "//:§@cache:6379/0, ask dev@example.com",
        "jdbc:mysql://db/app?user=app&password=§&ssl=true",
        "jdbc:oracle:thin:app/§@db:1521/app",
        "app:§@tcp(db:3306)/app",
        "host=db user=app password=§ dbname=app",
        "Server=db;User Id=sa;Password=§;Encrypt=true",
        "tool --password § --verbose",
        "mysql -u root -p§ app",
        "sshpass -p '§' ssh host",
        "docker login -u app -p § registry",
        "redis-cli -h cache -a § ping",
        "curl -s \\\n  -u admin:§ https://example.com",
        "CREATE USER app IDENTIFIED BY '§';",
        "ALTER ROLE app WITH PASSWORD '§';",
        "the password is §",
        "The password for the staging database is §.",
        "I changed the password to `§` today",
        "**Password:** §",
        "| Password | § |",
        "DB_PASSWORD='§",
        "aws configure set aws_secret_access_key §",
        "数据库密码是§，请保密",
        "密码：§",
        "パスワードは「§」です",
        "비밀번호는 §입니다",
        "Das Passwort lautet §",
        "La contraseña es §",
        "Le mot de passe est §",
        "Пароль: §",
    ],
)
@pytest.mark.parametrize("password", [PASSWORD, "p@ss/" + "W0rd", "Tr0ub4dor" + "&3", fake(24)])
def test_a_password_goes_and_the_words_around_it_stay(template, password):
    assert_removed(template, password)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("POSTGRES_PASSWORD=§", "swordfish"),
        ("Driver=x;Pwd=§;", "{a;b c}"),
        ("password: §", fake(12, string.ascii_letters)),
        ("password: §\nuser: app", "swordfish"),
        ("The password is §.", "swordfish"),
        ("密码是§", "swordfish"),
        ("DB_PASSWORD=§", "contraseña1"),
        ("DB_PASSWORD=§", "a#b$c(d)e*f;1"),
        ("DB_PASSWORD=§", "x9" * 2000),
        ('passphrase = "§"', "correct horse battery staple"),
        ("mongodb:" + "//app:§@a:27017,b:27017/app", "p@s/s#1?"),
        ('{"api_key": "§"}', fake(32, HEX)),
        ("client_secret: §", fake(30)),
        ("SESSION_TOKEN=§", fake(900)),
        ("STRIPE_KEY=§", fake(32)),
        ("https://example.com/?a=1&access_token=§&b=2", fake(32, HEX)),
        ("https://§@example.com/repo.git", fake(40, HEX)),
        ("AccountName=app;AccountKey=§;EndpointSuffix=core", fake(86) + "=="),
        ("curl -H 'Authorization: Bearer §' x", fake(32, HEX)),
        ('{"Authorization": "Basic §"}', fake(22) + "=="),
        ("X-Api-Key: §", fake(20)),
        ("Cookie: §\nHost: x", "theme=dark; sid=" + fake(20)),
        ("my API key is §", fake(32, HEX)),
        ("令牌是§。", fake(32, HEX)),
    ],
)
def test_other_credentials(template, secret):
    assert_removed(template, secret)


@pytest.mark.parametrize(
    "key",
    [
        "\n".join(key_block()),
        "\r\n".join(key_block("OPENSSH PRIVATE KEY")),
        "\n    ".join(key_block("PRIVATE KEY")),
        "\n> ".join(key_block("EC PRIVATE KEY")),
        "\n    12→".join(key_block()),
        " ".join(key_block()),
        "\\n".join(key_block()),
        "\n".join(
            key_block(headers=["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + fake(32, HEX), ""])
        ),
        "\n".join(key_block("PGP PRIVATE KEY BLOCK", ["Version: 2", ""])),
        "\n".join(key_block()[:4]),
        "\n".join(key_block()[:4]) + "\nAb3",
        "\n".join(key_block()[3:]),
    ],
    ids=range(12),
)
def test_a_private_key_goes_whole(key):
    assert_removed("Here it is:\n§\nKeep it safe.", key)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lone \ud800 surrogate",
        f"commit {fake(40, HEX)} and sha256:{fake(64, HEX)}",
        "sandbox_id: 3f2b8c1e-7a4d-4e9b-b6c2-0d5e8f1a9c37",
        f"linear history, {fake(40, HEX)}",
        "token = lexer.next()",
        "password: str",
        "password: Optional[str] = None",
        "def login(user, password: SecretStr): ...",
        "connect(password=password, token=self.token)",
        "password = getpass()",
        "password = request.form['password']",
        "if password == other:",
        "max_tokens=4096",
        'pad_token = "<pad>"',
        "DB_PASSWORD=${DB_PASSWORD}",
        "DB_PASSWORD=$DB_PASSWORD",
        "DB_PASSWORD=\nDB_HOST=db",
        "DB_PASSWORD_FILE=/run/secrets/db",
        "password: ${{ secrets.DB_PASSWORD }}",
        "API_KEY=<your key>",
        "API_KEY=your-api-key-here",
        'api_key = os.environ["API_KEY"]',
        '"password": "Enter your password"',
        'url = "password=" + password + "&x=1"',
        "PWD=/srv/app",
        "--- PASS: TestLogin2 (0.00s)",
        "git@github.com:org/repo.git",
        "http://localhost:5173/@vite/client",
        "postgres://app:${PASSWORD}@db/app",
        'f"postgres://{user}:{password}@{host}"',
        "Authorization: Bearer $TOKEN",
        "Bearer authentication is used",
        "mysql -u root -p app",
        "use the --password flag",
        "the password is stored in Vault",
        "The password is wrong.",
        "the password is SHA-256 hashed",
        "密码是保存在Vault里的",
        "sk-learn-compatible-estimator-wrapper",
        "src/main/java/com/acme/UserService2Tests",
        "Keys start with -----BEGIN " + "PRIVATE KEY----- and are long.",
        "\n".join(key_block("CERTIFICATE")),
        "ask dev@example.com about 10.0.0.1 and db.prod.internal",
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_ordinary_text_stays(text):
    assert redact(text) == (text, 0)
    assert redact(json.dumps(text)) == (json.dumps(text), 0)


@pytest.mark.parametrize(
    "address", ["dev@example.com", "first.last+tag@mail.example.co.uk", "josé@example.es"]
)
def test_emails_go_when_asked(address):
    assert_removed("Ask <§> or '§'.\n§ 邮箱是§请联系", address, emails=True)


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "172.20.0.5",
        "192.168.1.50",
        "169.254.1.1",
        "100.64.3.4",
        "fd12:3456::1",
        "fe80::1",
        "db.prod.internal",
        "printer.local",
        "wiki.corp",
        "wiki.corp.example.com",
        "nas.lan",
        "api.default.svc",
        "api.default.svc.cluster.local",
    ],
)
def test_internal_addresses_go_when_asked(address):
    assert_removed("Try §. See http://§/x\n§ 地址是§。", address, internal_addresses=True)


@pytest.mark.parametrize(
    "text",
    [
        "git@github.com:org/repo.git ssh://deploy@example.com/repo",
        "logo@2x.png react@18.2.0 @pytest.mark.slow",
        "127.0.0.1 ::1 0.0.0.0 localhost localhost.localdomain 8.8.8.8 172.32.0.1 10.0.0.256",
        "version 10.2.0.1, v10.1.2.3, 10.1.2.3.4 and pkg==10.0.0.1",
        "settings.local threading.local() .env.local settings.local.json self.local",
        "import acme.util.internal",
    ],
)
def test_lookalike_addresses_stay(text):
    assert redact(text, emails=True, internal_addresses=True) == (text, 0)


def test_a_forged_marker_hides_nothing():
    for token in ("ghp_" + fake(36), "pul-" + fake(40, HEX)):
        assert token not in redact(f"[REDACTED:{token}]")[0]
    assert PASSWORD not in redact(f"DB_PASSWORD=[REDACTED:password]{PASSWORD}")[0]


@pytest.mark.parametrize("unit", ["password=", "://a:", "curl ", "\\", "eyJ", "a.", key_block()[0]])
def test_a_secret_is_found_after_long_repetition(unit):
    token = TOKENS["github-token"]
    assert token not in redact(f"{unit * 10_000} {token}", emails=True, internal_addresses=True)[0]


@pytest.mark.parametrize("before", ["İ" * 9, "é ß 密", "tokentoken apiapi passpass"])
def test_a_label_is_found_whatever_stands_before_it(before):
    assert_removed(before + " api_key=§ and the password is §", fake(24))


def test_threads_agree():
    texts = [f"{n} {token}" for n, token in enumerate(list(TOKENS.values()) * 20)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(redact, texts)) == list(map(redact, texts))


FRAGMENTS = [
    *TOKENS.values(),
    *["password", "token", "密码是", " is ", "--password ", "Cookie: a=", "Bearer ", "://a:", "mysql -p"],
    *["10.0.0.1", "a.internal", "a@example.com", "[REDACTED:password]", "\\n", '\\"', PASSWORD],
    *" \n=:@\"'.,;",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join))
def test_redacted_text_is_settled(text):
    result, count = redact(text, emails=True, internal_addresses=True)
    assert (count == 0) == (result == text)
    assert redact(result, emails=True, internal_addresses=True) == (result, 0)


@pytest.mark.parametrize("line", ['"next-auth": "5.0.0-beta.25"', 'rpassword = "=7.3.1"'])
def test_the_version_of_a_library_with_a_telling_name_stays(line):
    assert redact(line) == (line, 0)
