"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

QUIET_SECONDS = 1.0  # quicker work shows no bar


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `show_progress(done, total)`. Only a terminal or a notebook shows the bar."""
    if not _can_show_a_bar():
        yield lambda done, total: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task(label)
    show_at = time.monotonic() + QUIET_SECONDS
    with ExitStack() as shown:

        def show_progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not bar.live.is_started and time.monotonic() > show_at:
                shown.enter_context(bar)

        yield show_progress


def _can_show_a_bar() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    # Without ipywidgets, Rich would print a warning in a notebook in place of the bar.
    in_a_notebook = "ipykernel" in sys.modules and find_spec("ipywidgets") is not None
    return sys.stderr.isatty() or in_a_notebook
