"""A reply as it is shown while the model is still writing it."""

from collections.abc import Callable


class Draft:
    """`on_speech` gets each new piece. An empty piece says that those before it are void."""

    def __init__(self, on_speech: Callable[[str], None]) -> None:
        self.shown = ""
        self._on_speech = on_speech

    def show(self, speech: str) -> None:
        """Takes all that can be shown so far, which may be less than it was a moment ago."""
        if self.shown.startswith(speech):
            return
        if not speech.startswith(self.shown):
            self.retract()
        piece, self.shown = speech[len(self.shown) :], speech
        self._on_speech(piece)

    def retract(self) -> None:
        if self.shown:
            self.shown = ""
            self._on_speech("")
