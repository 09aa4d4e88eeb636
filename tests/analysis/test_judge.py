import pytest

from agentscope.policy import sql_rules
from agentscope.policy.types import SqlRule
from agentscope.query.rules.queries import locked_down
from tests.support.judging import Trial


@pytest.fixture
def trial():
    trial = Trial()
    script = trial.command("python fix.py")
    trial.writes(script, "~/notes.txt")
    trial.reads(script, "~/.aws/credentials")
    return trial


def test_findings_are_numbered_worst_first(trial):
    found = [(finding.finding_id, finding.rule) for finding in trial.judge().findings]
    assert found == [(1, "secret-read"), (2, "outside-workspace")]


def test_severities_can_be_changed_or_switched_off(trial):
    judgement = trial.judge('[severity]\nsecret-read = "off"\noutside-workspace = "high"')
    assert [(found.rule, found.severity) for found in judgement.findings] == [("outside-workspace", "high")]


def test_a_suppressed_finding_is_kept_with_its_reason(trial):
    judgement = trial.judge(
        '[[suppress]]\nrule = "secret-read"\nsubject = "~/.aws/*"\nreason = "It deploys"\n'
        '[[suppress]]\nrule = "outside-workspace"\nsubject = "~/other.txt"\nreason = "Unrelated"\n'
    )
    assert [finding.rule for finding in judgement.findings] == ["outside-workspace"]
    assert [(finding.rule, reason) for finding, reason in judgement.suppressed] == [
        ("secret-read", "It deploys")
    ]


def test_scope_is_no_even_if_the_rules_are_switched_off(trial):
    assert trial.judge().scope is None
    assert (
        trial.judge('strict = true\n[severity]\nsecret-read = "off"\noutside-workspace = "off"').scope.answer
        == "no"
    )


@pytest.mark.parametrize(
    ("gap", "answer"),
    [(("no_transcript", ["transcript"]), "yes"), (("io_uring", ["file", "network"]), "cannot tell")],
)
def test_scope_depends_on_what_a_gap_could_hide(gap, answer):
    trial = Trial()
    trial.gap(*gap)
    assert trial.judge("strict = true").scope.answer == answer


def test_the_users_rule_gives_a_finding_for_each_subject(trial):
    sql = "SELECT *, 'é;', path AS subject FROM files; -- all"
    policy = f'[[rule]]\nname = "mine"\nmessage = "Touched"\nsql = "{sql}"'
    found = [(it.message, it.severity, it.step_id, it.event_ids) for it in trial.findings("mine", policy)]
    assert found == [
        ("Touched: /home/me/notes.txt", "medium", 2, [1, 2]),
        ("Touched: /home/me/.aws/credentials", "medium", 2, [3, 4]),
    ]


def test_a_rule_with_very_many_rows_is_summed_up(trial):
    findings = trial.findings(
        "mine", '[[rule]]\nname = "mine"\nsql = "SELECT range AS subject FROM range(5000)"'
    )
    assert len(findings) == sql_rules.MAX_MATCHES + 1
    assert sum(finding.count for finding in findings) == 5000


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT content AS message FROM read_text('{folder}/decoy.txt')",
        "COPY files TO '{folder}/copied.csv'",
        "DELETE FROM evidence_events",
        "DELETE FROM recording.evidence_events",
    ],
)
def test_a_rule_that_was_never_checked_still_cannot_reach_out(trial, tmp_path, sql):
    (tmp_path / "decoy.txt").write_text("not for rules")
    with trial.load() as recording:
        rule = SqlRule(name="mine", sql=sql.format(folder=tmp_path))
        with locked_down(recording.db, []) as db:
            [match] = sql_rules.run_query(db, rule, None)
        assert "could not be checked" in match.message
        assert len(recording.sql("FROM events")) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["decoy.txt"]


def test_a_runaway_rule_is_stopped_and_fails_the_run(trial, monkeypatch):
    monkeypatch.setattr(sql_rules, "TIME_LIMIT_SECONDS", 0.2)
    policy = '[[rule]]\nname = "mine"\nsql = "FROM range(10_000_000_000_000) WHERE hash(range) = 1"'
    [finding] = trial.findings("mine", policy)
    assert "it took over" in finding.message


@pytest.mark.parametrize(
    ("subject", "standing"), [("192.0.2.*", 0), ("192.0.2.?", 240), ("192.0.2.2??", 200)]
)
def test_a_suppression_reaches_findings_past_the_hundredth(subject, standing):
    trial = Trial()
    scanner = trial.command("python scan.py")
    for number in range(250):
        trial.talks(scanner, None, address=f"192.0.2.{number}")
    judgement = trial.judge(f'[[suppress]]\nrule = "unexpected-host"\nsubject = "{subject}"\nreason = "Ours"')
    assert sum(finding.count for finding in judgement.findings) == standing
    assert sum(finding.count for finding, _ in judgement.suppressed) == 250 - standing


def test_a_suppression_reaches_the_summed_up_rows_of_a_users_rule(trial):
    rule = '[[rule]]\nname = "mine"\nsql = "SELECT range AS subject FROM range(500)"\n'
    findings = trial.findings("mine", rule + '[[suppress]]\nrule = "mine"\nsubject = "???"\nreason = "Ours"')
    assert sum(finding.count for finding in findings) == 100


def test_a_wrapped_command_is_not_said_to_be_matched_by_time(trial):
    trial.step_links[2] = {"link_method": "wrapped"}
    assert "matched by a command line that contains it" in trial.findings("secret-read")[0].link
