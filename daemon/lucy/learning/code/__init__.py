"""Code skills: functions over an agent's tools, which become tools themselves.

`induce` has them written, `lint` reads them and `replay` tries them. `shelf` offers those in use,
and `running` runs one, with `inside` at the far end.
"""

from lucy.learning.code.editing import edited

__all__ = ["edited"]
