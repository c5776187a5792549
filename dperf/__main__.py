"""The `dperf` program, and `python -m dperf`."""

import atexit
import gc


def program() -> None:
    # The libraries make a million lasting objects. Searching them for garbage, as they load and
    # again at exit, would take a third of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from dperf.cli.app import main

    main()


if __name__ == "__main__":
    program()
