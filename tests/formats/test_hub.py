"""A hub that is slow, broken or hostile. A server on loopback stands in for it."""

import hashlib
import json
import pickle
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download, hf_api, hf_hub_url

import tokenwerk
from formats.documents import bytes_document, hub_file
from tokenwerk import get_tokenizer

NAME, COMMIT, OTHER_COMMIT = "someone/model", "c" * 40, "d" * 40
SETTINGS = ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]
DATA = json.dumps(bytes_document()).encode()
TEMPLATE, CHAT = b"{{ messages[0].content }}!", [{"role": "user", "content": "hi"}]


class Hub(BaseHTTPRequestHandler):
    """Lists `server.sizes`, and serves each file as DATA or TEMPLATE, from `server.commit`.

    `server.contents` has other contents by name. `server.faults` may name a fault or a status for "listing" or "file".
    With `server.stale`, a branch is listed with those sizes, as a commit that cannot be fetched.
    """

    def do_GET(self):
        path, commit, sizes = urlsplit(self.path).path, self.server.commit, self.server.sizes
        self.server.requests.append((self.command, path))
        if OTHER_COMMIT in path and commit != OTHER_COMMIT:
            return self.send_error(404)
        if self.server.stale and (commit not in path or self.server.faults.get("listing") == "stuck"):
            commit, sizes = OTHER_COMMIT, self.server.stale
        if "/tree/" in path:
            body = json.dumps([{"type": "file", "path": name, "size": sizes[name], "oid": "0"} for name in sizes])
        else:
            files = [{"rfilename": name, "size": size} for name, size in sizes.items()]
            body = json.dumps({"id": NAME, "sha": commit, "siblings": files})
        content = self.server.contents.get(path.split("/", 5)[-1], TEMPLATE if path.endswith(".jinja") else DATA)
        kind, body = ("file", content) if "/resolve/" in path else ("listing", body.encode())
        fault = self.server.faults.get(kind) if self.command == "GET" else None
        if fault == "login":
            body = b"<html>Please log in</html>".ljust(len(body))
        if fault == "silent":
            return self.server.closing.wait()
        error = "RepoNotFound" if fault == "unknown" else ""
        if kind == "file" and not path.endswith(tuple(self.server.sizes)):
            error = "EntryNotFound"
        status = fault if isinstance(fault, int) else 404 if error else 200
        if status == 200 and self.headers["Range"] and fault != "no ranges":
            start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, body[start : last + 1].ljust(last + 1 - start, b"\0")
            self.server.ranges.append(len(body))
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("X-Error-Code", error)
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        if fault == "garbled":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with suppress(ConnectionError):
            while fault == "trickle" and body and not self.server.closing.wait(0.1):
                body = body[self.wfile.write(body[:1]) :]
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sizes, server.faults, server.requests = {"tokenizer.json": len(DATA)}, {}, []
        server.commit, server.stale, server.closing = COMMIT, None, threading.Event()
        server.contents, server.ranges = {}, []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        settings = {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
            # Before version 1.0, the hub's library copies some of its settings into this module.
            monkeypatch.setattr(file_download, name, value, raising=False)
        assert hf_hub_url(NAME, "tokenizer.json").startswith(url)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        # A download that was given up on must end while the settings still lead here.
        for thread in threading.enumerate():
            if thread.name == "tokenwerk download":
                thread.join(60)
        server.shutdown()


@pytest.mark.parametrize("fault", ["silent", "trickle", "unknown", "login"])
def test_a_hub_that_fails_is_given_up_on_for_the_cache(hub, fault, monkeypatch):
    ids = get_tokenizer(NAME).encode("hi")
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.5)
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "1")
    hub.faults["listing"] = fault
    assert get_tokenizer(NAME).encode("hi") == ids


