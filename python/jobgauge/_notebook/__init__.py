"""The IPython extension: `%load_ext jobgauge`. Importing this does not import IPython."""

from typing import Any

from . import _folder
from ._magics import Magics


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%jobgauge` and `%jobgauge`, and tells of a cell in which the last kernel died."""
    unload_ipython_extension(shell)
    folder = _folder.Folder()
    Magics(shell, folder).register()
    for text in folder.deaths():
        print(text)


def unload_ipython_extension(shell: Any) -> None:
    if magic := shell.magics_manager.magics["cell"].get("jobgauge"):
        magic.__self__.unregister()
