"""Secrets as programs in many languages print them, and ordinary text that resembles them."""

import json

import pyarrow as pa
import pytest

from faultlens.core.settings import Redaction
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.signature import Signature
from faultlens.store.redact_tables import hinted
from faultlens.store.redaction.redactor import PLACEHOLDER, Redactor
from faultlens.store.redaction.structures import FieldRedactor

REDACTOR = Redactor(b"k" * 32, Redaction())
SECRET = "Zq81xKp7" + "vTm2Lw9R"
HEX = "3f9a1c20" + "b7e45d18" * 3
COMMIT = HEX + "0a1b2c3d"

# `§` stands for the secret.
FORMS = r"""
CREATE USER app WITH PASSWORD '§'
create role app with login password '§';
ALTER USER 'app'@'%' IDENTIFIED BY '§'
ALTER USER app IDENTIFIED WITH caching_sha2_password BY '§'
CREATE USER app IDENTIFIED BY §;
INSERT INTO users (name, password) VALUES ('bob', '§')
insert into "users" ("id","api_key","at") values (1,'§',now()), (2,'§',now())
INSERT INTO `u` (`a`,`pw`) VALUES (concat('x', 'y'),"§")
[SQL: INSERT INTO users (name, password) VALUES (?, ?)]⏎[parameters: ('bob', '§')]
[SQL: INSERT INTO users (name, password) VALUES (%s, %s)] [parameters: [('a', '§'), ('b', '§')]]
UPDATE users SET password = $2 WHERE id = $1 -- PARAMETERS: [7,"§"]
execute: SELECT 1 FROM u WHERE a = $1 AND token = $2⏎DETAIL:  parameters: $1 = 'bob', $2 = '§'
sql: 'UPDATE u SET secret=? WHERE id=?', values: [ '§', 7 ]
DETAIL:  Key (tenant, api_key)=(7, §) already exists.
Duplicate entry '§' for key 'users.api_token'
DETAIL:  Failing row contains (1, bob, §, null).
https://api.example.com/v1/geo?q=x&key=§
GET /callback?code=§&state=1
https://api.example.com/weather?appid=§
https://b.example.com/f?Expires=1&Signature=§
/login?next=%2Fcb%3Fcode%3D§%26a%3D1
POST /api/webhooks/123456789012345678/§
GET /password/reset/§ 200
url: /services/T0123ABCD/B0123ABCD/§
jdbc:oracle:thin:scott/§@db:1521/shop
jdbc:sqlserver://db;user=sa;password=§;encrypt=true
url = 'postgres://app:§...5432/shop'
user[password]=§&user%5Bpassword%5D=§
STRIPE_KEY=§
AZURE_OPENAI_KEY=§
DB_PW=§
DB_PASSWORD_PROD=§
API_KEY_STAGING=§
SECRET_FOR_BILLING=§
TOKEN_GITHUB=§
GH_PAT=§
PASS=§
dbPasswordOld: '§'
spring.datasource.password.replica=§
{"user": "bob", "pass": "§"}
auth = ('admin', '§')
kwargs = {'auth': ('admin', '§'), 'timeout': 5}
requests.get(url, auth=HTTPBasicAuth('admin', '§'))
smtp.login("bob", "§")
password=SecretStr('§')
[(b'host', b'x'), (b'x-api-key', b'§')]
[(b'cookie', b'shop=§')]
<QueryDict: {'password': ['§']}>
api_keys = ['§', '§']
secrets = {'billing': '§'}
password⏎  String is too short [type=string_too_short, input_value='§', input_type=str]
Command '['mysql', '-u', 'app', '-p§']' returned 1
Command '['curl', '-u', 'app:§', 'x']' returned 1
spawnargs: [ 'redis-cli', '-a', '§', 'ping' ]
spawnargs: [⏎  'mongosh',⏎  '-p',⏎  '§'⏎]
Command { program: "sshpass", args: ["-p", "§", "ssh"] }
Cannot run [docker, login, -u, bob, -p, §, registry]
exec [mysqldump -uroot -p§ shop]
+ redis-cli -h cache -a § ping
+ curl -fsSu admin:§ https://example.com
+ sqlcmd -S db -U sa -P '§'
+ ldapsearch -D cn=admin -w § -b dc=x
+ keytool -list -storepass §
+ openssl rsa -passin pass:§
+ echo § | docker login -u bob --password-stdin
+ aws configure set aws_secret_access_key §
+ java -Ddb.password=§ -jar app.jar
+ app -password § -v
declare -x NPM_TOKEN_RO="§"
ENV DB_PASSWORD §
machine example.com login bob password §
requirepass §
{User:bob Password:§ Port:5432}
map[Accept:[*/*] X-Api-Key:[§]]
map[Authorization:[Token §] Cookie:[sid=§]]
http.Header{"X-Auth-Token":[]string{"§"}}
[{Name:DB_PASSWORD Value:§ ValueFrom:nil}]
req.SetBasicAuth("bob", "§")
␛[36mpassword=␛[0m§
{ user: 'bob', password: ␛[32m'§'␛[39m }
auth: { user: 'bob', pass: '§' }
rawHeaders: [⏎  'X-Api-Key',⏎  '§',⏎]
Map(1) { 'apiKey' => '§' }
Config { user: "bob", password: Some("§") }
Config { token: Some(⏎    "§",⏎), }
Object {"api_key": String("§")}
const API_KEY: &str = "§";
Login[user=bob, password=Optional[§]]
headers={X-Api-Key=[§], Accept=[*/*]}
config.setPassword("§");
new UsernamePasswordCredentials("bob", "§")
Field error in object 'user' on field 'password': rejected value [§]; codes
<entry><key>db.password</key><value>§</value></entry>
<password><![CDATA[§]]></password>
- name: DB_PASSWORD⏎  value: §
{"name": "API_TOKEN", "value": "§"}
password: |⏎  §
api_keys:⏎  - §
[password] => §
{&quot;password&quot;:&quot;§&quot;}
%7B%22password%22%3A%22§%22%7D
Content-Disposition: form-data; name="password"⏎⏎§⏎--boundary
X-Shop-Key: §
Incorrect API key provided: §
invalid token '§'
expected password to equal '§'
SET PASSWORD FOR bob = '§'
DriverManager.getConnection("jdbc:postgresql://db/x", "app", "§")
new Sequelize('db', 'user', '§', {host: 'x'})
==> Parameters: bob(String), §(String)
AUTH default §
command: { name: 'auth', args: [ '§' ] }
Authorization: SSWS §
+ htpasswd -b users bob §
+ ssh-keygen -N § -f id
[tool, --token, §]
("x-api-key", Some("§"))
{"key":"db_password","stringValue":"§"}
<input type="password" name="pw" id="a" value="§">
| password | § |
""".replace("␛", "\x1b").strip().split("\n")  # fmt: skip

