import json


def test_a_schedule_is_added_listed_and_cancelled(cli):
    added = cli("schedule", "add", "30 8 * * 1-5", "Plan my day.", "--zone", "Asia/Tokyo").stdout
    assert " · every weekday at 08:30, starting " in added
    assert added.endswith(", Asia/Tokyo time · Plan my day.\n")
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
    assert "Nothing is waiting for" in cli("inbox").stderr
    assert "--yes" in cli.refusal("agents", "delete", cli.agent)
    assert cli.agent in cli("agents").stdout.split()
    cli("agents", "delete", cli.agent, "--yes")
    assert cli.agent not in cli("agents").stdout.split()


def test_an_export_cannot_choose_the_model_of_the_agent_it_is_restored_into(cli, tmp_path):
    file, copy = tmp_path / "export.jsonl", f"{cli.agent}-copy"
    cli("agents", "create", cli.agent, "--model", "openai/other")
    cli("send", "I keep bees.")
    cli("export", file)
    refused = cli("import", file, "--agent", f"{cli.agent}-plain", code=1)
    assert "--model openai/other" in refused.stderr
    cli("agents", "create", copy, "--model", "openai/other")
    cli("import", file, "--agent", copy)
    assert "I keep bees." in cli("search", "bees", "--agent", copy).stdout
