"""Why words give no time. Each message is whole sentences, fit to show to whoever wrote them."""

from lucy.errors import InvalidInputError


class UnclearTimeError(InvalidInputError):
    pass


class AmbiguousTimeError(UnclearTimeError):
    """Its message is a question that names the choices."""


def either(*choices: str) -> AmbiguousTimeError:
    quoted = [f'"{choice}"' for choice in choices]
    return AmbiguousTimeError(f"Do you mean {listed(quoted, 'or')}?")


def listed(words: list[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, (", ".join(words[:-1]), words[-1])))