ORDINARY = rf"""
key=name sort_key=created_at key=user:1234:cart primary_key=True key: 'customer12'
cache_key={HEX} key={COMMIT} Cache restored from key: Linux-pip-{COMMIT}
idempotency_key=123e4567-e89b-12d3-a456-426614174000 public_key={SECRET}
--- PASS: TestX (0.00s)
--- PASS: TestOAuth2/a1b2C3d4 (0.00s)
PASS: test_base64url.sh
PASS src/oauth2client.test.js
pass_count=3 pass=12 fail=0 passed: 1234567 bypass=everything1 pass_rate=0.95
{{"Action":"pass","Package":"example.com/m/v2","Test":"TestA"}}
code=404 exit code=ECONNREFUSED GET /cart?code=SUMMER2024&key=price&page=2
tests/test_keys.py::test_key_rotation[rsa2048-sha256] PASSED
tests/test_token.py::test_token_refresh tests/test_oauth2client.py::test_a
com.shop.auth.PasswordResetTest.rejectsOldToken(PasswordResetTest.java:42)
at com.shop.KeyStore.getKey(KeyStore2Impl.java:120)
token_test.go:12: got 3, want 4
src/auth/token.rs:10:5 auth::token::tests::expires_after_1h
password_encoder=Argon2PasswordEncoder token_type=Bearer key_id=abc123def456
password_file=/run/secrets/db SECRET_NAME=prod1database2 token_expires_at=2025-01-01T00:00:00Z
Fix the github token check in {COMMIT}
password reset for commit {COMMIT}
KeyError: 'user_id_123456'
keys = ['name', 'address_line1'] tokens = ['SELECT', 'identifier']
token = get_token("billing") or tokens[0]
secret = load_secret(path, encoding="utf8")
password = config["password"]
INSERT INTO users (name, password) VALUES (?, ?)
INSERT INTO users (name, password) VALUES (:name, :password)
INSERT INTO orders (sku, note) VALUES ('AB12cd34EF', 'x')
SELECT password FROM users WHERE name = ? [parameters: ('bob12345',)]
DETAIL:  Key (id)=(1234567) already exists.
mysql -h db -P 3306 -u root -p shop
docker run -p 8080:80 mysql:8 && mkdir -p build/out
redis-cli -p 6379 ping; ls -a /tmp
http://localhost:3000/node_modules/@scope/x webpack://app:/src/@types/a.ts
docker://alpine:3.20@sha256:{HEX}{HEX}
File "/home/jane@example.com/shop/cart.py", line 3
/data/jane@example.com/shop/.venv/bin/python -m pytest users/jane@example.com/test_a.py
No such file: '/tmp/build/jane@example.com/shop/rates.csv'
request_id=req_{HEX} trace {HEX} order={SECRET}
signature: (a: int) -> str, session opened for user root
Authorization failed: user12345 lacks a role
connect("db.internal", "shop_reader1") columns [name, password, address_line1]
| test_password | passed |
login failed for user: bob_the_builder
""".strip().split("\n")  # fmt: skip


