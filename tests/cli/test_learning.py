import json
import signal
import subprocess

import pytest

from tests.support.provider import Reply, call


@pytest.mark.slow
def test_a_suite_is_scored_interrupted_and_practised_and_its_lessons_curated(
    fresh, provider, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "suite").mkdir()
    tasks = [
        {"id": "note", "request": "Write the shopping note.", "check": "test -f note.txt"},
        {"id": 2, "request": "Fly to the moon.", "check": "echo grounded; false"},
    ]
    (tmp_path / "suite/tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))

    def pupil(request):
        if "shopping" in request.text and not request.results:
            return call("write_file", path="note.txt", content="milk")
        return "Done."

    provider.default = lambda r: Reply(hang=True) if "moon" in r.text else pupil(r)
    with subprocess.Popen(
        fresh.command("eval", "suite"), env=fresh.env, stderr=subprocess.PIPE, text=True
    ) as running:
        fresh.until(lambda: len(provider.turns) == 3)
        running.send_signal(signal.SIGINT)
        assert "will resume" in running.stderr.read()
    assert running.returncode == 130
    provider.default = pupil
    scored = fresh("eval", "suite")
    assert "Running the suite" in scored.stderr
    assert "grounded\n1 of 2 passed, 3 steps" in scored.stdout
    assert "no tasks.jsonl" in fresh.refusal("eval", "nowhere")

    assert "1 of 2 passed, 1 lesson" in fresh("practice", "suite", "--retries", 0).stdout
    provider.default = lambda r: "No." if "How you did" in r.text else pupil(r)
    paired = fresh("eval", "suite", "--without-lessons", "--kind", "example")
    assert "Gains: none\nRegressions: note" in paired.stdout

    assert "#1 example · candidate · 0 uses" in fresh("lessons").stdout
    fresh("lessons", "edit", 1, "-", stdin=b"\xef\xbb\xbfWrite it.\r\nStop.\r\n")
    shown = fresh("lessons", "show", 1).stdout
    assert "\nWrite it.\nStop.\n" in shown
    assert "success, says the checker" in shown
    assert "1. write_file" in shown

    provider.default = "Hi."
    chat = fresh("chat", stdin=b"Hello.\n/bad Too short.\n")
    assert (chat.stdout, "counts as a failure" in chat.stderr) == ("Hi.\n", True)
    assert "“Hello.”, counts as a success" in fresh("feedback", "good").stdout
    assert "3 episodes" in fresh("lessons", "export", "train.jsonl", "--all").stdout
    file = tmp_path / "train.jsonl"
    judges = [json.loads(line)["judge"] for line in file.read_text().splitlines()]
    assert (judges, file.stat().st_mode & 0o777) == (["checker", "checker", "owner"], 0o600)
    forgot = fresh("forget", "shopping", "--yes").stdout
    assert "1 episode, 1 lesson" in forgot
    assert "no trace" in forgot
