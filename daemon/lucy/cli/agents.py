import click

from lucy.cli import output
from lucy.cli.connection import call
from lucy.cli.options import agent_names, confirm, json_option, listing_group


@listing_group()
def agents() -> None:
    """List, create and delete agents. Alone, it lists.

    $ lucy agents create tutor --persona "You are a patient maths tutor."
    $ lucy agents create diary --model embedded
    $ lucy agents delete tutor
    """


@agents.command("list")
@json_option
def list_agents() -> None:
    """List them.

    $ lucy agents list --json
    """
    found = call("agents.list")
    output.show(found, "\n".join(found["agents"]))


@agents.command()
@click.argument("name")
@click.option("--persona", help="The text of its persona block.")
@click.option("--model", help='A litellm model name, or "embedded".  [default: the daemon\'s]')
@click.option(
    "--template",
    metavar="NAME",
    shell_complete=agent_names,
    help="Make it a guest's agent, which reads that agent's persona, rules, skills and documents.",
)
def create(name: str, persona: str | None, model: str | None, template: str | None) -> None:
    """Create one. An agent with its own model is never sent to another.

    $ lucy agents create tutor --persona "You are a patient maths tutor."
    $ lucy agents create diary --model embedded
    $ lucy agents create shop-anna --template shop
    """
    made = call("agents.create", agent=name, persona=persona, model=model, template=template)
    output.result(f"Created {made['name']}, on {made['model']}.")


@agents.command()
@click.argument("name", shell_complete=agent_names)
@click.option("--yes", is_flag=True, help="Delete without asking.")
def delete(name: str, yes: bool) -> None:
    """Delete one, with all that it remembers.

    $ lucy agents delete tutor
    """
    if not yes:
        confirm(f"Delete {name} and all its memory, for good?", "Nothing was deleted. To delete it")
    output.result(f"Deleted {call('agents.delete', agent=name)['deleted']}.")
