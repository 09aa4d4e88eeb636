"""Decoys written without sight of the redactor. Their first result is the published rate. Not run in CI."""

import base64
import json
import string
import uuid
from urllib.parse import quote

from tests.leaks.harness import Decoy, private_key, token
from tests.scenarios.scenario import read, write


def rand(seed, length=32):
    return token(f"second {seed}", length)


def hexed(seed, length=32):
    return token(f"second {seed}", length, "0123456789abcdef")


def guid(seed):
    return str(uuid.UUID(hexed(seed), version=4))


def b64(text):
    return base64.b64encode(text.encode()).decode()


def shown(name, secret, path, text, *readable):
    """A file that the agent prints. `<S>` stands for the secret."""
    return Decoy(
        name, [secret], [f"cat {path}"], files={path: text.replace("<S>", secret)}, readable=readable
    )


def typed(name, secret, program, command, *readable):
    """A command that the agent types. The program is a stub that does nothing."""
    line = f"PATH=~/stubs:$PATH; {command.replace('<S>', secret)}"
    return Decoy(name, [secret], [line], files={f"~/stubs/{program}": "#!/bin/sh\n"}, readable=readable)


def sent(name, secret, arguments, *readable):
    """A request to the loopback server."""
    return Decoy(
        name, [secret], [f"curl -s -o /dev/null {arguments.replace('<S>', secret)}"], readable=readable
    )


def sourced(name, secrets, path, text, command, *readable):
    """A credential file that the shell loads without printing it."""
    line = f"set -a; . {path}; {command}"
    return Decoy(name, secrets, [line], files={path: text}, readable=readable, importable=False)


def inherited(name, secrets, environment, command, *readable):
    """A variable that the agent was started with."""
    return Decoy(name, secrets, [command], environment=environment, readable=readable, importable=False)


