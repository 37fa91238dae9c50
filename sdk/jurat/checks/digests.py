"""A digest of a check's code, which changes whenever that code does.

It covers the function, every statement of its file that the function depends on, and the whole of each module
that those import from the file's folder, or from one that it adds to `sys.path`. So editing one check
leaves the others' digests as they are.
It does not cover installed packages, or data that the code reads.
"""

import ast
import builtins
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_OWN_MARK = re.compile(r"(\w+\.)?check(\(.*)?", re.DOTALL)


class SourceFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = decode_source(path.read_bytes())
        self.tree = ast.parse(self.text, str(path))
        self.roots = [path.parent]
        """The folders whose modules are covered."""
        self.files = {path}
        """Every file that a digest has covered so far."""

    def digest_of(self, name: str) -> str:
        statements = self._needed_by(name)
        lines = self.text.split("\n")
        parts = [name]
        for statement in statements:
            first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
            is_import = isinstance(statement, _IMPORTS)
            parts.append(
                ast.unparse(statement) if is_import else "\n".join(lines[first - 1 : statement.end_lineno])
            )
        for module in sorted(modules := self._local_modules(statements)):
            parts += [
                Path(os.path.relpath(module, self.path.parent)).as_posix(),
                decode_source(module.read_bytes()),
            ]
        self.files |= modules
        return "sha256:" + hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def _needed_by(self, name: str) -> list[ast.stmt]:
        """The top-level statements that bind a name which the function uses, or that may change its value."""
        body = [each for statement in self.tree.body for each in _one_name_each(statement)]
        names, needed = {name, "*"}, set[int]()
        affected = [_affected_by(each) | _reached_by_calls(each, body) for each in body]
        while found := [i for i, each in enumerate(affected) if i not in needed and names & each]:
            needed.update(found)
            names.update(used for index in found for used in _names_in(body[index]))
        return [body[index] for index in sorted(needed)]

    def _local_modules(self, statements: Iterable[ast.AST]) -> set[Path]:
        found: set[Path] = set()
        pending = [(self.path, each) for each in statements]
        while pending:
            importer, tree = pending.pop()
            imported = {each for root in self.roots for each in _imported_files(tree, importer, root)}
            for module in imported - found - {self.path}:
                found.add(module)
                pending.append((module, ast.parse(module.read_bytes(), str(module))))
        return found


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """Splits an import of several names, and drops `if __name__ == "__main__"`, which never runs here."""
    if isinstance(statement, ast.Import):
        return [ast.copy_location(ast.Import([alias]), statement) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        split = (ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names)
        return [ast.copy_location(each, statement) for each in split]
    is_main = isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
    return [] if is_main and not getattr(statement, "orelse", None) else [statement]


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _affected_by(statement: ast.AST) -> set[str]:
    """The names that running a statement binds or could change."""
    if isinstance(statement, _DEFINITIONS):
        # A decorator may register the definition somewhere, as in `@RULES.append`.
        marks = (each for each in statement.decorator_list if not _OWN_MARK.fullmatch(ast.unparse(each)))
        return {statement.name}.union(*map(_names_in, marks))
    if isinstance(statement, _IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return set[str]().union(*map(_names_in, targets))
    if isinstance(statement, ast.Name):
        return {statement.id}
    return set[str]().union(*map(_affected_by, ast.iter_child_nodes(statement)))


def _reached_by_calls(statement: ast.stmt, body: list[ast.stmt]) -> set[str]:
    """The file's variables that its own functions could change when this statement runs them."""
    if isinstance(statement, _DEFINITIONS):
        run: list[ast.AST] = [*statement.decorator_list, *getattr(statement, "bases", ())]
    else:
        run = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    definitions = {each.name: each for each in body if isinstance(each, _DEFINITIONS)}
    pending, reached = [name for each in run for name in _names_in(each) if name in definitions], set[str]()
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += _names_in(definitions[name]) if name in definitions else ()
    return reached - set(dir(builtins)) - {"jurat"}


def _imported_files(tree: ast.AST, importer: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, _IMPORTS):
            continue
        level, prefix = (node.level, f"{node.module or ''}.") if isinstance(node, ast.ImportFrom) else (0, "")
        for alias in node.names:
            folder = importer.parents[level - 1] if level else root
            for part in filter(None, f"{prefix}{alias.name}".split(".")):
                folder /= part
                candidates = (folder.with_suffix(".py"), folder / "__init__.py")
                yield from (each for each in candidates if each.is_file() and each.is_relative_to(root))
