"""Mails and mailboxes give their subjects and text bodies."""

import base64
import email.policy
import gzip
import mailbox
import re

import pytest

import office
import tokenwerk

SUBJECT = "Rückfrage zur Lieferverzögerung bei der Bestellung über zwölf Stühle, die längst fällig wäre"
BODY = "Sehr geehrte Damen und Herren,\n\n" + "die Möbel für 120 € sind leider nicht da. " * 5 + "\nFrom Köln\n"
TEXT = f"{SUBJECT}\n\n{BODY}"
PHOTO = bytes(range(256)) * 400


@pytest.mark.parametrize("policy", [email.policy.default, email.policy.SMTP, email.policy.SMTPUTF8])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "cp1252"])
@pytest.mark.parametrize("transfer", ["8bit", "quoted-printable", "base64"])
def test_a_mail_gives_its_text_however_it_travelled(read, policy, charset, transfer):
    found = read("a.EML", office.mail(SUBJECT, BODY, cte=transfer, charset=charset).as_bytes(policy=policy))
    assert (found, found.records, found.left_out) == ([TEXT], [None], [])


def test_attachments_are_left_out_and_listed(read):
    mail = office.mail(SUBJECT, BODY, photo=PHOTO)
    mail.add_attachment("Kein Teil des Textes", filename="../Übersicht.txt")
    mail.add_attachment(office.mail("Weitergeleitet", "Auch nicht"))
    found = read("a.eml", mail)
    assert found == [TEXT]
    assert found.left_out == [
        (name, "it is an attachment") for name in ("photo.jpg", ".._Übersicht.txt", "message_rfc822")
    ]


def test_one_of_two_alternatives_is_read_and_all_of_a_text_around_a_picture(read):
    both = office.mail("", "Hallo")
    both.add_alternative("<p>Hallo</p>", subtype="html")
    blank = office.mail("", " ")
    blank.add_alternative("<style>p {}</style><p>Gr&uuml;&szlig;e</p>", subtype="html")
    divided = office.mail("", "Oben", photo=PHOTO)
    divided.add_attachment("Unten", disposition="inline")
    assert [read("a.eml", each)[0] for each in (both, blank, divided)] == ["Hallo\n", "Grüße", "Oben\n\n\nUnten\n"]


def test_a_mail_that_names_no_character_set_is_in_the_encoding_given(read):
    mail = "Subject: Grüße\n\nKöln"
    assert read("a.eml", mail) == read("b.eml", mail.encode("cp1252"), encoding="cp1252") == ["Grüße\n\nKöln"]
    with pytest.raises(tokenwerk.InputError, match=r"name no character set.*encoding="):
        read("c.eml", mail.encode("cp1252"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Only a note", "it is no mail"),
        (b"Content-Type: multipart/encrypted; boundary=b\n\n--b\n\nx\n--b--\n", "encrypted"),
        (b"Content-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        (b"Content-Type: multipart/mixed; boundary=b\n\nText", "boundary between its parts is missing"),
        (b"Content-Transfer-Encoding: base64\n\nSGFsb", "cut short"),
        (b"Content-Type: text/plain; charset=utf-8\n\n\xfc", "cannot be read as 'utf-8'"),
        (b"Subject: a\nb\nContent-Type: text/plain\n\nText", "is no header"),
        (b"From a\nSubject: a\n\nText\n\nFrom b\nSubject: b\n\n", "several mails"),
        (b'Content-Type: text/plain; a="' + b";" * 200_000 + b"\n\na", "256 parameters"),
        (b"Content-Type: image/png\nContent-Disposition: attachment; filename*=a; filename*0=b\n\na", "damaged"),
        (b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nThe text bre", "breaks off in its text"),
        (b"Content-Type: text/plain; charset=zip\n\na", "cannot be read as 'zip'"),
        (b"Subject: " + b"=?utf-8?q?a?= " * 100_000 + b"\n\na", "limit of 16,384"),
        (b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(2000)), "nested"),
    ],
    ids=range(14),
)
def test_a_mail_that_cannot_be_read_is_an_error(read, data, message):
    with pytest.raises(tokenwerk.Error, match=f"a.eml: .*{message}"):
        read("a.eml", data)


@pytest.fixture
def box(tmp_path):
    made = mailbox.mbox(tmp_path / "made")
    for mail in office.mail(SUBJECT, BODY), office.mail("Zwei", "Danke\n", photo=PHOTO), office.mail("Drei", "Ende\n"):
        made.add(mail)
    made.close()
    return (tmp_path / "made").read_bytes()


def test_a_mailbox_gives_each_mail(read, box):
    unquoted = box.replace(b">From ", b"From ")
    for name, data in [
        ("a.mbox", box),
        ("a.mbox", box.replace(b"\n", b"\r\n")),
        ("a.mbox", unquoted),
        ("a.mbox.gz", gzip.compress(box)),
        ("Inbox", box),
        ("Inbox", re.sub(rb"(?m)^From MAILER.*", b"From \r", box)),
    ]:
        found = read(name, data)
        assert (found, found.records) == ([TEXT, "Zwei\n\nDanke\n", "Drei\n\nEnde\n"], [1, 2, 3])
        assert found.left_out == [("photo.jpg", "it is an attachment of mail 2")]


def test_a_bad_mail_is_named_by_its_number(read, box):
    with pytest.raises(tokenwerk.InputError, match=r"mail 3: .*cannot be read as 'utf-8'"):
        read("a.mbox", box.replace(b"Ende", b"\xfc"))
    with pytest.raises(tokenwerk.InputError, match="it is no mailbox"):
        read("b.mbox", office.mail("a", "b"))


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("Windows-31J", "cp932", "①番"),
        ("x-mac-roman", "mac-roman", "Köln"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("iso-8859-1", "cp1252", "„Köln“"),
        ("ANSI_X3.4-1968", "utf-8", "Köln"),
    ],
)
def test_character_sets_are_known_by_the_names_that_mail_programs_give_them(read, charset, codec, text):
    data = text.encode(codec)
    rest = f"\nContent-Type: text/plain; charset={charset}\n\n".encode() + data
    word = f"=?{charset if codec != 'utf-8' else codec}?B?{base64.b64encode(data).decode()}?=".encode()
    assert (
        read("a.eml", b"Subject: " + word + rest) == read("a.eml", b"Subject: " + data + rest) == [f"{text}\n\n{text}"]
    )