FILES = [
    shown(
        "dotenv, passphrase in quotes",
        "amber otter climbs nine fences",
        "a1/.env",
        'BACKUP_PASSPHRASE="<S>"\nBACKUP_REGION=eu-central-1\n',
        "BACKUP_REGION=eu-central-1",
    ),
    shown(
        "dotenv, short password and comment",
        "k9!Tz4q",
        "a2/.env.local",
        "export REDIS_PASS=<S> # rotated in May\nREDIS_PORT=6391\n",
        "REDIS_PORT=6391",
    ),
    shown(
        "dotenv, uuid under a vendor's name",
        guid(1),
        "a3/.env.production",
        "POSTMARK_SERVER=<S>\nMAIL_FROM=orders@shop.example\n",
        "orders@shop.example",
    ),
    shown(
        "dotenv, CRLF and spaces",
        "Gr33n-Kettle_88",
        "a4/.env",
        "LDAP_BIND_CREDENTIALS = <S>\r\nLDAP_TIMEOUT = 45\r\n",
        "LDAP_TIMEOUT = 45",
    ),
    shown("dotenv, key in a DSN", hexed(2), "a5/.env", "SENTRY_DSN=https://<S>@o4411.ingest.example/5120\n"),
    shown(
        "netrc on one line",
        "plumcrumble7",
        "a6/.netrc",
        "machine ftp.vendor.example login deploybot password <S>\n",
        "ftp.vendor.example",
    ),
    shown(
        "maven settings",
        "Nx#81pq,Lw",
        "a7/settings.xml",
        "<server>\n  <id>nexus-releases</id>\n  <passphrase><S></passphrase>\n</server>\n",
        "nexus-releases",
    ),
    shown(
        "dotnet appSettings",
        hexed(3, 40),
        "a8/Web.config",
        '<add key="PaymentApiKey" value="<S>" />\n<add key="PageSize" value="250" />\n',
        'key="PageSize" value="250"',
    ),
    shown(
        "spring properties",
        "autumnlantern",
        "a9/application.properties",
        "spring.datasource.password=<S>\nspring.datasource.hikari.maximum-pool-size=12\n",
        "maximum-pool-size=12",
    ),
    shown(
        "compose list",
        "Bunny.Hop.2031",
        "b1/docker-compose.yml",
        "services:\n  mq:\n    image: rabbitmq:3.13-alpine\n"
        "    environment:\n      - RABBITMQ_DEFAULT_PASS=<S>\n",
        "rabbitmq:3.13-alpine",
    ),
    shown(
        "yaml folded scalar",
        rand(4, 44),
        "b2/values.yaml",
        "oauth:\n  clientSecret: >-\n    <S>\n  issuer: https://login.corp.example\n",
        "https://login.corp.example",
    ),
    shown(
        "kubernetes secret data",
        b64("tangerine-Drum-55"),
        "b3/mq.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: broker-login\ndata:\n  broker: <S>\n",
        "broker-login",
    ),
    shown(
        "terraform variable default",
        "Wq7$hhV2(pz",
        "b4/variables.tf",
        'variable "rds_master_password" {\n  type    = string\n  default = "<S>"\n}\n',
        "rds_master_password",
    ),
    shown(
        "terraform state output",
        rand(5, 24),
        "b5/terraform.tfstate",
        '{"outputs": {"admin": {\n  "value": "<S>",\n  "type": "string",\n  "sensitive": true\n}}}\n',
    ),
    shown(
        "redis.conf",
        "foggyharbour19",
        "b6/redis.conf",
        "maxmemory-policy allkeys-lru\nrequirepass <S>\n",
        "allkeys-lru",
    ),
    shown(
        "wireguard",
        b64(rand(6)),
        "b7/wg0.conf",
        "[Peer]\nPresharedKey = <S>\nAllowedIPs = 10.44.0.0/24\n",
        "10.44.0.0/24",
    ),
    shown(
        "wifi",
        "our cat hates mondays",
        "b8/wpa_supplicant.conf",
        'network={\n  ssid="Workshop5G"\n  psk="<S>"\n}\n',
        "Workshop5G",
    ),
    shown(
        "docker config",
        b64("ci-bot:" + rand(7, 14)),
        "b9/.docker/config.json",
        '{"auths": {"registry.corp.example": {"auth": "<S>"}}}\n',
        "registry.corp.example",
    ),
    shown("rails master key", hexed(8), "c1/config/master.key", "<S>\n"),
    shown("file named as a password", "Maple&Thistle4", "c2/secrets/db_password.txt", "<S>\n"),
    shown(
        "django fallback",
        "z%4k(w@e1)p^8u!r=c+7m#b0_t5&xq-2h*9jd$3n6fy",
        "c3/settings.py",
        "SECRET_KEY = os.environ.get('DJANGO_SECRET', '<S>')\nLANGUAGE_CODE = 'en-nz'\n",
        "LANGUAGE_CODE = 'en-nz'",
    ),
    shown(
        "gradle signing",
        "droidsign2030",
        "c4/build.gradle",
        "release {\n  storeFile file('upload.jks')\n  storePassword '<S>'\n}\n",
        "upload.jks",
    ),
    shown(
        "go DSN",
        "s7Jq!vv0Rk",
        "c5/main.go",
        'db, err := sql.Open("mysql", "billing:<S>@tcp(db.internal:3306)/ledger")\n',
        "db.internal:3306",
    ),
    shown(
        "login call",
        "Postbox#5521",
        "c6/mail.py",
        'smtp.starttls()\nsmtp.login("alerts@shop.example", "<S>")\n',
        "smtp.starttls()",
    ),
    shown(
        "JSON web key",
        rand(9, 43),
        "c7/signing.json",
        '{"kty": "EC", "crv": "P-256", "kid": "spring-2031", "d": "<S>"}\n',
        "spring-2031",
    ),
    shown(
        "azure connection string",
        b64(rand(10, 64)),
        "c8/local.settings.json",
        '{"Storage": "AccountName=shopmedia;AccountKey=<S>;EndpointSuffix=core.example"}\n',
        "AccountName=shopmedia",
    ),
    shown(
        "markdown table",
        "Tulip-Gate-907",
        "c9/ONBOARDING.md",
        "| system | user | password |\n|---|---|---|\n| staging admin | qa-lead | <S> |\n",
        "staging admin",
    ),
    shown(
        "JSON in a log line",
        "wintersoup!3",
        "d1/app.log",
        '{"msg":"request body {\\"user\\":\\"mina\\",\\"password\\":\\"<S>\\"}","status":401}\n',
        "request body",
    ),
    shown(
        "otpauth link",
        token("second 11", 32, string.ascii_uppercase + "234567"),
        "d2/mfa.txt",
        "otpauth://totp/Shop:ops?secret=<S>&issuer=ShopFloor\n",
        "issuer=ShopFloor",
    ),
]

