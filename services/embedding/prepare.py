"""Downloads and converts a model. It is a process of its own, so it can be stopped and its memory returns.

After a failure, standard output holds the reason.
"""

import os
import shutil
import sys
import threading
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from teamlore.services.embedding.graph import write_model
from teamlore.services.embedding.layout import IDENTITY, TOKENIZER, ModelError, source_folder
from teamlore.services.embedding.source import WEIGHTS, identify, read_architecture

_SETTINGS = ["config.json", "modules.json", "sentence_bert_config.json", "*Pooling/config.json"]


def prepare(name: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        source = source_folder(name) or _download(name, target.parent / "downloads")
        architecture = read_architecture(source)
        unfinished = target.with_suffix(".unfinished")
        unfinished.mkdir(exist_ok=True)
        (unfinished / IDENTITY).write_text(identify(source, architecture))
        shutil.copyfile(source / TOKENIZER, unfinished / TOKENIZER)
        write_model(source / WEIGHTS, architecture, unfinished)
        for file in unfinished.iterdir():
            with file.open("rb") as written:
                os.fsync(written.fileno())
        unfinished.rename(target)


def _download(name: str, downloads: Path) -> Path:
    try:
        with disable_progress_bars():
            folder = Path(snapshot_download(name, cache_dir=downloads, allow_patterns=_SETTINGS))
        read_architecture(folder)  # refuses an unsupported model before its weights are fetched
        for file in (TOKENIZER, WEIGHTS):
            hf_hub_download(name, file, revision=folder.name, cache_dir=downloads)
    except ModelError:
        raise
    except RemoteEntryNotFoundError as error:
        raise ModelError(f"Its repository lacks {TOKENIZER} or {WEIGHTS}.") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ModelError(
            f"It could not be downloaded from Hugging Face ({cause}). "
            "Check the name and the network, or set TEAMLORE_MODEL to a folder that holds the model."
        ) from error
    return folder


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        prepare(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        print(error if isinstance(error, ModelError) else f"{type(error).__name__}: {error}")
        sys.exit(1)


if __name__ == "__main__":
    main()