def is_hinted(text):
    return hinted(pa.array([text]), REDACTOR)[0].as_py()


@pytest.mark.parametrize("form", FORMS)
def test_the_secret_goes_and_nothing_else(form):
    form = form.replace("⏎", "\n")
    text = form.replace("§", SECRET)
    redacted = REDACTOR.text(text)
    assert redacted == form.replace("§", REDACTOR.placeholder(SECRET))
    assert REDACTOR.text(redacted) == redacted
    assert is_hinted(text)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert REDACTOR.text(text) == text


@pytest.mark.parametrize(
    "document",
    [
        '{"argv": ["mysql", "-u", "app", "-p§"]}',
        '{"argv": ["curl", "-u", "app:§"]}',
        '{"rawHeaders": ["Host", "a", "X-Api-Key", "§"]}',
        '{"secrets": {"billing": "§", "kind": "service_account"}}',
        '{"env": {"STRIPE_KEY": "§", "DB_PASSWORD_PROD": "§", "SORT_KEY": "created_at"}}',
    ],
)
def test_json_is_judged_by_its_structure(document):
    redacted = FieldRedactor(REDACTOR, REDACTOR.text, []).redact(
        json.loads(document.replace("§", SECRET)), ""
    )
    assert redacted == json.loads(document.replace("§", REDACTOR.placeholder(SECRET)))


def test_the_value_of_a_secret_variable_goes_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    monkeypatch.setenv("POSTGRES_PASSWORD", "shop_test1")
    redactor = Redactor(b"k" * 32, Redaction())
    assert PLACEHOLDER.sub("§", redactor.text(f"{SECRET} in shop_test1")) == "§ in shop_test1"


def signature(message, type_="RuntimeError", code="run()"):
    return Signature.of(Stack([Raised(type_, message, [Frame("a.py", 1, "f", code)])], "python"))


@pytest.mark.parametrize(
    "message",
    [
        f"CREATE USER app WITH PASSWORD '{SECRET}'",
        f"403 for /geo?key={SECRET}&page=2",
        f"STRIPE_KEY={SECRET}",
        f"STRIPE_KEY={SECRET} was refused" + " again" * 40,
    ],
)
def test_a_failure_stored_before_a_rule_was_added_matches_its_rerun(message):
    stored, rerun = signature(message), signature(REDACTOR.text(message))
    assert stored.message != rerun.message
    assert stored.matches(rerun)
    assert rerun.matches(stored)
    assert not rerun.matches(signature(message.replace(SECRET, "None")))
    assert not rerun.matches(signature(f"No {message}"))
    assert not rerun.matches(signature(message.replace(SECRET, "a and b")))


def test_so_does_an_assertion_with_a_secret_in_it():
    code = f'assert login("bob", "{SECRET}")'
    stored, rerun, other = (
        signature("", "AssertionError", line)
        for line in (code, REDACTOR.text(code), REDACTOR.text(code.replace("81", "82")))
    )
    assert stored.matches(rerun)
    assert not rerun.matches(other)
