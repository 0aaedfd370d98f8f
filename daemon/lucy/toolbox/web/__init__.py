"""Reading pages and searching, within limits. Whether a call may be made is decided elsewhere."""

from lucy.errors import LucyError


class WebError(LucyError):
    """Its text never quotes a server, so a failed call brings no stranger's words in."""
