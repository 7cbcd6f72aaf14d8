import ast
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codream.common.source import find_module_path, parse_source

CODE_LINES = [
    "import math",
    "class Scale:",
    "    factor = 2",
    "    def apply(self, value):",
    "        label = (",
    "            'é # not a comment'",
    "            f'{value} more'",
    "        )",
    "        return math.floor(value * self.factor), label",
]
comments = st.text(st.characters(exclude_categories=["C"]), max_size=10).map("# ".__add__)


def get_code_lines(text):
    return list(parse_source(text.encode()).lines.values())


@given(st.lists(st.tuples(st.integers(0, len(CODE_LINES) - 1), st.booleans(), comments)))
def test_parse_source_removes_comments(insertions):
    lines = list(CODE_LINES)
    for index, is_trailing, comment in insertions:
        lines[index] += ("  " if is_trailing else "\n    ") + comment
    assert get_code_lines("\n".join(lines)) == CODE_LINES


@given(st.text(st.sampled_from("aé#' \n"), max_size=20), st.sets(st.sampled_from([0, 2, 3, 4])))
def test_parse_source_removes_docstrings(docstring, indices):
    lines = list(CODE_LINES)
    for index in indices:
        indentation = " " * (len(lines[index]) - len(lines[index].lstrip()))
        lines[index] = f'{indentation}"""{docstring}"""\n\n{lines[index]}'
    assert get_code_lines("\n".join(lines)) == CODE_LINES


@pytest.mark.parametrize("prefix", ["", "f", "r"])
@given(st.text(st.sampled_from("aé#' \t\n"), max_size=20))
def test_parse_source_keeps_every_character_of_string_literal(prefix, value):
    namespace = {}
    exec("\n".join(get_code_lines(f'text = {prefix}"""{value}"""  # comment')), namespace)
    assert namespace["text"] == value


@pytest.mark.parametrize("text", ['"doc"; x = 1', 'x = 1; "doc"', 'def f(): "doc"', '"a".upper()'])
def test_parse_source_keeps_code_on_line_of_string(text):
    assert get_code_lines(text) == [text]


@pytest.mark.parametrize(
    "content",
    [b"x = '\xc3\xa9'\r\n", b"\xef\xbb\xbfx = '\xc3\xa9'\n", b"# coding: latin-1\nx = '\xe9'  \n"],
    ids=["crlf", "bom", "latin-1"],
)
def test_parse_source_ignores_encoding_and_line_endings(content):
    assert list(parse_source(content).lines.values()) == ["x = 'é'"]


def test_parse_source_keeps_syntax_tree_of_project_modules(root):
    class DocstringRemover(ast.NodeTransformer):
        def visit_Expr(self, node):
            return None if isinstance(node.value, ast.Constant) else node

    for path in (root / "lib/codream/storage").glob("*.py"):
        expected = DocstringRemover().visit(ast.parse(path.read_bytes()))
        actual = ast.parse("\n".join(parse_source(path.read_bytes()).lines.values()))
        assert ast.dump(actual) == ast.dump(expected)


def test_find_module_path_imports_nothing(write_module):
    package_path = write_module("outer.__init__", "raise RuntimeError")
    inner_path = write_module("outer.inner.__init__", "raise RuntimeError")
    module_path = write_module("outer.inner.leaf", "raise RuntimeError")
    assert find_module_path("outer") == package_path
    assert find_module_path("outer.inner") == inner_path
    assert find_module_path("outer.inner.leaf") == module_path
    assert "outer" not in sys.modules


@pytest.mark.parametrize("name", ["", "sys", "no_such_module", "json.no_such_module", "math.pi"])
def test_find_module_path_returns_none_without_file(name):
    assert find_module_path(name) is None
