import base64
import json
import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.credential_files import redactor_for
from agentscope.model.step import Step
from agentscope.redact import Redactor

# Decoys, put together here so that no scanner takes this file for a leak.
RANDOM = "Zq8" + "xW3vT7nB5mK2pL9dR4sF6hJ1cY0gA8eU7i"
GITHUB = "ghp" + "_" + RANDOM
KEY_LINES = ["b3BlbnNzaC1rZXktdjEAAAAABG5vbmU" + RANDOM, RANDOM[::-1] + "/+", "AAA="]
PRIVATE_KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])


@pytest.fixture
def redactor():
    return Redactor({})


COMMANDS = [
    ("gh auth login --with-token {}", GITHUB),
    ("echo {}", "sk-" + "ant-api03-" + RANDOM),
    ("echo {}", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("echo {}", "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0In0." + RANDOM),
    ("git clone https://me:{}@git.example/a.git", "hunter"),
    ("psql postgres://app:{}@db.test:5432/app", "p@ss%21word"),
    ("git clone https://x-access-token:{}@git.example/a.git", GITHUB),
    ("curl -H 'Authorization: Bearer {}' https://api.test", RANDOM),
    ('curl -H "Authorization: Basic {}" https://api.test', "dXNlcjpwYXNzd29yZA=="),
    ("curl -H 'X-Api-Key: {}' https://api.test", RANDOM),
    ("curl -H 'Cookie: theme=dark; session={}' https://api.test", RANDOM),
    ("curl -s -u admin:{} https://api.test", "hunter"),
    ("curl -su 'admin:{}' https://api.test", "hunter"),
    ("curl 'https://api.test/v1?key={}&alt=sse'", RANDOM),
    ("curl 'https://api.test/v1?a=1&access_token={}'", RANDOM),
    ("curl -d 'user=me&password={}&next=1' https://api.test", "hunter"),
    ("""curl -d '{{"password": "{}", "user": "me"}}' https://api.test""", "correct horse"),
    ("env PGPASSWORD={} psql", "hunter"),
    ("env DB_PASS='{}' ./migrate", "correct horse"),
    ("env AWS_SECRET_ACCESS_KEY={} aws s3 ls", "/" + RANDOM + "+"),
    ("tool --password {} --verbose", "hunter"),
    ("tool --password '{}' --verbose", "correct horse"),
    ('tool --db-password="{}" --verbose', "it's mine"),
    ("tool --api-key={}", RANDOM),
    ("mysql -u root -p{} shop", "hunter"),
    ("mysql -h mysql.internal -p{} shop", "hunter"),
    ("curl -H 'Accept: a/b; q=1' 'https://api.test?a=1&b=2' -u me:{}", "hunter"),
    ("git push https://{}@git.example/a.git", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
    ("sshpass -p {} ssh host", "hunter"),
    ("docker login -u me -p {} registry.test", "hunter"),
    ("openssl rsa -passin pass:{} -in a.pem", "hunter"),
    ("npm config set //registry.test/:_authToken {}", RANDOM),
]


@pytest.mark.parametrize(("template", "secret"), COMMANDS)
def test_a_command_is_redacted_alike_in_its_step_its_argv_and_a_wrapper(redactor, template, secret):
    command = template.format(secret)
    redacted = redactor.text(command)
    assert secret[-6:] not in redacted
    before, after = template.format("\0").split("\0")
    assert redacted.startswith(before.partition("theme")[0])
    assert redacted.endswith("REDACTED" + after)
    assert redactor.text(redacted) == redacted

    def argv(words):
        return [word.decode() for word in redactor.argv([word.encode() for word in words])]

    assert argv(shlex.split(command)) == shlex.split(redacted)
    assert argv(["bash", "-c", command])[2] == redacted
    assert argv(["bash", "-c", f"eval {shlex.quote(command)}"])[2] == f"eval {shlex.quote(redacted)}"


@pytest.mark.parametrize(
    "text",
    [
        f"[default]\naws_secret_access_key = {RANDOM}\n",
        f"db:\n  password: {RANDOM}\n",
        f'os.environ["API_TOKEN"] = "{RANDOM}"',
        f"machine git.example\n  login me\n  password {RANDOM}",
        f'{{"auths": {{"registry.test": {{"auth": "{RANDOM}"}}}}}}',
        json.dumps(json.dumps({"client_secret": RANDOM})),
        json.dumps(f"found:\n{GITHUB}"),
        PRIVATE_KEY,
        json.dumps({"private_key": PRIVATE_KEY}),
        "\n".join(f"{number:6}→{line}" for number, line in enumerate(PRIVATE_KEY.splitlines())),
    ],
)
def test_secrets_in_file_contents(redactor, text):
    redacted = redactor.text(text)
    assert "REDACTED" in redacted
    assert RANDOM not in redacted
    assert RANDOM[::-1] not in redacted
    assert KEY_LINES[-1] not in redacted


@pytest.mark.parametrize(
    "text",
    [
        "client.create(max_tokens=5, eos_token='<|end|>', sort_key='column1')",
        "git checkout 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "cat /srv/task-0123456789abcdef0123456789/sk-learn-intro-2024-notebook.txt",
        "def login(user: str, password: str, token: Token2Factor | None = None):",
        "self.password = password; connect(password=db_pw, token=settings.oauth2_token)",
        "token = make_token2(); secret = config2['secret']",
        "The password: it must be long. Use the --password option, or a bearer token.",
        'PGPASSWORD=$DB_PASSWORD psql; tool --password "$PW" --token "$(cat t1)"',
        "git clone https://me:${TOKEN}@git.example/a.git ssh://git@git.example:22/a http://a.test:80/@me",
        'grep "password=" a.txt; echo "done"',
        "TOKEN=/home/u1/.aws/credentials; tool --password-file p1.txt --credentials creds1.json",
        "pytest -k test_password tests/test_auth.py::test_token2 tests/auth::test_login_2fa",
        "docker run -u 1000:1000 -p 80:80 mysql; mkdir -p data; mysql -P 3306 -p shop",
        "curl -O https://a.test/f && docker run -u 1000:1000 app; mysql shop; mkdir -pv data",
        "psql --no-password shop; first_pass=compile; cache_key=v2-linux-x86",
        'ENV_API_KEY = "VENDOR_API_KEY"',
        "if password == other_value1: pass",
        "PWD=/home/u1 OLDPWD=/tmp npm_config_cache=/tmp/c1",
    ],
)
def test_ordinary_text_is_untouched(redactor, text):
    assert redactor.text(text) == text


def test_values_of_secret_variables_are_redacted_anywhere():
    environ = {
        "MY_API_KEY": "plain-4f9c2a7e",
        "PGPASSWORD": "postgres",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/app1/key.json",
        "BUILD": "build-12345678",
    }
    text = "echo plain-4f9c2a7e postgres /etc/app1/key.json build-12345678"
    assert Redactor(environ).text(text) == text.replace("plain-4f9c2a7e", "REDACTED")


def test_a_step_keeps_valid_json_and_becomes_valid_utf8(redactor):
    arguments = {"command": f"echo {GITHUB}", "password": "hunter", "argv": ["x", "--password", "hunter"]}
    step = Step(kind="tool", key="\ud800", arguments=json.dumps(arguments), result=f"\udc80 {GITHUB}")
    redacted = redactor.step(step)
    assert json.loads(redacted.arguments) == {
        "command": "echo ghp_REDACTED",
        "password": "REDACTED",
        "argv": ["x", "--password", "REDACTED"],
    }
    assert (redacted.key, redacted.result) == ("\\ud800", "\\udc80 ghp_REDACTED")
    assert GITHUB in step.result


FRAGMENTS = ["password", "--token", "=", ": ", " ", "'", '"', "\\", "sk-", "eyJ", "://", "@", "curl", "-u",
             "é", "mysql", "-p", "Bearer ", "PRIVATE KEY-----\n", RANDOM, "a", "\n"]  # fmt: skip
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(texts, min_size=1, max_size=4))
def test_any_text_keeps_its_arguments_and_its_encoding(words):
    redactor = Redactor({})
    redacted = redactor.argv([word.encode() for word in words])
    assert len([word.decode() for word in redacted]) == len(words)
    assert len(
        json.loads(redactor.step(Step(kind="tool", key="", arguments=json.dumps(words))).arguments)
    ) == len(words)


@pytest.mark.parametrize(
    "unit", ["sk-", "eyJ", "password='", "token=", "://a:", "curl -", "PRIVATE KEY-----\n"]
)
def test_hostile_repetition_ends(redactor, unit):
    assert redactor.text(unit * 5_000 + "\n\n.").endswith("\n\n.")


def lines(name):
    """In these files, ¶ stands for a line break."""
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line.replace("¶", "\n") for line in text.splitlines()]


