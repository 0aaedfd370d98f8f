import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import ID, agent_option, json_option
from lucy.client import Json


@click.command()
@click.argument("verdict", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.argument("words", metavar="[NOTE]", nargs=-1)
@click.option("--episode", metavar="ID", type=ID, help="An earlier one.")
@agent_option
@json_option
def feedback(verdict: str, words: tuple[str, ...], episode: int | None, as_json: bool) -> None:
    """Say how the agent's latest answer to you went, so that it learns from it.

    Your verdict outranks the model's own. In chat, use /good and /bad.

    \b
    Examples:
      lucy feedback good
      lucy feedback bad "It restarted the wrong service."
      lucy feedback bad --episode 12
    """
    given = connect()[0].call("feedback", verdict=verdict, note=" ".join(words), episode=episode)
    if as_json:
        output.result_json(given)
    else:
        output.result(receipt(given))


def receipt(given: Json) -> str:
    episode = given["episode"]
    task = output.one_line(episode["task"], 60)
    unused = "" if given["learning"] else " Nothing is learned while background.learning is off."
    ids = ", ".join(f"#{id}" for id in given["retired"])
    fell = f" That retires {output.counted(len(given['retired']), 'lesson')}: {ids}." if ids else ""
    return f"Episode {episode['id']}, “{task}”, counts as a {episode['verdict']}.{fell}{unused}"
