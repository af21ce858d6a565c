"""sqlparse publishes its shared lexer before the lexer has any rules.

Source: https://github.com/andialbrecht/sqlparse/issues/730
Buggy: sqlparse==0.4.4
Fixed: sqlparse==0.5.0
Expected failure: AssertionError. One of two first-time callers tokenises with a
half-built lexer, and gets an Error token in place of the SELECT keyword.
"""

import threading

import sqlparse.lexer
from sqlparse import tokens


def scenario():
    # Go back to "never used in this process" so that the scenario can be repeated.
    # The attribute is spelled differently in the two releases.
    for name in ("_default_intance", "_default_instance"):
        if hasattr(sqlparse.lexer.Lexer, name):
            setattr(sqlparse.lexer.Lexer, name, None)

    seen = []

    def first_token():
        try:
            seen.append(next(sqlparse.lexer.tokenize("select")))
        except Exception as exc:
            seen.append(exc)

    threads = [threading.Thread(target=first_token) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [(tokens.Keyword.DML, "select")] * 2, seen