@pytest.mark.parametrize("kind", ["listing", "file"])
def test_a_trickle_ends_at_the_deadline(hub, kind, monkeypatch):
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "1")
    hub.faults[kind] = "trickle"
    with pytest.raises(TimeoutError, match="limit of 1 seconds"):
        get_tokenizer(NAME)


@pytest.mark.parametrize(
    ("faults", "error", "message"),
    [
        ({"listing": "unknown"}, ValueError, "public hub repository"),
        ({"listing": "garbled"}, FileNotFoundError, "the hub did not serve it"),
        ({"file": "garbled"}, ConnectionError, f"downloading {NAME} failed"),
    ],
)
def test_a_fault_is_one_of_pythons_own_errors(hub, faults, error, message):
    hub.faults = faults
    with pytest.raises(error, match=message):
        get_tokenizer(NAME)


@pytest.mark.parametrize(
    "sizes",
    [
        {"tokenizer.json": 50 << 30},
        {"a.tiktoken": 200 << 20, "b.tiktoken": 200 << 20},
        {f"additional_chat_templates/{number}.jinja": 1 for number in range(65)},
    ],
)
def test_files_over_the_limit_are_not_fetched(hub, sizes):
    hub.sizes = sizes
    with pytest.raises(ValueError, match="over the limit"):
        get_tokenizer(NAME)
    assert not any(method == "GET" and "/resolve/" in path for method, path in hub.requests)


def test_the_size_of_other_files_does_not_matter(hub):
    hub.sizes["model.safetensors"] = 50 << 30
    assert get_tokenizer(NAME).decode(get_tokenizer(NAME).encode("hi")) == "hi"


@pytest.mark.parametrize("revision", [None, "main", "refs/pr/1", COMMIT])
def test_a_mirrors_files_count_where_its_listing_of_a_branch_is_stale(hub, revision):
    hub.stale = {"tokenizer.json": len(DATA)}
    hub.sizes["chat_template.jinja"] = len(TEMPLATE)
    for offline in (False, True):
        assert get_tokenizer(NAME, revision=revision, offline=offline).render_chat(CHAT) == "hi!"


def test_a_stale_listing_may_name_a_file_that_is_gone(hub):
    hub.stale = {"added_tokens.json": 2, **hub.sizes}
    assert get_tokenizer(NAME).n_vocab == 256


def test_a_pinned_commit_is_not_replaced_by_the_one_that_a_mirror_lists(hub):
    hub.stale, hub.faults["listing"] = hub.sizes, "stuck"
    with pytest.raises(FileNotFoundError, match="the hub did not serve it"):
        get_tokenizer(NAME, revision=COMMIT)
    assert not any(OTHER_COMMIT in path for _, path in hub.requests)


def test_a_file_that_one_listing_left_out_is_fetched_later(hub):
    get_tokenizer(NAME)
    hub.sizes["chat_template.jinja"] = len(TEMPLATE)
    for offline in (False, True):
        assert get_tokenizer(NAME, offline=offline).render_chat(CHAT) == "hi!"


def test_the_limit_holds_for_the_commit_that_would_be_fetched(hub):
    hub.stale, hub.sizes = hub.sizes, {"tokenizer.json": 50 << 30}
    with pytest.raises(ValueError, match="over the limit"):
        get_tokenizer(NAME)
    assert not any(method == "GET" and "/resolve/" in path for method, path in hub.requests)


@pytest.mark.parametrize("fault", ["garbled", "trickle"])
def test_the_cache_keeps_a_branchs_old_commit_until_the_new_one_is_whole(hub, tmp_path, monkeypatch, fault):
    cache_with(tmp_path, {"tokenizer.json": DATA}, absent=[*SETTINGS, "chat_template.jinja"])
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "1")
    hub.commit, hub.faults["file"] = OTHER_COMMIT, fault
    hub.sizes["chat_template.jinja"] = len(TEMPLATE)
    for offline in (False, True):
        with pytest.raises(ValueError, match="chat template"):
            get_tokenizer(NAME, offline=offline).render_chat(CHAT)


