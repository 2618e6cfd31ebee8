"""Loads an embedding model and turns texts into unit vectors."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from teamlore.services.embedding.layout import (
    GRAPH,
    IDENTITY,
    TOKENIZER,
    WINDOW,
    WORDS,
    ModelError,
    prepared_folder,
)

_MAX_CHARACTERS = WINDOW * 16  # more than fills the window in any language
_TRUNCATION = Truncation(WINDOW)

_log = logging.getLogger(__name__)


class Encoder:
    """A prepared model. Several threads may encode at once; each call uses one core."""

    def __init__(self, folder: Path) -> None:
        self.identity = (folder / IDENTITY).read_text()
        self._words = np.asarray(np.load(folder / WORDS, mmap_mode="r"))
        self.dimensions: int = self._words.shape[1]
        self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Without VNNI, x86's fastest int8 product overflows. This picks an exact one on those CPUs.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is several times slower
        )

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        # One at a time: int8 scales come from the whole input, so a batch would let texts affect each other.
        for row, text in enumerate(texts):
            encoding = self._tokenizer.encode(
                text[:_MAX_CHARACTERS], encode_special_tokens=True, padding=None, truncation=_TRUNCATION
            )
            ids = np.array([encoding.ids], np.int64)
            vectors[row] = self._session.run(None, {"ids": ids, "words": self._words[ids]})[0]
        return vectors


def load_encoder(name: str, cache: Path, stop: threading.Event | None = None) -> Encoder:
    """Loads a Hugging Face name or a folder, preparing it on first use. Setting `stop` gives that up."""
    folder = prepared_folder(name, cache)
    if not folder.exists():
        _prepare(name, folder, stop or threading.Event())
    try:
        encoder = Encoder(folder)
        encoder.encode(["a " * WINDOW])  # proves the model before anyone relies on it
    except Exception as error:
        raise ModelError(f"Its prepared copy does not run ({error}). Delete {folder} to redo it.") from error
    return encoder


def _prepare(name: str, folder: Path, stop: threading.Event) -> None:
    _log.info(
        "fetching and preparing the embedding model, which happens once", extra={"facts": {"model": name}}
    )
    with subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.prepare", name, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # the libraries' warnings would break the JSON log
        text=True,
        env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
        start_new_session=True,  # Ctrl-C is for the server to handle
    ) as child:
        while child.poll() is None:
            if stop.wait(0.05):
                child.kill()
        if child.returncode:
            reason = child.communicate()[0].strip()
            raise ModelError(reason or f"Preparing it ended with status {child.returncode}.")