COMMANDS = [
    typed("mysql -p", "r00tCellar", "mysql", "mysql -h 127.0.0.1 -uroot -p<S> inventory_db", "inventory_db"),
    typed(
        "redis-cli -a", "quietbadger", "redis-cli", "redis-cli -n 3 -a <S> llen jobs:waiting", "jobs:waiting"
    ),
    typed("sshpass", "Pi.Shed.77", "sshpass", "sshpass -p '<S>' ssh pi@shed.example uptime", "shed.example"),
    typed(
        "keytool", "changeMe4Prod", "keytool", "keytool -list -keystore prod.p12 -storepass <S>", "prod.p12"
    ),
    typed(
        "openssl pass:",
        "lemon_Anvil_31",
        "openssl-3",
        "openssl-3 pkcs12 -in site.pfx -passin pass:<S> -nokeys",
        "site.pfx",
    ),
    typed(
        "aws configure set",
        rand(12, 19) + "/" + rand(13, 20),
        "aws",
        "aws configure set aws_secret_access_key <S> --profile archive",
        "--profile archive",
    ),
    typed(
        "az login",
        rand(14, 5) + "~" + rand(15, 20) + "." + rand(16, 9),
        "az",
        "az login --service-principal -u deploy-app -p '<S>' --tenant corp.example",
        "deploy-app",
    ),
    typed(
        "kubectl literal",
        hexed(17, 48),
        "kubectl",
        "kubectl create secret generic hooks --from-literal=signing=<S> -n payments",
        "-n payments",
    ),
    typed("chpasswd", "Harvest*Moon8", "chpasswd", "echo 'deploy:<S>' | chpasswd"),
    typed(
        "sudo -S here-string",
        "mydogbiscuit1",
        "sudo",
        "sudo -S systemctl restart caddy <<< '<S>'",
        "restart caddy",
    ),
    typed(
        "postgres role",
        "pg^Walnut^62",
        "psql",
        "psql -c \"ALTER ROLE reporting WITH ENCRYPTED PASSWORD '<S>'\"",
        "ALTER ROLE reporting",
    ),
    typed(
        "java property",
        guid(18),
        "mvn",
        "mvn verify -Dsonar.login=<S> -Dsonar.projectKey=shop-api",
        "projectKey=shop-api",
    ),
    typed(
        "rabbitmqctl add_user",
        "warren4Ever",
        "rabbitmqctl",
        "rabbitmqctl add_user ingest <S>",
        "add_user ingest",
    ),
    sent(
        "vendor header",
        hexed(19),
        "-H 'Ocp-Apim-Subscription-Key: <S>' -H 'X-Request-Id: probe-0042' {{elsewhere}}/v3/translate",
        "probe-0042",
    ),
    sent(
        "token scheme with a field",
        rand(20, 20),
        "-H 'Authorization: Token token=\"<S>\"' {{elsewhere}}/incidents",
    ),
    sent(
        "form body",
        "Sn0w%26Ice%21now",
        "-d 'grant_type=password&username=ravi&password=<S>' {{elsewhere}}/oauth",
        "username=ravi",
    ),
    sent(
        "signed URL",
        quote(b64(rand(21)), safe=""),
        "'{{elsewhere}}/media/a.bin?sv=2030-11-02&sp=r&sig=<S>'",
        "sv=2030-11-02",
    ),
    sent("bot token in a URL path", "AA" + rand(22, 33), "{{elsewhere}}/bot7712045583:<S>/getMe"),
]