def test_lines_that_a_mail_program_has_wrapped_are_joined(read):
    head = "Content-Type: text/plain; format=flowed"
    body = "> Wo ist \n> es? \n>> Da\nEs kommt \n From Köln.\n\n-- \nAnna\n"
    assert read("a.eml", f"{head}\n\n{body}") == ["> Wo ist es? \n>> Da\nEs kommt From Köln.\n\n-- \nAnna\n"]
    assert read("a.eml", f"{head}; DelSp=Yes\r\n\r\n人人生 \r\n而自由") == ["人人生而自由"]


def test_a_mail_that_breaks_off_in_an_attachment_gives_its_text(read):
    assert read("a.eml", bytes(office.mail(SUBJECT, BODY, photo=PHOTO))[:-5000]) == [TEXT]


def test_no_part_of_a_body_is_lost(read):
    assert read("a.eml", b"Content-Transfer-Encoding: Base64 \n\nSGFsbG8=\nIFdlbHQ=\n") == ["Hallo Welt"]
    assert read("a.eml", b"Content-Type: text/plain; name=a.txt\n\nHallo") == ["Hallo"]
    stub = office.mail("", "This mail needs HTML.")
    stub.add_alternative("<p>Wort" * 100, subtype="html")
    assert read("a.eml", stub)[0].split() == ["Wort"] * 100
    stub = office.mail("", "View as HTML.")
    stub.add_alternative("人人生而自由" * 100, subtype="html")
    assert read("a.eml", stub) == ["人人生而自由" * 100]
    body = "From our site:\nhttps://example.com/a\n\nFrom 10:30 on\nNote: none\n"
    assert read("a.mbox", f"From a Thu Jan  1 10:00:00 2026\nTo: b\n\n{body}\n") == [body]


@pytest.mark.parametrize("name", ["app.log.1", "stats", "20240101120000.txt", "ticket.2024-05-01"])
def test_notes_that_begin_like_headers_are_no_mail(read, name):
    text = "From: Bob\nReceived: 3 May\n\nOrder 5\n"
    assert read(name, text) == [text]


def test_thunderbirds_folders_give_only_their_mails(tmp_path):
    mails = (f"From - Thu Jan 1\nX-Mozilla-Status: {status}\nSubject: {status}\n\n\n" for status in ("0001", "0009"))
    for name, text in {"Inbox": "".join(mails), "Inbox.msf": "index", "Trash": "", "Trash.msf": "index"}.items():
        (tmp_path / name).write_text(text)
    texts = tokenwerk.read_texts(tmp_path)
    assert ([each.text for each in texts], len(texts.left_out)) == (["0001"], 3)


def test_a_maildir_is_read_and_a_patch_stays_as_it_stands(read, tmp_path):
    folder = mailbox.Maildir(tmp_path / "dir")
    folder.add(mail := office.mail(SUBJECT, BODY, cte="base64"))
    folder.add_folder("Sent").add(mail)
    (tmp_path / "dir" / "dovecot-uidlist").write_text("3 V1")
    assert [each.text for each in tokenwerk.read_texts(tmp_path / "dir")] == [TEXT] * 2
    assert read("a.patch", mail) == read("a.eml", mail, format="text") == [bytes(mail).decode()]
