"""Python in the report's five colours. Pygments' lexer tells far more apart, and is slow to."""

import builtins
import keyword
from html import escape
from typing import Any, ClassVar

from markupsafe import Markup
from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text

STYLES = {Comment: "c", String: "s", Number: "n", Keyword: "k", Name.Function: "f"}
WORDS = dict.fromkeys(vars(builtins), "f") | dict.fromkeys(keyword.kwlist, "k")


class _Lexer(RegexLexer):
    tokens: ClassVar[Any] = {
        "root": [
            (r"[^\w#'\".]+|\.[^\W\d]\w*", Text),
            (r"(?s)[bBfFrRuU]{0,2}('{3}|\"{3})(?:\\.|.)*?(?:\1|\Z)", String),
            (r"[bBfFrRuU]{0,2}(['\"])(?:\\[\s\S]|.)*?(?:\1|$)", String),
            (r"(?<=\bdef )\w+|(?<=\bclass )\w+", Name.Function),
            (r"[^\W\d]\w*", Name),
            (r"\.?\d(?:[eE][+-]|[\w.])*", Number),
            (r"#.*", Comment),
            (r"\.", Text),
        ]
    }


def highlighted(source: list[str]) -> list[str]:
    # Unprocessed, because Pygments' own preparation strips lines and would move the numbers.
    pieces = []
    for _, token, text in _Lexer().get_tokens_unprocessed("\n".join(source)):
        html = escape(text)
        if style := WORDS.get(text) if token is Name else STYLES.get(token):
            html = "\n".join(f'<i class="{style}">{each}</i>' for each in html.split("\n"))
        pieces.append(html)
    return [Markup(line) for line in "".join(pieces).split("\n")]
