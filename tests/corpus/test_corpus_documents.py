"""Packing mails and other documents: what is left out and skipped is listed, however the run was divided."""

import pytest

import office
import tokenwerk
from tokenwerk.corpus import pack

BODIES = [f"Mail {number} " + "über Stühle " * 5000 + "\n" for number in range(12)]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in").mkdir()
    mails = [bytes(office.mail("", body, photo=b"x" * (number == 1))) for number, body in enumerate(BODIES)]
    mails[2] = b"Content-Type: text/plain; charset=utf-8\n\nsecret \xfc\n"
    (folder / "a.mbox").write_bytes(b"".join(b"From a\n" + mail + b"\n" for mail in mails))
    (folder / "b.pdf").write_bytes(office.pdf(None))
    (folder / "c.docx").write_bytes(office.word("Vertrag"))
    return folder


def test_a_bad_mail_stops_the_run_and_names_itself(folder, tmp_path):
    with pytest.raises(tokenwerk.InputError, match=r"a.mbox', mail 3: .*skip_bad=True"):
        pack(folder, tmp_path / "out", "gpt2")


@pytest.mark.parametrize("shard_bytes", [100_000, 1 << 30])
def test_what_is_not_packed_is_listed_once_also_after_resuming(folder, tmp_path, load, shard_bytes):
    options = {"skip_bad": True, "shard_bytes": shard_bytes, "threads": 1}

    def interrupt(done, total):
        if len(list((tmp_path / "resumed").glob("*.ids.npy"))) >= 2 or done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack(folder, tmp_path / "resumed", "gpt2", progress=interrupt, **options)
    whole, resumed = (pack(folder, tmp_path / out, "gpt2", **options) for out in ("whole", "resumed"))
    assert resumed.manifest == whole.manifest
    assert list(map(load("gpt2").decode, whole)) == [*BODIES[:2], *BODIES[3:], "Vertrag"]
    assert [whole.source(index).record for index in range(11)] == [1, 2, *range(4, 13)]
    assert [(bad.path, bad.record) for bad in whole.skipped] == [
        (str(folder / "a.mbox"), 3),
        (str(folder / "b.pdf"), 1),
    ]
    assert whole.left_out == [(f"{folder / 'a.mbox'}/*.jpg", "it is an attachment of mail 2")]
    assert "secret" not in str(whole.manifest)
