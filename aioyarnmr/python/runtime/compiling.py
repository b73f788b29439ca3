"""Compiles the client's source with this Python, which may be older or newer."""

from __future__ import annotations

import ast
import builtins
import linecache
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType
from typing import Any, Callable, ClassVar


def compile_function(
    tree: dict[str, Any],
    file: str,
    free: tuple[str, ...],
    owner: str | None,
    flags: int,
    is_lenient: bool = False,
) -> CodeType:
    """The code of a function or a lambda, which keeps its lines and columns.

    Args:
        tree: Its syntax tree, with a dict for each node. The key "" has the node's kind.
        free: The variables that it takes from the functions around it.
        owner: The class that it stands in, on which `super()` and `__private` names depend.
        flags: Those of its `__future__` imports.
        is_lenient: Whether an annotation inside it may be more than this Python can evaluate.
    """
    function = _build(tree, file)
    if is_lenient:
        function = _LenientAnnotations().visit(function)
    # A definition binds its name, which would otherwise hide the global that the function means.
    bound = owner or tree.get("name")
    header = f"global {bound}" if bound and bound not in free else "pass"
    module: Any = ast.parse(f"def _({','.join(free)}):\n {header}\n class {owner or '_'}: pass")
    statement = function if "name" in tree else ast.copy_location(ast.Expr(function), function)
    (module.body[0].body[1].body if owner else module.body[0].body)[-1] = statement
    code: CodeType = compile(module, file, "exec", flags, dont_inherit=True)
    for _ in range(3 if owner else 2):
        [code] = [each for each in code.co_consts if isinstance(each, CodeType)]
    return code


def _build(plain: Any, file: str) -> Any:
    if isinstance(plain, list):
        return [_build(each, file) for each in plain]
    if not isinstance(plain, dict):
        return plain
    kind = getattr(ast, plain[""], None)
    if kind is None:
        line = plain["lineno"]
        raise SyntaxError(
            "invalid syntax", (file, line, plain["col_offset"] + 1, linecache.getline(file, line))
        )
    node = kind.__new__(kind)
    vars(node).update({name: _build(value, file) for name, value in plain.items()}, type_params=[])
    if kind is ast.Subscript and not issubclass(ast.Slice, ast.expr):
        node.slice = _as_in_3_8(node.slice)
    return node


def _as_in_3_8(index: Any) -> Any:
    old: Any = ast
    if isinstance(index, ast.Tuple) and any(isinstance(each, ast.Slice) for each in index.elts):
        return old.ExtSlice([_as_in_3_8(each) for each in index.elts])
    return index if isinstance(index, ast.Slice) else old.Index(index)


def load_leniently(folder: str) -> Callable[[str], FileFinder]:
    """A path hook for the modules in `folder`, whose annotations may be too new."""

    def find(path: str) -> FileFinder:
        if not f"{path}/".startswith(f"{folder}/"):
            raise ImportError(path)
        return FileFinder(path, (_LenientLoader, [".py"]))

    return find


class _LenientLoader(SourceFileLoader):
    def source_to_code(self, data: Any, path: Any) -> CodeType:  # type: ignore[override]
        tree = ast.parse(data, path)
        futures = [each for each in tree.body if getattr(each, "module", "") == "__future__"]
        if not any("annotations" in ast.dump(each) for each in futures):
            tree = _LenientAnnotations().visit(tree)
        return compile(tree, path, "exec", dont_inherit=True)


class _LenientAnnotations(ast.NodeVisitor):
    """Has each annotation that cannot be evaluated, such as `int | None` on 3.9, stay as text."""

    def visit(self, node: ast.AST) -> Any:
        for name in ("annotation", "returns"):
            given: Any = getattr(node, name, None)
            if given and not isinstance(given, (ast.Constant, ast.Starred)):
                span = (given.lineno, given.col_offset, given.end_lineno, given.end_col_offset)
                call: Any = ast.parse(f"__annotation__(lambda: 0, *{span})", mode="eval").body
                for part in ast.walk(call):
                    ast.copy_location(part, given)
                call.args[0].body = given
                setattr(node, name, call)
                vars(builtins)["__annotation__"] = _annotation
        self.generic_visit(node)
        return node


def _annotation(evaluate: Any, first: int, start: int, last: int, end: int) -> Any:
    try:
        return evaluate()
    except Exception:
        lines = [line.encode() for line in linecache.getlines(evaluate.__code__.co_filename)]
        lines = lines[first - 1 : last]
        lines[-1] = lines[-1][:end]
        text = " ".join(b"".join(lines)[start:].decode().split())
        # A dataclass must still see that this is no field.
        return ClassVar if text.partition("[")[0].endswith("ClassVar") else text
