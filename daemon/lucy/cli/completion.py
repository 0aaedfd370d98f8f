import click

from lucy.cli import output


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and agents' names.

    \b
    Examples:
      eval "$(lucy completion bash)"
      lucy completion zsh > ~/.zfunc/_lucy
      lucy completion fish > ~/.config/fish/completions/lucy.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    output.result(script(context.find_root().command, {}, "lucy", "_LUCY_COMPLETE").source())
