"""Background work that distils memory. Facts are read from messages; all else is one pipeline:

    episode → verdict → distil → candidate → trial → trusted or retired

`study` judges and runs the rest: `distil` or `reflection`, `candidates`, then memory/lessons.py.
`practice` feeds it episodes from a suite; `code` and `evolve` need a suite to check their work.
`routines` works out what successes share, for the steps that a small model cannot write itself.
"""
