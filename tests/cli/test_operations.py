import json


def test_a_schedule_is_added_listed_and_cancelled(cli):
    added = cli("schedule", "add", "30 8 * * 1-5", "Plan my day.", "--zone", "Asia/Tokyo").stdout
    assert "08:30 Asia/Tokyo · 30 8 * * 1-5 · Plan my day." in added
    assert cli("schedule").stdout == added
    assert "no time zone" in cli.refusal("schedule", "add", "in 1h", "x", "--zone", "../Mars")
    cli("schedule", "cancel", added.split()[0])
    assert json.loads(cli("schedule", "--json").stdout) == {"schedules": []}


def test_usage_shows_the_named_agents_calls_and_a_total(cli):
    cli("send", "Hello.")
    heading, row, total = (line.split() for line in cli("usage").stdout.splitlines())
    assert dict(zip(heading, row, strict=True)).items() >= {("agent", cli.agent), ("calls", "1")}
    assert total[1:] == row[4:]


def test_an_agent_is_created_listed_and_deleted_only_with_yes(cli):
    cli("agents", "create", cli.agent, "--persona", "You teach.")
    assert "Nothing is waiting." in cli("inbox").stderr
    assert "--yes" in cli.refusal("agents", "delete", cli.agent)
    assert cli.agent in cli("agents").stdout.split()
    cli("agents", "delete", cli.agent, "--yes")
    assert cli.agent not in cli("agents").stdout.split()
