"""The `teamlore` command. Worker processes import this too, so it loads nothing until it is run."""

import gc
import sys


def main() -> None:
    if (
        len(sys.argv) == 4 and sys.argv[1] == "hook"
    ):  # an agent is waiting, so without the command line's modules
        from teamlore.hooks.run import main as run_hook

        run_hook(*sys.argv[2:])

    # httpx does without its own command line and HTTP/2, which would take a third of our time to start.
    for unused in ("httpx._main", "httpcore._sync.http2", "httpcore._async.http2"):
        sys.modules[unused] = None  # type: ignore[assignment]
    gc.disable()  # imports make nothing to collect
    import httpcore  # noqa: F401 (httpx would import it later, with the collector on)

    from teamlore.cli.main import main as run

    gc.freeze()
    gc.enable()
    run()


if __name__ == "__main__":
    main()
