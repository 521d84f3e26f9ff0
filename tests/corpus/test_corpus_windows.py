"""Windows are the corpus's IDs end to end, cut at even steps."""

import multiprocessing
import operator
import pickle
from itertools import chain

import numpy as np
import pytest

from corpora import END, TEMPLATE, chat_lines, chats, expected, json_lines, save, texts, zero
from tokenwerk.corpus import pack, read


@pytest.fixture(scope="module")
def stream():
    return [id for document in expected(texts(60)) for id in [*document, 50256]]


def cut(items, length):
    return [items[at : at + length] for at in range(0, len(items) - length + 1, length)]


def packed(home, documents, **options):
    return pack(save(home / "a.jsonl", json_lines(documents)), home / "out", "gpt2", **options)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return packed(tmp_path_factory.mktemp("texts"), texts(60), eos=END, shard_bytes=500)


@pytest.mark.parametrize("length", [1, 7, 600, "all", 10**30])
def test_windows_run_across_documents_and_shards_and_leave_out_the_tail(corpus, stream, length):
    length = len(stream) if length == "all" else length
    windows = corpus.windows(length)
    assert len(corpus.shards) > 10 and len(windows) == len(stream) // length
    assert [window.tolist() for window in windows] == cut(stream, length)


def test_windows_are_indexed_as_a_list_is(corpus, stream):
    windows, lists = corpus.windows(50), cut(stream, 50)
    for index in (0, -1, -len(lists), np.int32(3), slice(2, 5), slice(None, None, -7), slice(900, 999)):
        assert np.array(windows[index]).tolist() == lists[index]
    for index in (len(lists), -len(lists) - 1):
        with pytest.raises(IndexError, match="no window"):
            windows[index]


def test_a_window_is_the_callers_own_array_of_torchs_type(corpus, stream):
    windows = corpus.windows(8)
    windows[0][:] = 0
    assert windows[0].dtype == np.int64 and windows[0].tolist() == stream[:8]


def test_workers_get_windows_through_a_small_pickle(corpus, stream):
    windows = corpus.windows(50)
    assert len(pickle.dumps(windows)) < 600
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(operator.getitem, (windows.with_labels(), 3))["labels"].tolist() == stream[150:200]


def test_a_window_reads_only_its_own_shards_and_checks_them(tmp_path, stream):
    corpus = packed(tmp_path, texts(60), eos=END, shard_bytes=500)
    zero(corpus.folder / f"{corpus.shards[0].name}.ids.npy")
    windows = read(corpus.folder).windows(5)
    assert windows[-1].tolist() == cut(stream, 5)[-1]
    with pytest.raises(ValueError, match="wrong checksum"):
        windows[0]


def test_windows_of_chats_have_their_masks_and_labels(tmp_path):
    path = save(tmp_path / "a.jsonl", chat_lines(chats(20)))
    corpus = pack(path, tmp_path / "out", "gpt2", chat=True, chat_template=TEMPLATE, shard_bytes=900)
    ids, mask = list(chain(*corpus)), list(chain(*map(corpus.mask, range(20))))
    labels = [int(id) if is_trained else -100 for id, is_trained in zip(ids, mask, strict=True)]
    windows = corpus.windows(333)
    assert [windows.mask(n).tolist() for n in range(len(windows))] == cut(mask, 333)
    assert [item["labels"].tolist() for item in windows.with_labels()] == cut(labels, 333)
    assert [item["input_ids"].tolist() for item in windows.with_labels()[1:]] == cut(ids, 333)[1:]


def test_documents_that_no_token_parts_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"never learn where one ends\. Pack it again with eos="):
        packed(tmp_path / "none", ["a", "b"]).windows(1)
    assert len(packed(tmp_path / "start", ["a", "b"], bos=END).windows(1)) == 4
    assert len(packed(tmp_path / "one", ["a b"]).windows(1)) == 2
    assert len(packed(tmp_path / "empty", []).windows(1)) == 0


@pytest.mark.parametrize(("length", "kind"), [(0, ValueError), (-1, ValueError), (2.0, TypeError), (True, TypeError)])
def test_a_length_is_a_positive_whole_number(corpus, length, kind):
    with pytest.raises(kind, match="length is"):
        corpus.windows(length)