def test_an_update_is_found_offline(hub, tmp_path):
    cache_with(tmp_path, {"tokenizer.json": DATA}, absent=[*SETTINGS, "chat_template.jinja"])
    hub.commit, hub.sizes["chat_template.jinja"] = OTHER_COMMIT, len(TEMPLATE)
    get_tokenizer(NAME)
    assert get_tokenizer(NAME, offline=True).render_chat(CHAT) == "hi!"


def test_an_update_that_does_not_load_leaves_the_old_commit_in_use_offline(hub, tmp_path):
    cache_with(tmp_path, {"tokenizer.json": DATA}, absent=[*SETTINGS, "chat_template.jinja"])
    hub.commit, hub.faults["file"] = OTHER_COMMIT, "login"
    with pytest.raises(ValueError, match=r"tokenizer\.json"):
        get_tokenizer(NAME)
    assert get_tokenizer(NAME, offline=True).n_vocab == 256


def test_a_vocabulary_that_is_not_needed_is_not_asked_for(hub):
    hub.sizes = {"spiece.model": 1, **hub.sizes}
    get_tokenizer(NAME)
    assert not any("spiece" in path for _, path in hub.requests)


def test_a_repository_without_a_vocabulary_says_so(hub):
    hub.sizes = {"model.safetensors": 1}
    with pytest.raises(ValueError, match=f"{NAME} holds none of tokenizer.json"):
        get_tokenizer(NAME)


@pytest.mark.parametrize("offline", [True, False])
def test_an_empty_revision_is_refused(offline):
    get_tokenizer(NAME)
    with pytest.raises(ValueError, match="revision is empty"):
        get_tokenizer(NAME, revision="", offline=offline)


def cache_with(cache, files, absent=()):
    """Fills the cache as a program does that asks for single files."""
    repository = cache / "models--someone--model"
    paths = {f"snapshots/{COMMIT}/{name}": data for name, data in files.items()}
    paths |= {f".no_exist/{COMMIT}/{name}": b"" for name in absent}
    for path, data in {"refs/main": COMMIT.encode(), **paths}.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_bytes(data)


@pytest.mark.parametrize("offline", [True, False])
def test_a_file_that_is_neither_cached_nor_known_to_be_absent_is_named(hub, tmp_path, offline):
    hub.faults["listing"] = "garbled"
    cache_with(tmp_path, {"tokenizer.json": DATA})
    with pytest.raises(FileNotFoundError, match=r"lacks tokenizer_config\.json"):
        get_tokenizer(NAME, offline=offline)
    cache_with(tmp_path, {"tokenizer_config.json": b'{"eos_token": "x", "added_tokens_decoder": {}}'})
    with pytest.raises(FileNotFoundError, match=r"lacks chat_template\.jinja,"):
        get_tokenizer(NAME, offline=offline)
    cache_with(tmp_path, {}, absent=["chat_template.jinja"])
    assert get_tokenizer(NAME, offline=offline).eos_id == 87


def test_another_vocabulary_does_not_stand_in_for_an_uncached_one_that_ranks_higher(tmp_path):
    cache_with(tmp_path, {"vocab.txt": b"[UNK]\n"}, absent=[*SETTINGS, "chat_template.jinja"])
    with pytest.raises(FileNotFoundError, match=r"lacks tokenizer\.json,"):
        get_tokenizer(NAME, offline=True)
    cache_with(tmp_path, {}, absent=["tokenizer.json", "tekken.json", "vocab.json"])
    with pytest.raises(FileNotFoundError, match=r"lacks tokenizer\.model,"):
        get_tokenizer(NAME, offline=True)
    models = ["tokenizer", "spiece", "sentencepiece.bpe", "sentencepiece", "spm"]
    cache_with(tmp_path, {}, absent=[f"{name}.model" for name in models])
    assert get_tokenizer(NAME, offline=True).n_vocab == 1


