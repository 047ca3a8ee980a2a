"""Source as pieces of text, each with its colour's name. The page makes nodes of them, so none can act as markup."""

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

_COLOURS = {
    String.Doc: "comment",
    Comment: "comment",
    Keyword: "keyword",
    Operator.Word: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "function",
    Name.Builtin: "builtin",
}


def highlighted(source: str) -> list[list[tuple[str, str]]]:
    """For each line, its colours and texts."""
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, text in PythonLexer().get_tokens_unprocessed(source.rstrip()):
        colour = next((name for kind, name in _COLOURS.items() if token in kind), "")
        first, *later = text.split("\n")
        lines[-1].append((colour, first))
        lines += [[(colour, piece)] for piece in later]
    return lines