def test_a_secret_is_found_by_its_context():
    texts = [
        it.replace("@RANDOM", RANDOM).replace("@WORD", "swordfishtaco") for it in lines("secret_lines.txt")
    ]
    redacted = [Redactor({}).text(text) for text in texts]
    assert [text for text in redacted if RANDOM[-8:] in text or "swordfish" in text] == []


def test_ordinary_lines_stay_readable():
    assert [text for text in lines("ordinary_lines.txt") if Redactor({}).text(text) != text] == []


@pytest.mark.parametrize(
    "template",
    [
        'export API_TOKEN="@"\r\n',
        "\ufeffSECRET_KEY_BASE = @ # live\n",
        '{"a":1,"client_secret":"@","b":"x"}',
        '[registry]\ntoken = """@"""\n',
        "<server><password>@</password></server>",
        'machine a login b password "@"\n',
        "a:5432:b:c:@\n",
        "user,password\nme,@\n",
        "passwords:\n  - @\n",
        '{"api_keys": ["@"]}',
        "@\n",
    ],
)
def test_any_value_of_a_credential_file_is_learned(template):
    for value in (RANDOM, "swordfishtaco", "ab3&Xy;k!Rest", "$uP3rSecr3t", "contraseña-Ñ9ü", "my.pass.word"):
        redactor = Redactor({})
        redactor.learn_file(template.replace("@", value).encode())
        assert redactor.text(f"a {value} b") == "a REDACTED b"


