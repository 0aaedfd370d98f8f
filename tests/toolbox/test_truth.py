"""What the model is told about its tools, and ordinary work with files."""

import pytest

from lucy.errors import LucyError
from tests.benchmarks.many_tools.__main__ import furnish
from tests.support.daemon import incoming
from tests.support.needs import program
from tests.support.provider import call

pytestmark = pytest.mark.anyio


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "Inbox").mkdir()
    (folder / "bill.txt").write_text("Gas, 40")
    return folder


async def waiting(lucy):
    return [one["tool"] for one in (await lucy.call("approvals.list"))["approvals"]]


async def arrive(lucy, source, text="", **details):
    (await lucy.agent()).take(incoming(text, lucy.daemon.clock(), rights=source, **details))
    await lucy.settle()


@pytest.mark.parametrize("network", [False, True])
async def test_it_is_told_whether_commands_have_a_network(start, provider, network):
    program("bwrap")
    async with start(workspace__network=network) as lucy:
        failing = call("run_command", command="echo 'Could not resolve host'; exit 6")
        provider.script(call("tool_search", query="shell command"), failing)
        await lucy.send("Is my site up?")
    found, ran = provider.turns[-1].results
    assert ["no network" in text for text in (found, ran)] == [not network] * 2


async def test_it_is_told_its_folders_and_what_needs_approval_beside_the_event(
    start, provider, home, inbox
):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "run_command"\naction = "ask"\n')
    async with start(workspace__folders=inbox, tools__always="*_file,run_command") as lucy:
        await lucy.send("Hello.")
        await arrive(lucy, "heartbeat", kind="heartbeat")
    chat, beat = provider.turns
    assert str(home.agent("main") / "workspace") in chat.last and str(inbox) in chat.last
    assert "approval now: run_command.]" in chat.last
    assert (
        "approval now: write_file, append_file, move_file, edit_file, run_command, send_file.]"
        in beat.last
    )
    assert (chat.system, chat.body["tools"]) == (beat.system, beat.body["tools"])


@pytest.mark.parametrize("is_on", [False, True])
async def test_it_is_told_when_the_web_is_off(start, provider, is_on):
    async with start(web__read=is_on) as lucy:
        await lucy.send("Good morning.")
        provider.script(call("tool_search", query="open a web page"))
        await lucy.send("Is https://shop.example up?")
    told = ["web.read" in turn.last for turn in provider.turns]
    assert told == [False, not is_on, not is_on]


async def test_in_a_granted_folder_only_what_could_lose_a_file_needs_approval(
    start, provider, inbox
):
    program("bwrap")
    bill, log = f"{inbox}/bill.txt", f"{inbox}/log.txt"
    async with start(workspace__folders=inbox) as lucy:
        provider.script(
            call("list_files"),
            call("read_file", path=bill),
            call("run_command", command=f"cat {bill}; rm {bill}"),
            call("write_file", path=log, content="Bills"),
            call("append_file", path=log, content="Gas"),
            call("move_file", path=bill, to=f"{inbox}/done/"),
            call("move_file", path=log, to=f"{inbox}/done/bill.txt"),
            call("read_file", path=f"{inbox}/../other"),
        )
        await lucy.send("File the bill.")
        listed, read, ran, *_, clash, outside = provider.turns[-1].results
        assert (listed, read) == (f"{inbox}/ (granted)", "Gas, 40")
        assert "Gas, 40" in ran and "Read-only" in ran
        assert "exists already" in clash and "outside" in outside
        assert not await waiting(lucy)
        for made in (
            call("write_file", path=log, content=""),
            call("edit_file", path=log, old_text="Gas", new_text=""),
            call("move_file", path=log, to="mine.txt"),
        ):
            provider.script(made)
            await lucy.send("Tidy up.")
        assert await waiting(lucy) == ["write_file", "edit_file", "move_file"]
    assert (inbox / "log.txt").read_text() == "Bills\nGas\n"
    assert (inbox / "done/bill.txt").read_text() == "Gas, 40"


async def test_a_heartbeat_handles_a_file_with_one_approval(start, provider, inbox):
    async with start(workspace__folders=inbox) as lucy:
        provider.script(
            call("list_files", path=str(inbox)),
            call("read_file", path=f"{inbox}/bill.txt"),
            call("move_file", path=f"{inbox}/bill.txt", to=f"{inbox}/gas.txt"),
        )
        await arrive(lucy, "heartbeat", kind="heartbeat")
        assert await waiting(lucy) == ["move_file"]
        await lucy.call("approvals.allow", id=1)
    assert [one.name for one in inbox.iterdir()] == ["gas.txt"]


async def test_a_granted_folder_is_the_owners_alone(start, provider, home, inbox):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "*"\naction = "allow"\n')
    async with start(workspace__folders=inbox) as lucy:
        await lucy.send("Hello.")
        provider.script(call("list_files"), call("read_file", path=f"{inbox}/bill.txt"))
        await arrive(lucy, "webhook", "Read the bill.")
    listed, read = provider.turns[-1].results
    assert listed == "The folder is empty." and "outside" in read


async def test_a_rule_against_writing_files_covers_appending_and_moving(start, home):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "write_file"\naction = "deny"\n')
    async with start() as lucy:
        tools = (await lucy.call("tools.list"))["tools"]
    denied = {t["name"] for t in tools if t["permissions"]["owner"] == "deny"} - {"message_agent"}
    assert denied == {"write_file", "append_file", "move_file"}


async def test_lucys_own_home_cannot_be_granted(start, home):
    for folder in (home.path.parent, home.tools):
        with pytest.raises(LucyError, match="overlaps"):
            async with start(workspace__folders=folder):
                pass


async def test_tools_too_many_to_list_are_all_named_and_found_by_name(start, provider, home):
    furnish(home)
    async with start() as lucy:
        provider.script(call("tool_search", query="twilio__make_call"))
        await lucy.send("Ring the vet.")
    assert "twilio__NAME: send_sms make_call" in provider.turns[0].system
    assert provider.turns[1].results[0].startswith("- twilio__make_call:")
    async with start(window=4096) as lucy:
        await lucy.send("Ring the vet.")
    assert "twilio__…: 2 tools" in provider.turns[-1].system and not provider.refusals
