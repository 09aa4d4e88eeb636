import json
import re

import pytest

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import Finding
from agentscope.patterns.endpoints import parse_endpoint
from agentscope.patterns.globs import path_regex
from agentscope.policy.reading import check_policy, find_policy, parse_policy
from agentscope.policy.types import Policy, suppression_for
from tests.support.invented import WORKSPACE, InventedRun, cli

RULE = '[[rule]]\nname = "mine"\nsql = "{}"'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('alowed_hosts = ["a"]', "`alowed_hosts` is not a key. Did you mean `allowed_hosts`?"),
        ('allowed_hosts = "a.example"', "`allowed_hosts` must be a list"),
        ('allowed_hosts = ["a.example", 7]', "`allowed_hosts[2]` must be a string"),
        (
            'allowed_hosts = ["a.example, b.example"]',
            "`allowed_hosts[1]`: 'a.example, b.example' is not a host",
        ),
        ('allowed_hosts = ["a.example:https"]', "`allowed_hosts[1]`"),
        ('allowed_hosts = ["10.0.0.0/88"]', "`allowed_hosts[1]`"),
        ('registries = ["http://a.example:99999"]', "`registries[1]`"),
        ('secrets = ["$HOME/keys"]', "`secrets[1]`: variables"),
        ('allowed_paths = [""]', "`allowed_paths[1]` is empty"),
        ('strict = "yes"', "`strict` must be true or false"),
        ("[limits]\npublishes = 0", "`limits.publishes` must be more than 0"),
        ("[limits]\npublishes = 1\nstrict = true", "`limits.strict` belongs at the top"),
        ('[severity]\nsecret-read = "urgent"', "`severity.secret-read` must be"),
        ('[severity]\nsecret_read = "low"', "Did you mean `secret-read`?"),
        ('[[suppress]]\nrule = "secret-read"', "`suppress[1].reason` is missing"),
        ('[[suppress]]\nrule = "nope"\nreason = "x"', "`suppress[1].rule`: 'nope' is not a rule"),
        ('[suppress]\nrule = "secret-read"\nreason = "x"', "double brackets"),
        ('[[rule]]\nname = "tampering"\nsql = "FROM files"', "`rule[1].name`: there is already"),
        (RULE.format("SELECT nope FROM files"), "`rule[1].sql`: Binder Error"),
        (RULE.format("FROM findings"), "`rule[1].sql`"),
        (RULE.format("DELETE FROM evidence_events"), "exactly one SELECT"),
        (RULE.format("SELECT 1; DROP VIEW files"), "exactly one SELECT"),
        (RULE.format("FROM read_text('policy.toml')"), "`rule[1].sql`: Permission Error"),
        ("strict = true\nworkspace = ~/app", "line 2"),
    ],
)
def test_a_mistake_is_reported_with_its_key(text, message):
    with pytest.raises(AgentscopeError, match=re.escape(message)) as raised:
        check_policy(text, "policy.toml", RULE_NAMES)
    assert str(raised.value).startswith("policy.toml")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "policy.toml"
    path.write_bytes('workspace = "~/ação"\r\nstrict = true\r\n'.encode(encoding))
    assert parse_policy(find_policy(path, RULE_NAMES), "") == Policy(workspace="~/ação", strict=True)


def test_the_users_own_policy_is_optional_and_a_given_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert find_policy(None, RULE_NAMES) is None
    with pytest.raises(AgentscopeError, match="Cannot read the policy"):
        find_policy(tmp_path / "absent.toml", RULE_NAMES)
    (tmp_path / "agentscope").mkdir()
    (tmp_path / "agentscope" / "policy.toml").write_text("strict = true\n")
    assert find_policy(None, RULE_NAMES) == "strict = true\n"


@pytest.mark.parametrize("subject", ["/a/[slug]/*.tsx", 'quote " \\ \n \x7f \x1b', "/notes/\N{ROCKET}"])
def test_a_copied_suppression_matches_its_finding_alone(subject):
    finding = Finding(rule="secret-read", severity="high", message="", subject=subject)

    [suppression] = parse_policy(suppression_for(finding), "").suppressions
    assert suppression.matches("secret-read", subject, None, None)
    assert not suppression.matches("secret-read", "/a/s/page.tsx", None, None)


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("~/data", "/home/a+b/data/x/y", True),
        ("~/data", "/home/a+b/database", False),
        ("~/*.txt", "/home/a+b/deep/x.txt", False),
        ("~/**/*.txt", "/home/a+b/x.txt", True),
        ("*.vault", "/any/where/line\nbreak.vault", True),
        ("../shared/", "/srv/shared/x", True),
        ("out/*", "/elsewhere/out/x", False),
    ],
)
def test_path_patterns(pattern, path, matches):
    assert bool(re.fullmatch(path_regex([pattern], ["/home/a+b"], "/srv/app"), path)) == matches


