"""`%%jobgauge` and `%jobgauge`.

A cell magic normally gets its cell as a string, and cannot run that as IPython would: with `await`,
true line numbers and a plain traceback. So the first line becomes a call that starts measuring, the
others stay an ordinary cell, and the measurement ends when that does.
"""

import ast
import contextlib
import linecache
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import _options
from ._folder import Folder
from ._measurement import Measurement

_CALL = "get_ipython().run_cell_magic('jobgauge', "
# Such a name counts as a library's, so the place is the line that has the magic.
_STATEMENT_FILE = "<jobgauge>"
_COLORS = r"(?:\x1b\[[\d;]*m)*"
_ENDS_QUIETLY = re.compile(r""";\s*(#[^"'\n]*)?\s*\Z""")


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    """IPython shows that without a traceback."""
    from IPython.core.error import UsageError

    try:
        yield
    except ValueError as error:
        raise UsageError(f"jobgauge: {error}") from None


@contextlib.contextmanager
def _showing_as_typed(shell: Any, line: str) -> Iterator[None]:
    """Only the drawn traceback changes, since IPython and debuggers parse the cell's source."""
    call = re.compile(_COLORS.join(map(re.escape, f"{_CALL}{line!r}, None)")))
    show = shell._showtraceback

    def show_as_typed(kind: object, error: object, parts: object) -> object:
        if isinstance(parts, list):  # Colab has a class of its own.
            parts = [call.sub(lambda _: f"%%jobgauge {line}".rstrip(), part) for part in parts]
        return show(kind, error, parts)

    shell._showtraceback = show_as_typed
    try:
        yield
    finally:
        shell._showtraceback = show


class Magics:
    def __init__(self, shell: Any, folder: Folder) -> None:
        self._shell = shell
        self._folder = folder

    def register(self) -> None:
        from IPython.core.magic import needs_local_scope, no_var_expand

        no_var_expand(Magics.cell)
        no_var_expand(needs_local_scope(Magics.line))
        self._shell.register_magic_function(self.cell, "cell", "jobgauge")
        self._shell.register_magic_function(self.line, "line", "jobgauge")
        self._shell.input_transformers_post.append(self._unwrap)

    def unregister(self) -> None:
        for magics in self._shell.magics_manager.magics.values():
            magics.pop("jobgauge", None)
        self._shell.input_transformers_post.remove(self._unwrap)

    def cell(self, line: str, cell: str | None) -> object:
        """Shows the time, CPU time, memory and peak line of a cell, with its child processes.

        %%jobgauge [-o FILE] [--page]

        -o FILE   Keep the recording, for `jobgauge.load(FILE)` or `jobgauge report FILE`
        --page    Also show the page with charts
        """
        __tracebackhide__ = True
        with _as_usage_error():
            options, rest = _options.parse(line, self._shell.var_expand)
            if rest and not rest.startswith("#"):
                raise ValueError(f"{rest!r} is no option: {_options.KNOWN}, and code goes below")
        if cell is not None:  # A program has called `run_cell_magic`.
            return self._run(options, cell, self._shell.user_ns)
        self._measure_rest_of_cell(options, line)
        return None

    def line(self, line: str, local_ns: dict[str, Any]) -> object:
        """Shows the time, CPU time, memory and peak line of a statement, and returns its value.

        %jobgauge [-o FILE] [--page] STATEMENT

        The options are those of %%jobgauge.
        """
        __tracebackhide__ = True
        with _as_usage_error():
            options, statement = _options.parse(line, self._shell.var_expand)
            if not statement:
                raise ValueError("%jobgauge needs a statement. For a whole cell, use %%jobgauge")
        return self._run(options, statement, local_ns)

    def _unwrap(self, lines: list[str]) -> list[str]:
        if len(lines) != 1 or not lines[0].startswith(_CALL):
            return lines
        try:
            line, body = ast.literal_eval("(" + lines[0].removeprefix(_CALL))
        except (SyntaxError, ValueError):  # The user has typed this call, with variables.
            return lines
        if not body or body.isspace():
            return lines
        blank_lines = ["\n"] * body[: len(body) - len(body.lstrip())].count("\n")
        code = self._shell.transform_cell(body)
        return [f"{_CALL}{line!r}, None)\n", *blank_lines, *code.splitlines(keepends=True)]

    def _start(self, options: _options.Options, subject: str) -> Measurement:
        with _as_usage_error():
            return Measurement(self._shell, self._folder, options, subject)

    def _measure_rest_of_cell(self, options: _options.Options, line: str) -> None:
        shell = self._shell
        own = shell.displayhook.exec_result
        # IPython does not say when a silent cell ends, and nobody would see the figures.
        if own is None or own.info.silent:
            return
        show_traceback = shell.showtraceback

        def stop_and_show_traceback(*arguments: object, **keywords: object) -> object:
            """Drawing a traceback takes time and memory, and a debugger may follow."""
            if own.error_in_exec is not None:
                measurement.stop(own.error_in_exec)
            with _showing_as_typed(shell, line):
                return show_traceback(*arguments, **keywords)

        def finish(result: Any) -> None:
            if result and result.info.raw_cell != own.info.raw_cell:
                return  # a cell that this one runs, as %%capture does
            shell.events.unregister("post_run_cell", finish)
            if shell.showtraceback is stop_and_show_traceback:
                shell.showtraceback = show_traceback
            measurement.stop(result.error_in_exec or result.error_before_exec if result else None)
            measurement.show()

        measurement = self._start(options, "The cell")
        shell.events.register("post_run_cell", finish)
        shell.showtraceback = stop_and_show_traceback

    def _compile(self, text: str) -> tuple[CodeType, CodeType]:
        """The statements, and apart from them the expression that gives their value."""
        shell = self._shell
        try:
            source = shell.transform_cell(text)
            linecache.cache[_STATEMENT_FILE] = (0, None, source.splitlines(True), _STATEMENT_FILE)
            tree = shell.transform_ast(shell.compile.ast_parse(source, _STATEMENT_FILE))
            has_value = tree.body and isinstance(tree.body[-1], ast.Expr)
            last = ast.Expression(tree.body.pop().value) if has_value else "None"
            statements = shell.compile(tree, _STATEMENT_FILE, "exec")
            expression = shell.compile(last, _STATEMENT_FILE, "eval")
        except SyntaxError as error:
            hint = (
                ". Use %%jobgauge for that"
                if "'await'" in error.msg or "'async " in error.msg
                else ""
            )
            raise ValueError(f"cannot run {text.strip()!r}: {error.msg}{hint}") from None
        return statements, expression

    def _run(self, options: _options.Options, text: str, local_ns: dict[str, Any]) -> object:
        __tracebackhide__ = True
        shell = self._shell
        with _as_usage_error():
            statements, expression = self._compile(text)
        measurement = self._start(options, "The statement")
        try:
            exec(statements, shell.user_global_ns, local_ns)
            value = eval(expression, shell.user_global_ns, local_ns)
        except BaseException as error:
            measurement.stop(error)
            raise
        finally:
            measurement.stop(None)
            measurement.show()
        return None if _ENDS_QUIETLY.search(text) else value
