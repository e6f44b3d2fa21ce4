"""The CPU runtime: one unpadded text for each call, and one call for each core.

Dynamic int8 takes its scales from everything in a call, so a text must have the call to itself.
"""

import functools
import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from pan_verifier.detectors.runtimes.base import Blueprint
from pan_verifier.detectors.runtimes.sessions import open_session
from pan_verifier.errors import VerifierError
from pan_verifier.odds import Floats
from pan_verifier.storage import cache
from pan_verifier.storage.hub import fetch

NETWORK = "network.onnx"
TOKENIZER = "tokenizer.json"
# More than a batch of cases holds, since detectors on one network ask for the same texts.
_REMEMBERED_TEXTS_PER_THREAD = 512

log = logging.getLogger(__name__)
onnxruntime.set_default_logger_severity(4)
# All networks draw on one arena, where each would otherwise keep its own peak.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


class OnnxRuntime:
    """Converts at once if need be, but loads only when first used: many runs never use a voter."""

    def __init__(self, blueprint: Blueprint, threads: int) -> None:
        self._blueprint = blueprint
        self._key = blueprint.key
        self._folder = cache.entry(self._key, self._convert)
        self._pool = ThreadPoolExecutor(threads)
        self._run_one = functools.lru_cache(_REMEMBERED_TEXTS_PER_THREAD * threads)(self._compute)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._loaded[0]

    def run(self, rows: Sequence[list[int]]) -> list[Floats]:
        session = self._loaded[1]
        keys = [np.array(row, np.int64).tobytes() for row in rows]
        longest_first = sorted(set(keys), key=len, reverse=True)
        outputs = self._pool.map(functools.partial(self._run_one, session), longest_first)
        by_key = dict(zip(longest_first, outputs, strict=True))
        return [by_key[key] for key in keys]

    @staticmethod
    def _compute(session: onnxruntime.InferenceSession, ids: bytes) -> Floats:
        (output,) = session.run(None, {"ids": np.frombuffer(ids, np.int64)[None]})
        return np.asarray(output[0], np.float64)

    def _convert(self, folder: Path) -> None:
        log.info("preparing %s for this CPU, once", self._blueprint.checkpoint.name)
        fetch(self._blueprint.checkpoint)  # fails, if it must, before the slow import
        from pan_verifier.detectors.runtimes.convert import convert

        convert(self._blueprint, folder / NETWORK, folder / TOKENIZER)
        for path in folder.iterdir():  # onnx writes weights that only their owner can read
            shutil.copymode(folder / TOKENIZER, path)

    @functools.cached_property
    def _loaded(self) -> tuple[Tokenizer, onnxruntime.InferenceSession]:
        try:
            return self._load()
        except VerifierError as error:
            log.warning("%s; converting again", error)
            cache.discard(self._key)
            cache.entry(self._key, self._convert)
            return self._load()

    def _load(self) -> tuple[Tokenizer, onnxruntime.InferenceSession]:
        options = onnxruntime.SessionOptions()
        # Conversion has optimised the graph.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Plans for each input length only pile up, and buffers kept for reuse raise the peak.
        options.enable_mem_pattern = options.enable_mem_reuse = False
        options.add_session_config_entry("session.use_env_allocators", "1")
        try:
            loading = self._pool.submit(Tokenizer.from_file, str(self._folder / TOKENIZER))
            session = open_session(self._folder / NETWORK, options)
            tokenizer = loading.result()
        except Exception as error:  # both libraries raise bare exceptions
            raise VerifierError(f"the converted network in {self._folder} is damaged") from error
        tokenizer.encode_special_tokens = True  # not kept in the file
        return tokenizer, session
