import base64

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultlens.core.errors import StoreError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store import redact_tables
from faultlens.store.redaction.redactor import PLACEHOLDER, Redactor
from support.secrets import BY_SHAPE, PASSWORD, PRIVATE_KEY, RANDOM_WORD

REDACTOR = Redactor(b"k" * 32, Redaction())

# `@@` stands for the secret.
CONTEXTS = [
    "password=@@",
    "DB_PASSWORD=@@ ./run",
    "export PGPASSWORD='@@'",
    "password: @@",
    "the password is @@ now",
    "first\\npwd=@@",
    "password = @@",
    'password: str = "@@"',
    '{"apiKey": "@@", "n": 1}',
    '{\\"client_secret\\": \\"@@\\"}',
    "{'token': b'@@'}",
    'os.environ["AWS_SECRET_ACCESS_KEY"] = "@@"',
    "assert password == '@@'",
    "User(name=bob, password=@@)",
    "Server=db;Uid=sa;Pwd=@@;Database=shop",
    "GET /cb?access_token=@@&page=2 HTTP/1.1",
    "<password>@@</password>",
    '<property name="db.password" value="@@"/>',
    "X-Api-Key: @@",
    "Authorization: Bearer @@",
    "authorization: token @@",
    "sent Bearer @@ twice",
    "[('X-Auth-Token', '@@')]",
    "Cookie: theme=@@; other=@@",
    "Set-Cookie: id=@@; Path=/; HttpOnly",
    "postgres://shop:@@@db.example.com:5432/shop",
    "redis://:@@@cache:6379",
    "shop:@@@tcp(db:3306)/shop",
    "deploy --token @@ --force",
    "deploy --db-password=@@",
    "Command '['deploy', '--password', '@@']' failed",
    "curl -s -u admin:@@ https://example.com",
    "mysql -u root -p@@ shop",
    "tests/test_a.py::test_login[password=@@]",
    "\x1b[32mpassword=@@\x1b[0m",
]

HARMLESS = [
    "commit 4111111111111111aaaabbbbccccddddeeeeffff, trace 4bf92f3577b34da6a3ce929d0e0e4736",
    "2025-03-01T12:34:56.789012+01:00 2025-03-01 12:34:56 +0000",
    "1750000000 1750000000123 1750000000123456 1750000000123456789 +1750000000123",
    "took 0.4111111111111111 s, 4111111111111112 rows, 1,234,567.89, 1e+1234567890",
    "123e4567-e89b-12d3-a456-426614174000 at 192.168.100.1001 v10.200.3000",
    "sha256:" + "ab12" * 16,
    "ab12" * 16,
    "node_modules/@scope/x@1.2.3/index.js pkg@v1.2.3 x@1.0.0-beta.rc icon@2x.png",
    "/go/pkg/mod/github.com/stretchr/testify@v1.9.0/assert/assertions.go:12",
    "git@github.com:shop/cart.git ssh://deploy@example.com/x http://localhost:8080/a@b",
    "test_token[a-b] test_x.py::test_password test_a@group test_a@db.main test_b[200-300-4000]",
    "tests/test_x.py::test_password: AssertionError",
    "tests/test_x.py::TestToken::test_secret PASSED",
    "--- PASS: TestToken (0.00s)",
    "auth/token.py:12: in token",
    "token = get_token()",
    "password = self.password",
    "password = password1",
    "if token is not None and secret is missing_value:",
    "deploy --token --force",
    'api_key = os.environ["API_KEY"]',
    "connect(user=user, password=password, token=new_token)",
    "def login(password: str, token: Token | None = None) -> Secret:",
    "    password: SecretStr",
    "const token = await fetchToken();",
    "{ password: hashed, token: user.token }",
    'print("password: " + password)',
    'input("Password: ")',
    'url = f"https://{user}:{password}@host/?token={token}"',
    'headers = {"Authorization": f"Bearer {token}"}',
    'if token == "(" or token == "name":',
    'ACCESS_TOKEN = "access_token"',
    'fields = ["password", "first_name", "token", "created_at"]',
    "KeyError: 'password'",
    "InvalidToken: Signature has expired",
    "SyntaxError: Unexpected token: punc",
    "invalid password: too short",
    "error: --password is required",
    "Basic authentication and Bearer tokens",
    "password=None token=${TOKEN} secret=*** api_key=<your key> password=%s",
    "max_tokens=4096 token_count=12 password_length=8 key=value sort_key=created_at",
    "PWD=/home/runner/Work OLDPWD=/tmp",
    "y = x@self.weight",
    'pem.startswith("-----BEGIN ' + 'PRIVATE KEY-----")',
    "task-queue-worker-with-a-long-name sk-learn-compatible-estimator",
]


def hinted(text):
    return redact_tables.hinted(pa.array([text]), REDACTOR)[0].as_py()


@pytest.mark.parametrize("around", ["{}", "saw {}.", "test_x[{}]", "\x1b[31m{}", "a\\n{}"])
@pytest.mark.parametrize(("kind", "secret"), BY_SHAPE, ids=range(len(BY_SHAPE)))
def test_a_value_is_known_by_its_form(kind, secret, around):
    placeholder = REDACTOR.placeholder(secret)
    assert placeholder.startswith(f"[REDACTED:{kind}:")
    assert REDACTOR.text(around.format(secret)) == around.format(placeholder)
    assert hinted(around.format(secret))


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_value_is_known_by_its_context(context):
    text = context.replace("@@", PASSWORD)
    redacted = REDACTOR.text(text)
    assert redacted == context.replace("@@", REDACTOR.placeholder(PASSWORD))
    assert REDACTOR.text(redacted) == redacted
    assert hinted(text)


