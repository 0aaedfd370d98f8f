"""Background work that distils memory. Facts are read from messages; all else is one pipeline:

    episode → verdict → distil → candidate → trial → trusted or retired

`study` runs it: `verdicts`, then a module of `distil` for each method, `candidates`, and `trust`.
`practice` feeds it episodes from a suite; `code` and `evolve` need a suite to check their work.
"""
