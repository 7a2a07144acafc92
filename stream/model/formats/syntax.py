"""The text formats' common ground: a lark parser that keeps within limits, and errors that point at a line."""

import io
import re
from collections.abc import Iterator
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from stream.model.errors import ModelError, Place
from stream.model.formats.limits import MAX_DEPTH, MAX_TOKENS

Branch = Tree[Token]

# Repeated groups are bounded here and in the grammars, because `re` keeps a frame for each repeat.
_TERMINALS = r"""
STRING: /"[^"\\]*+(?:\\.[^"\\]*+){0,100000}"/s
C_COMMENT: /(?>(?:\/\/[^\n]*+|\/\*.*?\*\/)\s*+){1,1000}/s
%ignore /\s+/
"""


# Netica wraps a long string with a backslash at the end of the line, and indents the rest.
_ESCAPE = re.compile(r'\\(?:(["\\])|\n[ \t]*)')


class _Excess(Exception):
    pass


class _Limits(PostLex):
    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for count, token in enumerate(stream):
            depth += (token.type in ("LPAR", "LBRACE")) - (token.type in ("RPAR", "RBRACE"))
            if depth > MAX_DEPTH:
                raise _Excess(f"Brackets are nested deeper than the limit of {MAX_DEPTH}.", token.line)
            if count >= MAX_TOKENS:
                raise _Excess(f"The file has more than the limit of {MAX_TOKENS:,} words and signs.", token.line)
            yield token


@cache
def _parser(grammar: str) -> Lark:
    return Lark(grammar + _TERMINALS, parser="lalr", postlex=_Limits())


def parse(content: bytes, grammar: str, file: str, language: str) -> Branch:
    # Bytes that are not UTF-8 do no harm in a comment or a label. The draft refuses them in a name.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    try:
        return _parser(grammar).parse(text)
    except _Excess as error:
        raise ModelError(error.args[0], Place(file, error.args[1])) from None
    except (UnexpectedToken, UnexpectedCharacters) as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ModelError(f"This {language} file ends too soon.", Place(file, text.count("\n") + 1)) from None
        found = text[error.pos_in_stream :][:30].partition("\n")[0]
        terminals = error.expected if isinstance(error, UnexpectedToken) else error.allowed
        expected = " or ".join(sorted(filter(None, (_spelled(grammar, name) for name in terminals))))
        cause = f"This is not valid {language} in UTF-8: expected {expected}, but found {found!r}."
        raise ModelError(cause, Place(file, error.line)) from None


def _spelled(grammar: str, name: str) -> str | None:
    parser = _parser(grammar)
    for terminal in parser.terminals:
        if terminal.name == name and name not in parser.ignore_tokens:
            return repr(terminal.pattern.value) if terminal.pattern.type == "str" else name.strip("_").lower()
    return None


def tokens(branch: Branch) -> list[Token]:
    return [child for child in branch.children if isinstance(child, Token)]


def branches(branch: Branch, *kinds: str) -> list[Branch]:
    return [child for child in branch.children if isinstance(child, Tree) and child.data in kinds]


def unquoted(text: str) -> str:
    if not text.startswith('"'):
        return str(text)
    return _ESCAPE.sub(lambda found: found[1] or "", text[1:-1])