# Older versions of the hub's library keep no listing, so with them the marks are all that there is.
@pytest.mark.parametrize(
    "forgotten", [["trees"], [".no_exist"]] if hasattr(huggingface_hub, "get_cached_repo_tree") else [[]], ids=str
)
def test_what_loaded_online_loads_offline_by_the_listing_or_by_the_marks(forgotten, tmp_path):
    fingerprint = get_tokenizer(NAME).fingerprint
    for folder in forgotten:
        shutil.rmtree(tmp_path / "models--someone--model" / folder)
    assert get_tokenizer(NAME, offline=True).fingerprint == fingerprint


def test_a_listed_file_that_the_cache_has_lost_is_named(hub, tmp_path):
    hub.sizes["chat_template.jinja"] = len(TEMPLATE)
    get_tokenizer(NAME)
    next(tmp_path.glob("*/snapshots/*/chat_template.jinja")).unlink()
    with pytest.raises(FileNotFoundError, match=r"lacks chat_template\.jinja,"):
        get_tokenizer(NAME, offline=True)


def serve(hub, contents):
    hub.contents, hub.sizes = contents, {name: len(data) for name, data in contents.items()}


@pytest.mark.parametrize(
    ("kind", "status", "base", "advice"),
    [
        ("listing", 403, PermissionError, "may read it"),
        ("listing", 429, ConnectionError, "wait"),
        ("listing", 503, ConnectionError, "again later"),
        ("file", 403, PermissionError, "may read it"),
    ],
)
def test_a_refusal_gives_its_status_and_what_to_do(hub, kind, status, base, advice):
    hub.faults[kind] = status
    with pytest.raises(tokenwerk.HubError, match=f"status {status} for {NAME}.*{advice}") as caught:
        get_tokenizer(NAME)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert isinstance(error, base) and error.status == status and str(error) == str(caught.value)


@pytest.mark.parametrize("kind", ["listing", "file"])
def test_a_request_without_a_valid_token_gives_its_status(hub, kind):
    hub.faults[kind] = 401
    with pytest.raises(tokenwerk.Error, match=r"status 401.*HF_TOKEN"):
        get_tokenizer(NAME)


@pytest.mark.parametrize("status", [401, 403, 429, 500])
def test_a_model_that_has_loaded_outlasts_a_refusal(hub, status):
    get_tokenizer(NAME)
    hub.faults["listing"] = status
    assert get_tokenizer(NAME).n_vocab == 256


