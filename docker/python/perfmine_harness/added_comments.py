"""Takes a commit's own words out of its tests and benchmarks, since a solver may be shown their code."""

from __future__ import annotations

import io
import tokenize

_BEFORE_STATEMENT = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def without_added_comments(content: bytes, before: str) -> bytes:
    """Removes each comment, and empties each docstring, that the base's text lacks."""
    try:
        lines = io.StringIO(content.decode("utf-8-sig"), newline="").readlines()
        tokens = list(tokenize.generate_tokens(iter(lines).__next__))
    except (UnicodeDecodeError, SyntaxError, tokenize.TokenError):
        return content
    code = [token for token in tokens if token.type not in (tokenize.COMMENT, tokenize.NL)]
    docstrings = [
        token
        for at, token in enumerate(code)
        if token.type == tokenize.STRING
        and (at == 0 or code[at - 1].type in _BEFORE_STATEMENT)
        and code[at + 1].type == tokenize.NEWLINE
    ]
    comments = [token for token in tokens if token.type == tokenize.COMMENT]
    added = [token for token in (*docstrings, *comments) if token.string not in before]
    for token in sorted(added, key=lambda token: token.start, reverse=True):
        (first, start), (last, end) = token.start, token.end
        head, tail = lines[first - 1][:start], lines[last - 1][end:]
        line = f'{head}""{tail}' if token.type == tokenize.STRING else head.rstrip() + tail
        lines[first - 1 : last] = [line] if line.strip() else []
    return "".join(lines).encode() if added else content