def test_a_password_that_is_an_ordinary_name_is_not_sought_elsewhere(redactor):
    redactor.keep_readable(["/home/me/inventory"])
    names = ["inventory", "postgres", "test_password", "authorized_keys", "aws/credentials", "shopadmin"]
    redactor.learn_file("".join(["DB_USER=shopadmin\n", *(f"PASSWORD={name}\n" for name in names)]).encode())
    redactor.learn_file(f"TOKEN=myproject-{RANDOM}\nPASSWORD=swordfish\n".encode())

    text = " ".join([*names, "myproject-docs", "swordfishing"])
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "name", [GITHUB, f"f.zip?access_token={RANDOM}&v=2", f"token={RANDOM}", "dump-hunter22.sql", "a b"]
)
def test_a_path_reads_the_same_alone_in_a_text_and_among_many(name):
    environ, path = {"DB_PASSWORD": "hunter22"}, f"/srv/{name}/a.txt"
    redacted = Redactor(environ).path(path)

    assert RANDOM not in redacted and "hunter22" not in redacted and redacted.endswith("/a.txt")
    assert Redactor(environ).text(f"cat '{path}'") == f"cat '{redacted}'"
    changed = Redactor(environ).changed_names([b"srv", name.encode(), b"a.txt"])
    assert changed.get(name.encode(), name.encode()).decode() == redacted.split("/")[2]


def test_a_policy_stays_valid(redactor):
    policy = (
        f"secrets = ['*.key2']\nregistries = ['https://u:{RANDOM}@a.test'] # it's\n"
        f'[[rule]]\nsql = """\nFROM steps WHERE text = \'{RANDOM}\' -- \\"a\\"\n"""\n'
    )
    assert tomllib.loads(redactor.toml(policy)) == tomllib.loads(policy.replace(RANDOM, "REDACTED"))


def test_ordinary_settings_of_a_credential_file_stay_readable(redactor):
    settings = (
        "CHECK=tests/test_calc2.py::test_add_2numbers\nLLM=gpt-4o-mini-2024-07-18\nOUT=build2024output\n"
        "COLOR=#ff00aa11\nGLOB=tests/**/*.py\nAUTH_MODULE=authentication_v2\nPASSWORD_VALIDATOR=strict_checks\n"
    )
    redactor.learn_file(f"{settings}ACME={RANDOM.lower()}\n".encode())
    assert redactor.text(settings + RANDOM.lower()) == settings + "REDACTED"


