"""Code skills: functions over an agent's tools, which become tools themselves.

`induce` has them written, `source` lints them and `replay` tries them. `tools` offers and runs
those in use, with `inside` as the program in the sandbox.
"""
