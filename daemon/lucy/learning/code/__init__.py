"""Code skills: functions over an agent's tools, which become tools themselves.

`induce` has them written, `source` lints them and `replay` tries them. `tools` offers those in use,
and `running` runs one, with `inside` as the program in the sandbox.
"""
