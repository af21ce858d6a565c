"""Small programs with known verdicts, one file for each topic.

A name's ending gives the verdict: `_bug` fails, `_ok` is proved, `_quiet` must not fail, and
`_sampled` must neither fail nor be proved.
"""