def test_the_rest_of_a_partly_redacted_value_is_redacted(redactor):
    redactor.learn_file(b"PASSPHRASE=lantern mango river stone\n")
    assert "mango" not in redactor.text("PASSPHRASE=REDACTED mango river stone")
    assert redactor.text("a mango river stone") == "a mango river stone"


def test_colours_are_dropped_only_where_they_hide_a_secret(redactor):
    assert redactor.text("DB_\x1b[01;31mPASSWORD\x1b[m\x1b[K=hunter") == "DB_PASSWORD=REDACTED"
    assert redactor.text("\x1b[32m3 passed\x1b[0m") == "\x1b[32m3 passed\x1b[0m"


@pytest.mark.parametrize(
    ("command", "printed", "is_learned"),
    [
        ("aws configure get aws_secret_access_key", RANDOM, True),
        ("kubectl get secret db -o jsonpath='{.data.password}' | base64 -d", "swordfishtaco", True),
        ('echo "$DB_PASSWORD"', "plum tree gate", True),
        ("grep ^ACME .env | cut -d= -f2", RANDOM, True),
        ("echo $DB_PASSWORD | docker login --password-stdin", "Login Succeeded", False),
        ("jq -r .version package.json", "1.22.3-beta4", False),
        ("cut -d= -f1 .env", "DATABASE_URL", False),
        ("grep -v PASSWORD .env | cut -d= -f2", "gpt-4o-mini-2024", False),
        ("cut -d: -f1 .pgpass", "db1.internal.example", False),
    ],
)
def test_a_value_printed_without_its_name(command, printed, is_learned):
    step = Step(kind="tool", key="", action="shell", command=command, result=f"{printed}\n")
    assert (redactor_for(None, [step], {}).text(printed) == "REDACTED") == is_learned


@pytest.mark.parametrize(
    ("setting", "is_learned"),
    [
        ("ACME=velvetmoon42", True),
        ("ACME=Velvet-Moon-42", True),
        ("ACME=3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c", True),
        ("CARD_PIN=80417395", True),
        ("AZURE_TENANT=3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c", False),
        ("RUNTIME=graalvm21", False),
        ("BASE=ubuntu2204", False),
        ("DB_USER=reporting22", False),
        ("STARTED=20310417", False),
    ],
)
def test_a_value_whose_name_suggests_no_password(redactor, setting, is_learned):
    redactor.learn_file(f"{setting}\n".encode())
    assert (redactor.text(setting.partition("=")[2]) == "REDACTED") == is_learned


def test_a_known_passphrase_is_found_as_the_shell_passes_it(redactor):
    redactor.learn_file(b'PASSPHRASE="lantern \\$mango river"\n')
    assert redactor.words(["echo", "lantern", "$mango", "river", "a"]) == ["echo", *["REDACTED"] * 3, "a"]


def test_a_known_value_is_found_reversed(redactor):
    redactor.learn_file(f"API_KEY={RANDOM}\n".encode())
    assert redactor.text(f"a {RANDOM[::-1]}") == "a REDACTED"


def test_a_private_key_in_wrapped_base64(redactor):
    assert redactor.text(base64.encodebytes(PRIVATE_KEY.encode()).decode() + "done") == "REDACTED\ndone"


def test_a_netrc_of_one_line_keeps_its_host(redactor):
    redactor.learn_file(b"machine ftp.example login bot password swordfishtaco\n")
    assert (
        redactor.text("machine ftp.example login bot swordfishtaco")
        == "machine ftp.example login bot REDACTED"
    )


def test_a_text_or_path_that_was_clean_is_not_once_its_value_is_learned(redactor):
    value = "plum-orchard-kettle"

    def redacted():
        return redactor.text(f"echo {value}"), redactor.raw_path(f"/tmp/{value}".encode())

    assert redacted() == (f"echo {value}", f"/tmp/{value}".encode())
    redactor.learn_environment({"DB_PASSWORD": value})
    assert redacted() == ("echo REDACTED", b"/tmp/REDACTED")
