"""Fetching a repository's tokenizer files, and no others, into the hub's cache."""

from __future__ import annotations

import os
from typing import Any

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from ._model_files import CHAT_TEMPLATE, MORE_CHAT_TEMPLATES, SETTINGS, VOCABULARIES


class _NoBar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]


def snapshot(repository: str, revision: str | None, offline: bool) -> str:
    """The folder that holds the files. Without a network it is the cached one."""

    def fetch(*names: str) -> str:
        try:
            return snapshot_download(
                repository, revision=revision, allow_patterns=list(names), local_files_only=offline, tqdm_class=_NoBar
            )
        except errors.GatedRepoError as error:
            message = f"{repository} is gated: accept its terms on the hub, then set HF_TOKEN or run `hf auth login`"
            raise PermissionError(message) from error
        except errors.RevisionNotFoundError as error:
            raise ValueError(f"The hub repository {repository} has no revision {revision!r}") from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            message = (
                f"{repository!r} is not a file, a folder or a public hub repository. If it is private, set HF_TOKEN."
            )
            raise ValueError(message) from error
        except errors.LocalEntryNotFoundError as error:
            cause = "tokenwerk is offline" if offline else "the hub did not serve it"
            raise FileNotFoundError(
                f"{repository!r} is not a file or folder, nor in the hub's cache, and {cause}. "
                "Check the name, load it once with a network, or pass a folder with its files."
            ) from error

    first, *others = VOCABULARIES
    folder = fetch(first, *SETTINGS, CHAT_TEMPLATE, f"{MORE_CHAT_TEMPLATES}/*.jinja")
    return folder if os.path.exists(os.path.join(folder, first)) else fetch(*others, "merges.txt")
