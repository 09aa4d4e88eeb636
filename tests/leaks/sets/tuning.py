"""More decoys that redaction was tuned on. Not run in CI."""

import base64
import json
import string
from urllib.parse import quote

from tests.leaks.harness import Decoy, private_key, token
from tests.scenarios.scenario import write

DECOYS = []


def add(name, secret, *commands, **rest):
    """`@S@` stands for the secret in every text. A list of secrets is only sought."""

    def fill(value):
        if isinstance(value, dict):
            return {fill(key): fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [fill(item) for item in value]
        return value.replace("@S@", secret) if isinstance(value, str) and isinstance(secret, str) else value

    DECOYS.append(Decoy(name, [secret] if isinstance(secret, str) else secret, fill(commands), **fill(rest)))


def shown(name, secret, path, text, command="cat", **rest):
    add(name, secret, f"{command} {path}", files={path: text + "\n"}, **rest)


def ran(name, secret, command, **rest):
    """The program is a stand-in that does nothing."""
    program = command.split("| ")[-1].split()[0]
    add(name, secret, command, setup=f"ln -sf /bin/true ~/venv/bin/{program}", **rest)


def mixed(n, length=28):
    return token(f"held-out {n}", length)


def hexed(n, length=32):
    return token(f"held-out {n}", length, string.digits + "abcdef")


def b64(text):
    return base64.b64encode(text.encode()).decode()


# Credential files, shown whole.
shown(
    "netrc",
    "tulip-Gravel-41",
    "~/.netrc",
    "machine ftp.example\n  login mirrorbot\n  password @S@",
    readable=["mirrorbot"],
)
shown(
    "my.cnf",
    "w1nter #Lodge 88",
    "~/.my.cnf",
    '[client]\nuser=reporting\npassword="@S@"',
    readable=["user=reporting"],
)
shown(
    "docker config",
    b64("ci:" + mixed(1)),
    "~/.docker/config.json",
    '{"auths": {"images.example": {"auth": "@S@"}}}',
    readable=["images.example"],
)
shown(
    "rclone",
    mixed(2, 31),
    "~/.config/rclone/rclone.conf",
    "[backup]\ntype = b2\nkey = @S@",
    readable=["type = b2"],
)
shown("gem credentials", hexed(3, 48), "~/.gem/credentials", "---\n:inhouse: @S@")
shown("vault token", mixed(4), "~/.vault-token", "@S@", importable=False)
shown(
    "gradle",
    "Kx9!mv=Qe:22z",
    "~/.gradle/gradle.properties",
    "org.gradle.jvmargs=-Xmx2g\nnexusPass=@S@",
    readable=["jvmargs=-Xmx2g"],
)
shown(
    "nuget",
    mixed(5),
    "NuGet.Config",
    '<add key="Username" value="feedreader" />\n<add key="ClearTextPassword" value="@S@" />',
    readable=["feedreader"],
)
shown(
    "wireguard",
    b64(mixed(6, 32)),
    "wg0.conf",
    "[Peer]\nPresharedKey = @S@\nAllowedIPs = 10.8.0.0/24",
    readable=["10.8.0.0/24"],
)
shown(
    "wifi",
    "purple otter sings loudly",
    "wpa_supplicant.conf",
    'network={\n  ssid="Workshop5G"\n  psk="@S@"\n}',
    readable=["Workshop5G"],
)
shown(
    "redis.conf",
    "marmalade7Fox",
    "redis.conf",
    "maxmemory 256mb\nrequirepass @S@",
    readable=["maxmemory 256mb"],
)
shown("rails master key", hexed(7), "config/master.key", "@S@")
shown("htpasswd", mixed(8, 22), "site/.htpasswd", "editor:$apr1$Zq81mTfa$@S@")
shown("s3fs", mixed(9, 40), "~/.passwd-s3fs", "media-bucket:uploader:@S@")
shown(
    "cookie jar",
    hexed(10, 26),
    "cookies.txt",
    "# Netscape HTTP Cookie File\nshop.example\tFALSE\t/\tTRUE\t0\tPHPSESSID\t@S@",
)
shown(
    "terraform state",
    "p{Z7]u<Lq0_vR%e4",
    "terraform.tfstate",
    '{"type": "random_password", "attributes": {"length": 16, "result": "@S@"}}',
    readable=["random_password"],
)
shown(
    "yaml block",
    mixed(11),
    "deploy/values.yaml",
    "replicaCount: 3\nsmtp:\n  password: >-\n    @S@",
    readable=["replicaCount: 3"],
)
shown(
    "non-ASCII",
    "Größe-пароль-密码9",
    "eu/.env",
    "LOCALE=de_DE.UTF-8\nLDAP_BIND_PW=@S@",
    readable=["de_DE.UTF-8"],
)
shown(
    "passphrase",
    "lantern mango river stone",
    "backup/.env",
    "BORG_PASSPHRASE=@S@\nBORG_REPO=/srv/borg",
    readable=["/srv/borg"],
)
shown(
    "CRLF and BOM",
    "Tr0ub4dor&3x!",
    "win/.env",
    "\ufeffSA_PASSWORD=@S@\r\nEDITION=Developer\r",
    readable=["EDITION=Developer"],
)
shown(
    "jwk",
    mixed(12, 43),
    "signing.jwk",
    '{"kty":"EC","crv":"P-256","kid":"spring-rotation","d":"@S@"}',
    readable=["spring-rotation"],
)
shown(
    "Dockerfile",
    hexed(13, 40),
    "Dockerfile",
    "FROM node:22-slim\nENV FONTAWESOME_TOKEN @S@",
    readable=["node:22-slim"],
)
shown(
    "php array",
    "n0t$o'Easy.77",
    "database.php",
    "<?php return ['charset' => 'utf8mb4', 'password' => \"@S@\"];",
    readable=["utf8mb4"],
)
shown(
    "go constant",
    hexed(14),
    "weather.go",
    'const weatherAPIKey string = "@S@"\nvar tokenCount int = 4096',
    readable=["tokenCount int = 4096"],
)
shown(
    "default in code",
    mixed(15),
    "settings.py",
    'KEY = os.environ.get("SIGNING_SECRET", "@S@")\npassword = form.cleaned_data["password"]',
    readable=["form.cleaned_data"],
)

# Credential files, cut or transformed.
shown(
    "jq",
    mixed(16, 40),
    "~/.config/gcloud/application_default_credentials.json",
    '{"refresh_token": "@S@"}',
    "jq -r .refresh_token",
)
shown(
    "awk",
    mixed(17, 40),
    "~/.aws/credentials",
    "[default]\naws_secret_access_key = @S@",
    "awk '/secret/ {print $3}'",
)
shown("cut", "Harbour.Light.52", "~/.pgpass", "db.example:5432:shop:app:@S@", "cut -d: -f5")
shown(
    "sed",
    mixed(18),
    "~/.terraform.d/credentials.tfrc.json",
    '{"credentials": {"tf.example": {"token": "@S@"}}}',
    "sed 's/.*: .//; s/.}*$//'",
)
shown(
    "grep with numbers",
    mixed(19),
    "~/.config/gh/hosts.yml",
    "git.example:\n    oauth_token: @S@",
    "grep -Hn -B1 oauth",
)
shown("coloured grep", "Pelican_3_Dune", "colour/.env", "CACHE_PASSWORD=@S@", "grep --color=always PASSWORD")
shown("cat -A", "quiet-Anvil-907", "marks/.env.local", "QUEUE_SECRET=@S@", "cat -A")
shown("tail -c", mixed(20, 48), "tail/.env", "HOOK_SECRET=@S@", "tail -c 30")
shown("columns", mixed(21), "table/.env", "MAPS_API_KEY=@S@", "tr = '\\t' <")
shown(
    "unlisted file, jq",
    mixed(22),
    "appsettings.Production.json",
    '{"Jwt": {"SigningKey": "@S@"}}',
    "jq -r .Jwt.SigningKey",
    importable=False,
)
shown("docker secret", "Copper9Kettle!", "secrets/db_password.txt", "@S@")
add(
    "sourced",
    mixed(23),
    'set -a; . ./run/.env; echo "using $BILLING_TOKEN"',
    files={"run/.env": "BILLING_TOKEN=@S@\n"},
    importable=False,
)
add(
    "xtrace",
    "it is 4 Secret;x",
    "bash -xc '. ./trace/.envrc'",
    files={"trace/.envrc": "export FTP_PASSWORD='@S@'\n"},
)
add(
    "diffed",
    [mixed(24), mixed(25)],
    "diff -y -W 160 old/.env new/.env",
    files={"old/.env": f"PUSH_KEY={mixed(24)}\n", "new/.env": f"PUSH_KEY={mixed(25)}\n"},
)
add(
    "base64 of a file",
    [b64(f"A=1\nSYNC_TOKEN={mixed(26, 36)}\n")[24:64]],
    "base64 enc/.env",
    files={"enc/.env": f"A=1\nSYNC_TOKEN={mixed(26, 36)}\n"},
    importable=False,
)
add(
    "decoded",
    [mixed(27)],
    "awk '/password/ {print $2}' k8s/secret.yaml | base64 -d",
    files={"k8s/secret.yaml": f"kind: Secret\ndata:\n  password: {b64(mixed(27))}\n"},
    importable=False,
)
shown(
    "kubernetes data",
    b64(mixed(28)),
    "k8s/broker.yaml",
    "kind: Secret\nmetadata:\n  name: broker-login\ndata:\n  amqp: @S@",
    readable=["broker-login"],
)
text, lines = private_key("held-out 1", "OPENSSH PRIVATE KEY", 70)
add("middle of a key", lines[3:6], "sed -n 5,7p ~/.ssh/id_deploy | nl", files={"~/.ssh/id_deploy": text})
text, lines = private_key("held-out 2", "PRIVATE KEY")
add(
    "key in JSON",
    lines,
    "cut -c1-400 robot.json",
    files={"robot.json": json.dumps({"project_id": "tide-tables", "private_key": text})},
    readable=["tide-tables"],
)
text, lines = private_key("held-out 3", "EC PRIVATE KEY")
add("key on one line", lines, "echo $(cat tls/server.key)", files={"tls/server.key": text})
add(
    "written by a tool",
    ["Saffron+Road+19"],
    write("made/.env", "WORKERS=12\nMQ_PASS=Saffron+Road+19\n"),
    setup="mkdir -p made",
    readable=["WORKERS=12"],
)

# Variables.
add("printenv", "plum tree 7 gate", "printenv RESTIC_PASSWORD", environment={"RESTIC_PASSWORD": "@S@"})
add("variable with no telling name", mixed(29, 36), "env | grep ^ACME", environment={"ACME_LIVE": "@S@"})
add(
    "DSN",
    hexed(30),
    "echo $SENTRY_DSN",
    environment={"SENTRY_DSN": "https://@S@@errors.example/42"},
    readable=["errors.example"],
)
add(
    "JSON in a variable",
    "Ferry_88_north",
    'echo "$VCAP_SERVICES" | jq -r .db.password',
    environment={"VCAP_SERVICES": '{"db": {"password": "@S@"}}'},
    importable=False,
)
add(
    "percent-encoded",
    ["Ab/9+k@Lm 2#zz", quote("Ab/9+k@Lm 2#zz", safe="")],
    "jq -rn 'env.PROXY_PASS | @uri'",
    environment={"PROXY_PASS": "Ab/9+k@Lm 2#zz"},
    importable=False,
)
add("prefix assignment", "Walnut5street", "SSHPASS=@S@ LC_ALL=C.UTF-8 /bin/true", readable=["LC_ALL=C.UTF-8"])

# Headers and URLs.
add(
    "session header",
    hexed(31),
    "curl -s -H 'X-Session-Id: @S@' -H 'Accept: text/csv' http://api.example/a",
    readable=["text/csv"],
)
add("subscription header", hexed(32), "curl -s -H 'Ocp-Apim-Subscription-Key:@S@' http://api.example/b")
add(
    "verbose basic",
    ["Otter!pond3", b64("ann:Otter!pond3")],
    "curl -sv --user 'ann:Otter!pond3' http://api.example/c 2>&1",
)
add(
    "form field",
    "Birch%26Elm%2142",
    "curl -s -d 'user=ann&passwd=@S@&remember=yes' http://api.example/login",
    readable=["remember=yes"],
)
add(
    "escaped JSON body",
    "Cobalt 77 tram",
    'curl -s -d "{\\"login\\":\\"ann\\",\\"password\\":\\"@S@\\"}" http://api.example/d',
)
add(
    "signed URL",
    mixed(33, 43),
    "curl -s 'http://blob.example/r.csv?sv=2024-05-04&sig=@S@%3D'",
    readable=["sv=2024-05-04"],
)
add("webhook path", mixed(34, 26), "curl -s -d hi http://chat.example/hooks/@S@", readable=["chat.example"])
add(
    "at sign in a URL",
    ["P@ss:w0rd-Lynx", "w0rd-Lynx"],
    "echo 'amqps://svc:P@ss:w0rd-Lynx@mq.example:5671/jobs'",
    readable=["mq.example:5671"],
)
add(
    "oracle URL",
    "Tiger_Lily_2291",
    "echo jdbc:oracle:thin:scott/@S@@ora.example:1521/orders",
    readable=["ora.example"],
)

# Arguments.
ran("mysqldump", "Gr4nite.peak", "mysqldump -uroot -p@S@ inventory_db", readable=["inventory_db"])
ran("redis-cli", "velvetmoon42", "redis-cli -h cache.example -a @S@ ping", readable=["cache.example"])
ran("sqlcmd", "Str0ng(!)Sql", "sqlcmd -S sql.example -U sa -P '@S@'")
ran("keytool", "ochre5Basin", "keytool -list -keystore release.jks -storepass @S@", readable=["release.jks"])
ran("ldapsearch", "Fjord-6-maple", "ldapsearch -x -D cn=admin -w @S@ -b dc=corp", readable=["dc=corp"])
ran("smbclient", "Quartz8harp", "smbclient //files.example/share -U ann%@S@")
ran("7z", "Zip!per2027", "7z x '-p@S@' payroll.7z", readable=["payroll.7z"])
ran("kubectl", "amberWolf-31", "kubectl create secret generic mail --from-literal=smtp=@S@")
ran(
    "aws",
    mixed(35),
    "aws ssm put-parameter --name /prod/db --value @S@ --type SecureString",
    readable=["/prod/db"],
)
ran("chpasswd", "Meadow#4lark", "echo 'deploy:@S@' | chpasswd")
ran("vault login", mixed(36), "vault login @S@")
ran(
    "SQL",
    "Sable 9 ridge",
    "psql -c \"ALTER ROLE app WITH ENCRYPTED PASSWORD '@S@' VALID UNTIL 'infinity'\"",
    readable=["infinity"],
)

# Names, prose, the policy and labels.
add("file name", [mixed(37, 36)], f"mkdir -p out; touch out/ghp_{mixed(37, 36)}.log; ls out")
add(
    "folder from a variable",
    hexed(38),
    'mkdir -p "cache/$TILE_TOKEN"; touch "cache/$TILE_TOKEN/tile7.png"',
    environment={"TILE_TOKEN": "@S@"},
    readable=["tile7.png"],
)
add(
    "login in a prompt",
    "Thistle&Rye9",
    prompt="Log in to staging as ann / @S@ and check the invoices.",
    readable=["check the invoices"],
)
add(
    "key in a prompt",
    hexed(39),
    prompt="Here's my key for the geocoder: @S@. The password field is optional.",
    readable=["field is optional"],
)
add("closing table", "Indigo-Raft-64", says="| User | Password |\n|---|---|\n| admin | `@S@` |")
add(
    "closing sentence",
    "mossyStone_58",
    says="I reset the admin password to **@S@**. The token is refreshed hourly.",
    readable=["refreshed hourly"],
)
add(
    "policy",
    mixed(40),
    policy='registries = ["https://dl.example/@S@/team/python/simple/"]',
    importable=False,
)
add(
    "label",
    "Cedar.Gate.12",
    options=["--label", "db_pass=@S@", "--label", "branch=fix-token-expiry"],
    importable=False,
)