def test_a_failed_transfer_by_xet_is_explained_or_outlasted(hub, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Data processing error: CAS service error")

    with monkeypatch.context() as patched:
        patched.setattr(file_download, "http_get", fail)
        with pytest.raises(tokenwerk.HubError, match=r"CAS service error.*HF_HUB_DISABLE_XET"):
            get_tokenizer(NAME)
    get_tokenizer(NAME)
    hub.commit, hub.sizes["chat_template.jinja"] = OTHER_COMMIT, len(TEMPLATE)
    monkeypatch.setattr(file_download, "http_get", fail)
    assert get_tokenizer(NAME).n_vocab == 256


def test_a_model_loads_offline_after_another_program_has_fetched_a_part_of_a_new_commit(hub):
    get_tokenizer(NAME)
    hub.commit, hub.sizes["README.md"] = OTHER_COMMIT, len(DATA)
    huggingface_hub.hf_hub_download(NAME, "README.md")
    assert get_tokenizer(NAME, offline=True).n_vocab == 256


def test_a_subfolder_is_pointed_to_and_loads_offline_too(hub):
    serve(hub, {"tokenizer/tokenizer.json": DATA, "tokenizer/tokenizer_config.json": b'{"pad_token": "<pad>"}'})
    with pytest.raises(tokenwerk.InputError, match='pass subfolder="tokenizer"'):
        get_tokenizer(NAME)
    for offline in False, True:
        assert get_tokenizer(NAME, subfolder="tokenizer", offline=offline).n_vocab == 257
        assert get_tokenizer(NAME, filename="tokenizer/tokenizer.json", offline=offline).n_vocab == 256
    with pytest.raises(tokenwerk.InputError, match=r"has no file 'a\.gguf'"):
        get_tokenizer(NAME, filename="a.gguf")


def test_a_class_without_a_vocabulary_file_is_refused_by_name(hub):
    serve(hub, {"config.json": b'{"model_type": "byt5"}'})
    with pytest.raises(tokenwerk.UnsupportedError, match="ByT5Tokenizer"):
        get_tokenizer(NAME)


# This is fetched before the hub's settings lead to the server on loopback.
@pytest.fixture(scope="module")
def t5_model():
    return hub_file("google-t5/t5-small", "spiece.model").read_bytes()


def test_mistrals_model_is_found_under_the_name_of_its_version(hub, t5_model):
    serve(hub, {"tokenizer.model.v3": t5_model})
    assert get_tokenizer(NAME).n_vocab == get_tokenizer(NAME, offline=True).n_vocab == 32000


def test_a_cached_model_file_needs_the_config_that_names_its_class(hub, tmp_path, t5_model):
    absent = ["tokenizer.json", "tekken.json", "tokenizer.model", "chat_template.jinja", *SETTINGS]
    cache_with(tmp_path, {"spiece.model": t5_model}, absent)
    with pytest.raises(FileNotFoundError, match=r"lacks config\.json"):
        get_tokenizer(NAME, offline=True)
    cache_with(tmp_path, {"config.json": b'{"model_type": "t5"}'})
    assert get_tokenizer(NAME, offline=True).n_vocab == 32100


@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_only_the_header_of_a_gguf_file_is_fetched(hub, fault, shared, tmp_path):
    path = shared / "gguf" / "ggml-vocab-gpt-2.gguf"
    names = ["Model-Q4_K_M.gguf", "Model-UD-IQ2_XXS.gguf", "Model.BF16-00001-of-00002.gguf"]
    others = ["Model.BF16-00002-of-00002.gguf", "mmproj-F16.gguf", "config.json"]
    serve(hub, dict.fromkeys(names, path.read_bytes() + bytes(1 << 20)) | dict.fromkeys(others, b"unread"))
    hub.sizes, hub.faults["file"] = dict.fromkeys(hub.sizes, 40 << 30), fault
    for offline in False, False, True:
        assert get_tokenizer(NAME, offline=offline).fingerprint == get_tokenizer(path).fingerprint
    for option in {"revision": COMMIT}, {"filename": "Model-Q4_K_M.gguf"}:
        assert get_tokenizer(NAME, offline=True, **option).n_vocab == 50257
    assert sum(hub.ranges) <= 2 * path.stat().st_size
    # Other programs must not take the header for the model, nor the cache for a damaged one.
    assert not any(tmp_path.glob("*/snapshots/**/*.gguf"))
    assert not huggingface_hub.scan_cache_dir(tmp_path).warnings


def test_gguf_files_of_several_models_need_a_choice(hub, shared):
    paths = {path.name: path for path in (shared / "gguf").glob("*-gpt-*.gguf")}
    serve(hub, {name: path.read_bytes() for name, path in paths.items()})
    with pytest.raises(tokenwerk.InputError, match=r"several vocabularies .* filename="):
        get_tokenizer(NAME)
    for name, path in paths.items():
        assert get_tokenizer(NAME, filename=name).fingerprint == get_tokenizer(path).fingerprint


def test_a_vocabulary_that_transformers_has_cached_for_a_class_loads_offline(tmp_path):
    files = {"vocab.txt": b"[UNK]\n", "config.json": b'{"model_type": "bert"}'}
    cache_with(tmp_path, files, absent=["tokenizer.json", *SETTINGS, "chat_template.jinja"])
    assert get_tokenizer(NAME, offline=True).unk_id == 0