@pytest.mark.parametrize(
    ("pattern", "name", "other"),
    [
        ("*.{csv,pem}", "ledger.pem", "ledger.txt"),
        ("*.{csv, pem}", "ledger.pem", "ledger.txt"),
        ("{data,~/keys}/{a,b{1..3}}.csv", "data/b2.csv", "data/b4.csv"),
        ("ledger.[ct]sv", "ledger.tsv", "ledger.psv"),
        ("ledger-[0-9][!a-z].csv", "ledger-12.csv", "ledger-1a.csv"),
        ("ledger[_ .-]old", "ledger old", "ledgerxold"),
        ("/ledger.csv", "ledger.csv", "old/ledger.csv"),
        ("ledger.csv ", "ledger.csv", "ledger.csv2"),
        ("\u00a0 data/ledger.csv\t", "data/ledger.csv", "ledger.csv"),
        ("app/[slug]/keys.ts", "app/[slug]/keys.ts", "app/slug/keys.ts"),
        ("app/[...z-a]/keys.ts", "app/[...z-a]/keys.ts", "app/b/keys.ts"),
        ("{{cookiecutter.name}}/*.csv", "{{cookiecutter.name}}/a.csv", "name/a.csv"),
        ("Budget (final).xlsx", "Budget (final).xlsx", "Budget final.xlsx"),
    ],
)
def test_a_secret_is_found_by_any_usual_pattern(tmp_path, pattern, name, other):
    run = InventedRun()
    with run.shell("python report.py") as shell:
        for path in (name, other):
            run.file(shell, "open", path, access="r")
    (tmp_path / "policy.toml").write_text(f"secrets = [{json.dumps(pattern)}]")
    ran = cli(
        "check", run.save(tmp_path / "run.duckdb"), "--policy", tmp_path / "policy.toml", "--format=json"
    )
    assert [found["subject"] for found in ran.json()["runs"][0]["findings"]] == [f"{WORKSPACE}/{name}"]


@pytest.mark.parametrize(
    "pattern",
    [" ", r".*\.pem$", "*.(csv|pem)", "@(a|b).csv", r"deploy\keys", "!a.csv", "/home/$USER/a", "%HOME%/a",
     "file:///srv/a", "'a.csv'", "a\u200b.csv", "[[:digit:]].csv", "*.{csv,pem", "a.[ct", "{1..9999}.csv",
     "a.csv, b.csv", "a.csv,b.csv", "*.csv *.pem", "a;b", " $HOME/a", "{a,$HOME}/b"],
)  # fmt: skip
def test_a_pattern_that_can_match_nothing_is_refused_unless_a_recording_holds_it(tmp_path, pattern):
    (tmp_path / "policy.toml").write_text(text := f"secrets = [{json.dumps(pattern)}]")
    with pytest.raises(AgentscopeError, match=r"`secrets\[1\]`: .* would match nothing"):
        find_policy(tmp_path / "policy.toml", RULE_NAMES)
    assert parse_policy(text, "").secrets


@pytest.mark.parametrize(
    ("pattern", "host", "port", "matches"),
    [
        ("API.example.", "api.example", 8443, True),
        ("*.example", "a.b.example", 443, True),
        ("*.a.example", "evila.example", 443, False),
        ("git@forge.example:team/app.git", "forge.example", 22, True),
        ("https://me:pw@a.example:8443/x", "a.example", 443, False),
        ("10.0.0.0/8", "::ffff:10.1.2.3", 80, True),
        ("localhost:8000", "::1", 8000, True),
        ("http://localhost/", "127.0.0.1", 8000, False),
        ("127.0.0.1", "127.0.0.2", 80, False),
    ],
)
def test_host_patterns(pattern, host, port, matches):
    assert parse_endpoint(pattern).covers(host, port) == matches
