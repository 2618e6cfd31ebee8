"""The `teamlore` command. Worker processes import this too, so it loads nothing until it is run."""

import gc
import sys


def main() -> None:
    # httpx does without its own command line, which takes a fifth of the time that ours needs to start.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.disable()  # imports make nothing to collect
    from teamlore.cli.main import main as run

    gc.freeze()
    gc.enable()
    run()


if __name__ == "__main__":
    main()
