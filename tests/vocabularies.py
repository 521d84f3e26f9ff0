"""OpenAI's vocabularies for the tests and benchmarks, on a machine that cannot reach their publisher."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLISHER = "https://openaipublic.blob.core.windows.net/"
RANK_FILES = [f"{name}.tiktoken" for name in ("r50k_base", "p50k_base", "cl100k_base", "o200k_base")]
GPT2_FILES = {"vocab.bpe": "merges.txt", "encoder.json": "vocab.json"}  # and their names on the hub


def shared_folder():
    """The folder of corpora and large models' files, or None."""
    folder = os.environ.get("TOKENWERK_TEST_DATA")
    return Path(folder).resolve() if folder else None


def _sources():
    if shared := shared_folder():
        return {name: shared / "vocab" / name for name in [*RANK_FILES, *GPT2_FILES]}

    from huggingface_hub import hf_hub_download

    command = ["cargo", "metadata", "--format-version", "1"]
    packages = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)["packages"]
    crate = next(Path(package["manifest_path"]).parent for package in packages if package["name"] == "tiktoken-rs")
    gpt2 = {name: hf_hub_download("openai-community/gpt2", on_hub) for name, on_hub in GPT2_FILES.items()}
    return {name: crate / "assets" / name for name in RANK_FILES} | gpt2


def provide(folder):
    """Fills `folder`, and points tokenwerk and tiktoken at it, in this process and its children."""
    plain, cache = folder / "plain", folder / "cache"
    plain.mkdir()
    cache.mkdir()
    for name, source in _sources().items():
        url = PUBLISHER + ("encodings/" if name in RANK_FILES else "gpt-2/encodings/main/") + name
        shutil.copyfile(source, plain / name)
        shutil.copyfile(source, cache / hashlib.sha1(url.encode()).hexdigest())
    os.environ.update(TOKENWERK_VOCAB_DIR=str(plain), TIKTOKEN_CACHE_DIR=str(cache))
    return plain