@pytest.mark.parametrize(
    ("context", "secret"),
    [
        ("password=@@", "swordfish"),
        ("password: @@", "swordfish"),
        ("[db]\npassword = @@\nuser = bob", "swordfish"),
        ("password: @@, user: bob", "swordfish"),
        ("password=@@", "-Pa(ss)w0rd"),
        ("password=@@", "one.two.three"),
        ("password=@@ user=bob", "p@ss&w0rd!#"),
        ('"password": "@@"', 'two \\"words\\"'),
        ("postgres://shop:@@@db/shop", "p@ss:word"),
        ("https://@@@o1.ingest.example.com/2", "0123456789abcdef" * 2),
        ("got Basic @@", base64.b64encode(b"shop:swordfish").decode()),
        ("phone: @@, ok", "020 7946 0958"),
        ("/find?who=@@&n=1", "ada%40example.com"),
        ("key @@", PRIVATE_KEY[:150]),
        ("@@", PRIVATE_KEY.split("\n")[1]),
        ("token=@@", "a1" * 5000),
        ("postgres://app:@@@db/shop", "Zq10xKp7/vTm2"),
        ("postgres://app:@@@db/shop", "Zq10xKp7#vTm2"),
        ("WITH PASSWORD '@@'", "sword''fish"),
        ("INSERT INTO u (a, password) VALUES ('x, y', '@@')", "two words"),
        ("auth=('admin', '@@')", "swordfish"),
        ("DB_PASSWORD_PROD=@@", "swordfish"),
        ("MAILER_KEY=@@", "3f9a1c20" * 4),
        ("/weather?appid=@@", "3f9a1c20" * 4),
        ("/bot123456789:@@/sendMessage", "AA" + RANDOM_WORD[:33]),
        ("customer ssn @@ rejected", "078-05" + "-1120"),
        ("paid from @@ today", "DE89 3704 0044 " + "0532 0130 00"),
        ("row (1, '@@')", "$2b$12$" + RANDOM_WORD[:53]),
        ("GET /users/@@/orders", "jane@example.com"),
        # Only the library knows these.
        ("saw @@.", "lin_" + "api_" + RANDOM_WORD[:40]),
        ("saw\\n@@", "dp." + "pt." + RANDOM_WORD[:43]),
        ("('@@',)", "pul" + "-" + "3f9a1c20b7e45d18" * 2 + "0a1b2c3d"),
    ],
    ids=range(32),
)
def test_awkward_values_go_whole(context, secret):
    text = context.replace("@@", secret)
    assert REDACTOR.text(text) == context.replace("@@", REDACTOR.placeholder(secret))
    assert hinted(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_is_unharmed(text):
    assert REDACTOR.text(text) == text
    assert not REDACTOR.holds_secret(text)


def test_a_secret_goes_where_it_is_repeated_bare_but_a_common_word_does_not():
    assert PASSWORD not in REDACTOR.text(f"{PASSWORD} was refused; password={PASSWORD}")
    assert REDACTOR.text("password=postgres for postgres").endswith("] for postgres")


def test_placeholders_depend_on_the_value_and_on_the_store(tmp_path):
    one, again, other = (Redactor.for_home(Home(tmp_path / name), Redaction()) for name in "aab")
    assert one.text("ada@example.com") == again.text("ada@example.com")
    assert one.text("ada@example.com") != one.text("bob@example.com")
    assert one.text("ada@example.com") != other.text("ada@example.com")


def test_a_damaged_key_is_refused(tmp_path):
    Home(tmp_path).redaction_key.write_bytes(b"")
    with pytest.raises(StoreError, match="damaged"):
        Redactor.for_home(Home(tmp_path), Redaction())


def test_the_users_patterns_and_fields():
    rules = Redaction(patterns=[r"CUST-\d+", r"pin (?P<secret>\d+)", "DACT"], fields=["tax_id"])
    redactor = Redactor(b"k" * 32, rules)
    redacted = redactor.text("CUST-12 pin 99 userTaxId=7 syntax_id=8")
    assert PLACEHOLDER.sub("_", redacted) == "_ pin _ userTaxId=_ syntax_id=8"
    assert redactor.text(redacted) == redacted
    assert redactor.holds_secret('customer = "CUST-12"')


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f'password = "{PASSWORD}"', True),
        ('connect(password="swordfish")', True),
        (f'client = Client("{BY_SHAPE[0][1]}")', True),
        (f'URL = "postgres://shop:{PASSWORD}@db/shop"', True),
        ('author = "ada@example.com"', False),
        ('phone = "+44 20 7946 0958"', False),
        ('errors = {"password": "This field is required"}', False),
        ("login(password=candidate)", False),
    ],
)
def test_source_holds_a_secret_only_as_a_literal_credential(line, expected):
    assert REDACTOR.holds_secret(line) is expected


PIECES = [*CONTEXTS, *HARMLESS, *(secret for _, secret in BY_SHAPE), *"\"'\\ \n=:,@[]", PASSWORD]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join))
def test_redaction_is_idempotent_and_the_hint_misses_nothing(text):
    text = text.replace("@@", PASSWORD)
    redacted = REDACTOR.text(text)
    assert REDACTOR.text(redacted) == redacted
    assert redacted == text or hinted(text)
