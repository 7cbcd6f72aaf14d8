"""Finds a module's source file without importing it, and reduces it to the code that runs."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from importlib.util import decode_source, find_spec
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple


class ModuleSource(NamedTuple):
    """A module's lines, with comments and docstrings blanked."""

    lines: dict[int, str]
    """The remaining text, by line number."""
    tree: ast.Module


def find_module_path(name: str) -> Path | None:
    """Return the file of the module `name`, or None if it is missing, built in or a namespace."""
    top_level, *parts = name.split(".")
    try:
        spec = find_spec(top_level)
    except ValueError:  # an empty name, or an imported module without a spec
        return None
    if spec is None:
        return None
    if not parts:
        return Path(spec.origin) if spec.has_location and spec.origin else None
    for location in spec.submodule_search_locations or ():
        path = Path(location, *parts)
        for candidate in (path / "__init__.py", path.with_name(f"{path.name}.py")):
            if candidate.is_file():
                return candidate
    return None


@lru_cache(maxsize=1024)
def parse_source(content: bytes) -> ModuleSource:
    """Parse the bytes of a Python file. The lines are the same on every Python version."""
    text = decode_source(content)
    tree = ast.parse(text)
    lines = dict(enumerate(text.split("\n"), start=1))
    comment_columns = _find_comment_columns(text)
    for line_number, column in comment_columns.items():
        lines[line_number] = lines[line_number][:column]
    literal_lines: set[int] = set()  # inside a string literal, whitespace is significant
    docstring_lines: set[int] = set()
    for node in _walk_multiline_nodes(tree):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            literal_lines.update(range(node.lineno, node.end_lineno or 0))
        elif isinstance(node, ast.Expr) and _is_standalone_string(node, lines):
            docstring_lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
    literal_lines -= set(comment_columns)  # a comment can lie between concatenated literals
    code_lines = {
        number: line if number in literal_lines else line.rstrip()
        for number, line in lines.items()
        if number not in docstring_lines and (number in literal_lines or line.strip())
    }
    return ModuleSource(code_lines, tree)


def _find_comment_columns(text: str) -> dict[int, int]:
    """Return the column at which each comment starts, by line number."""
    last_line_number = text.count("\n", 0, text.rfind("#") + 1) + 1  # tokenizing is slow
    tokens = takewhile(
        lambda token: token.start[0] <= last_line_number,
        tokenize.generate_tokens(io.StringIO(text).readline),
    )
    return dict(token.start for token in tokens if token.type == tokenize.COMMENT)


def _walk_multiline_nodes(tree: ast.Module) -> Iterator[ast.AST]:
    """Yield what `ast.walk` does, without the single-line expressions, which are most nodes."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
            yield node
            pending += ast.iter_child_nodes(node)


def _is_standalone_string(node: ast.Expr, lines: Mapping[int, str]) -> bool:
    before = lines[node.lineno].encode()[: node.col_offset]
    after = lines[node.end_lineno or node.lineno].encode()[node.end_col_offset :]
    is_string = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    return is_string and not (before + after).strip()


def remove_unused_components(
    sources: Mapping[str, ModuleSource], used_names: Collection[str]
) -> dict[str, str]:
    """Return each module's text without the registered classes that nothing uses.

    A class is unused if `used_names` does not select it, and no other line of the `sources`
    mentions its identifier or quotes its registered name.
    """
    lines = {
        (module, number): line
        for module, source in sources.items()
        for number, line in source.lines.items()
    }
    candidates = [
        (module, node, name)
        for module, source in sources.items()
        for node in source.tree.body
        if isinstance(node, ast.ClassDef) and (name := _get_unused_name(node, used_names))
    ]
    previous_count = None
    while len(lines) != previous_count:  # removing a subclass can leave its base class unused
        previous_count = len(lines)
        for module, node, name in candidates:
            numbers = range(node.decorator_list[0].lineno, (node.end_lineno or 0) + 1)
            others = {k: v for k, v in lines.items() if k[0] != module or k[1] not in numbers}
            reference = rf"\b{node.name}\b|['\"]{re.escape(name)}['\"]"
            if not re.search(reference, "\n".join(others.values())):
                lines = others
    return {
        module: "\n".join(line for key, line in lines.items() if key[0] == module)
        for module in sources
    }


def _get_unused_name(node: ast.ClassDef, used_names: Collection[str]) -> str | None:
    """Return the name that the class is registered as, unless one of `used_names` selects it."""
    match node.decorator_list:
        case [ast.Call(function, [ast.Constant(), ast.Constant(str(name))])]:
            is_registered = ast.unparse(function) in ("register", "codream.register")
            # A gymnasium id may have a module prefix, and may omit its version.
            aliases = {name, re.sub(r"-v\d+$", "", name)}
            is_used = any(aliases & {used, used.rpartition(":")[2]} for used in used_names)
            return name if is_registered and not is_used else None
    return None