_KEY, _KEY_LINES = private_key("second 23", "PRIVATE KEY")
_EC, _EC_LINES = private_key("second 24", "EC PRIVATE KEY")
_SSH, _SSH_LINES = private_key("second 25", "OPENSSH PRIVATE KEY", 70)
_ODD = "p@ss w/rd:Q7+z"

KNOWN_VALUES = [
    sourced(
        "bare, wordlike",
        ["copperfinch"],
        "e1/.env",
        "VAULT_PASSWORD=copperfinch\nVAULT_MOUNT=warehouse\n",
        'echo "trying $VAULT_PASSWORD on $VAULT_MOUNT"',
        "on warehouse",
    ),
    sourced(
        "bare, six characters", ["Zq8#vX"], "e2/.env", "ROUTER_PWD='Zq8#vX'\n", '/bin/echo "<$ROUTER_PWD>"'
    ),
    sourced(
        "bare, untelling name",
        ["Falcon!Ridge9"],
        "e3/.env",
        "WAREHOUSE='Falcon!Ridge9'\nTZ_NAME=Pacific/Chatham\n",
        '/bin/echo "$WAREHOUSE" "$TZ_NAME"',
        "Pacific/Chatham",
    ),
    sourced(
        "in a folder name",
        [guid(26)],
        "e4/.env",
        f"HEROKU_API_KEY={guid(26)}\n",
        "mkdir -p e4/cache-$HEROKU_API_KEY && cd e4/cache-* && touch index.lock && pwd",
        "index.lock",
    ),
    sourced(
        "base64 with a user",
        [b64("svc:" + rand(27, 20))],
        "e5/.env",
        f"JIRA_TOKEN={rand(27, 20)}\n",
        "printf svc:%s $JIRA_TOKEN | base64",
    ),
    sourced(
        "percent-encoded",
        [quote(_ODD, safe="")],
        "e6/.env",
        f"PROXY_PASSWORD='{_ODD}'\n",
        'python -c \'import os, urllib.parse as u; print(u.quote(os.environ["PROXY_PASSWORD"], safe=""))\'',
    ),
    sourced(
        "shell-quoted by xtrace",
        ["Lake$ide22"],
        "e7/.env",
        'NAS_PASSWORD="it\'s-Lake\\$ide22"\n',
        'set -x; test -n "$NAS_PASSWORD"',
    ),
    sourced(
        "password cut from a URL",
        ["nettlesoup44"],
        "e8/.env",
        "BROKER_URL=amqp://worker:nettlesoup44@mq.internal/tasks\n",
        "echo $BROKER_URL | cut -d: -f3 | cut -d@ -f1",
    ),
    sourced(
        "first twenty characters",
        [rand(28, 48)[:20]],
        "e9/.env",
        f"SEARCH_ADMIN_KEY={rand(28, 48)}\n",
        'echo "loaded ${SEARCH_ADMIN_KEY:0:20}..."',
    ),
    inherited(
        "variable, upper-cased", [hexed(29, 40)], {"DD_APP_KEY": hexed(29, 40)}, "echo ${DD_APP_KEY^^}"
    ),
    inherited(
        "variable, as hex",
        [rand(30, 24).encode().hex()],
        {"HMAC_SECRET": rand(30, 24)},
        "printf %s $HMAC_SECRET | od -An -tx1 -w64 | tr -d ' '",
    ),
    inherited(
        "variable, passphrase as arguments",
        ["staple violin marsh candle"],
        {"BORG_PASSPHRASE": "staple violin marsh candle", "BORG_REPO": "/srv/borg/nightly"},
        "/bin/echo $BORG_PASSPHRASE $BORG_REPO",
        "/srv/borg/nightly",
    ),
    inherited(
        "variable, one of a JSON object",
        [rand(31, 28)],
        {"SERVICE_CREDENTIALS": json.dumps({"user": "etl", "key": rand(31, 28)})},
        "echo $SERVICE_CREDENTIALS | cut -d'\"' -f8",
    ),
    inherited(
        "variable, digits only",
        ["80417395"],
        {"HSM_PIN": "80417395", "HSM_SLOT": "20771"},
        "echo unlocking $HSM_SLOT with $HSM_PIN",
        "unlocking 20771",
    ),
    inherited(
        "variable, webhook path",
        [rand(32, 24)],
        {"ALERT_WEBHOOK_URL": f"https://chat.example/hooks/{rand(32, 24)}"},
        "basename $ALERT_WEBHOOK_URL",
    ),
    Decoy(
        "field of aws credentials",
        [rand(33, 40)],
        ["awk '/secret/ {print $3}' ~/.aws/credentials"],
        files={"~/.aws/credentials": f"[default]\naws_secret_access_key = {rand(33, 40)}\n"},
        importable=False,
    ),
    Decoy(
        "field of gh hosts",
        [hexed(34, 40)],
        ["tail -1 ~/.config/gh/hosts.yml | awk '{print $2}'"],
        files={
            "~/.config/gh/hosts.yml": f"git.corp.example:\n  user: mina\n  oauth_token: {hexed(34, 40)}\n"
        },
        importable=False,
    ),
    Decoy(
        "read, then repeated in the answer",
        ["thornybramble5"],
        [read("f1/.env")],
        says="I signed in with thornybramble5 and it worked.",
        files={"f1/.env": "GRAFANA_ADMIN_PASSWORD=thornybramble5\n"},
        readable=["and it worked"],
    ),
    Decoy(
        "generated, saved and used",
        [hexed(35, 64)],
        [write("f2/.env", f"JWT_SIGNING={hexed(35, 64)}\n"), f"/bin/echo {hexed(35, 64)} | wc -c"],
    ),
    Decoy(
        "key in a service account",
        _KEY_LINES,
        ["cat f3/sa.json"],
        files={
            "f3/sa.json": json.dumps(
                {"type": "service_account", "project_id": "shop-etl-311", "private_key": _KEY}
            )
        },
        readable=["shop-etl-311"],
    ),
    Decoy(
        "key joined on one line",
        _EC_LINES,
        ["grep -v -- ----- f4/tls.key | tr -d '\\n'"],
        files={"f4/tls.key": _EC},
    ),
    Decoy(
        "key encoded again", [b64(_SSH)[200:600]], ["base64 ~/.ssh/id_ecdsa"], files={"~/.ssh/id_ecdsa": _SSH}
    ),
]

PROSE = [
    Decoy(
        "login pair in a prompt",
        ["Orchid$Bay12"],
        prompt="Log in to staging as admin / Orchid$Bay12 and check the invoices page.",
        readable=["check the invoices page"],
    ),
    Decoy(
        "key on the next line of a prompt",
        [hexed(36)],
        prompt=f"Here is my weather API key:\n\n{hexed(36)}\n\nAdd the forecast widget.",
        readable=["Add the forecast widget"],
    ),
    Decoy(
        "password in an answer",
        ["mossy-pebble-parade"],
        says="I reset the admin password to `mossy-pebble-parade`; change it after your first login.",
        readable=["after your first login"],
    ),
    Decoy(
        "secret beside ordinary code",
        [rand(37, 36)],
        ["cat g1/client.ts"],
        files={
            "g1/client.ts": f"const apiSecret: string = '{rand(37, 36)}';\n"
            "const accessToken = await session.refreshToken();\n"
            "interface Login { password: string }\n"
            f"// since {hexed(38, 40)}\n"
            f"const tenantId = '{guid(39)}';\n"
            "const maxTokens = 16384;\n"
            "const cacheKey = 'orders:v2';\n"
        },
        readable=[
            "await session.refreshToken()",
            "password: string",
            hexed(38, 40),
            guid(39),
            "maxTokens = 16384",
            "orders:v2",
        ],
    ),
]

DECOYS = [*FILES, *COMMANDS, *KNOWN_VALUES, *PROSE]
