"""The viewer's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import office

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser, viewer_url):
    """Fails the test if a script fails, a dialog opens, or anything is requested from elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(viewer_url) or faults.append(request.url))
        page.goto(viewer_url)
        page.wait_for_selector("#second .tokens .token")
        yield page
    assert faults == []


def tokens(page, side="first"):
    return page.locator(f"#{side} .tokens .token")


def enter(page, text, expected):
    page.fill("#text", text)
    expect(tokens(page)).to_have_text(expected)


def drop(page, name, data):
    script = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
    }"""
    page.dispatch_event("#text", "drop", {"dataTransfer": page.evaluate_handle(script, [name, list(data)])})


def background(locator):
    return locator.evaluate("element => getComputedStyle(element).backgroundColor")


def test_typing_shows_the_tokens_and_figures_of_two_tokenizers(page, reference):
    text = "bitte Lieferverzögerung"
    page.get_by_role("button", name="Clear").click()
    page.keyboard.type(text)
    expect(tokens(page)).to_have_text(["bit", "te", "Liefer", "ver", "z", "öger", "ung"])
    expect(page.locator("#first .figures dd")).to_have_text(["7", "2", "3.50", "–"])
    assert background(tokens(page).nth(0)) != background(tokens(page).nth(1))
    page.get_by_label("IDs", exact=True).check()
    expect(tokens(page)).to_have_text(list(map(str, reference(text))))
    theirs = reference(text, "cl100k_base")
    expect(tokens(page, "second")).to_have_text(list(map(str, theirs)))
    expect(page.locator("#second .difference")).to_have_text(f"{len(theirs) / 7 - 1:.0%} more tokens")
    page.select_option("#second select", "gpt2")
    expect(tokens(page, "second")).to_have_text(list(map(str, reference(text, "gpt2"))))
    page.get_by_label("Side by side").uncheck()
    expect(page.locator("#second")).to_be_hidden()


def test_whitespace_and_parts_of_characters_are_made_visible(page):
    page.select_option("#first select", "cl100k_base")
    enter(page, "a b\n🦊\x1b", ["a", "b", "", "F09F", "A6", "8A", "U+001B"])
    space, line_end = page.locator("#first .tokens .space"), page.locator("#first .tokens .mark")
    expect(space).to_have_css("background-image", "none")
    page.get_by_label("Whitespace").check()
    expect(space).to_have_css("background-image", re.compile("gradient"))
    assert line_end.evaluate("mark => getComputedStyle(mark, '::before').content") == '"↵"'


def test_pointing_shows_the_id_and_bytes_and_choosing_shows_the_merges(page):
    page.select_option("#first select", "gpt2")
    enter(page, "in the end", ["in", "the", "end"])
    expect(tokens(page, "second")).to_have_count(3)
    tokens(page).nth(1).hover()
    expect(page.locator("#first .detail dd")).to_have_text(["the", "262", "20 74 68 65"])
    expect(page.locator("#second .linked")).to_have_text(["the"])
    tokens(page).nth(1).click()
    expect(page.locator("#first .merges h2")).to_have_text("3 merges, in order")
    assert page.locator("#first .merges .hue-1").all_text_contents() == [" t", "he", " the"]
    page.select_option("#first select", "google-bert/bert-base-uncased")
    expect(page.locator("#first .merges")).to_be_hidden()
    tokens(page).nth(1).click()
    expect(page.locator("#first .merges")).to_contain_text("BPE")


def test_the_keyboard_reaches_every_token(page, reference):
    enter(page, "one two\nred fox", ["one", "two", "", "red", "fox"])
    ids = reference("one two\nred fox")
    page.focus("#first select")
    for key, index in ("Tab", 0), ("ArrowRight", 1), ("ArrowDown", 4), ("ArrowLeft", 3), ("ArrowUp", 0), ("End", 4):
        page.keyboard.press(key)
        expect(page.locator("#first .id")).to_have_text(str(ids[index]))
    expect(page.locator("#first .tokens")).to_have_attribute("aria-activedescendant", "first-4")
    page.keyboard.press("Enter")
    expect(page.locator("#first .merges li").last).to_have_text("fox")
    page.keyboard.press("Escape")
    expect(page.locator("#first .merges")).to_be_hidden()
    page.keyboard.press("Tab")
    expect(page.locator("#second select")).to_be_focused()


def test_the_window_and_the_cost_follow_what_is_typed(page):
    enter(page, " und" * 100, ["und"] * 100)
    page.get_by_label("Context window").first.fill("1k")
    page.get_by_label("Answer reserve").fill("200")
    expect(page.locator("#first .room")).to_have_text("700 free")
    expect(page.locator("#first .bar")).to_have_attribute("aria-valuenow", "30")
    page.get_by_label("Answer reserve").fill("1,000")
    expect(page.locator("#first .room")).to_have_text("100 over the window")
    page.get_by_label("Context window").first.fill("1,5k")
    expect(page.locator("#first .room")).to_have_text("400 free")
    page.get_by_label("Input price").fill("2,50")
    page.get_by_label("Output price").fill("10")
    expect(page.locator("#first .cost")).to_have_text("0.01025")
    page.get_by_label("Input price").fill("2,500")
    expect(page.locator("#budget-problem")).to_contain_text("comma")
    expect(page.locator("#first .cost")).to_have_text("–")
    page.get_by_label("Answer reserve").fill("1.5")
    expect(page.locator("#budget-problem")).to_contain_text("whole numbers")


def test_unknown_text_is_marked_and_its_count_is_not_compared(page):
    page.select_option("#second select", "google-bert/bert-base-uncased")
    page.fill("#text", "hello สวัสดีครับ")
    expect(page.locator("#second .lost")).to_have_text("10 of 16 characters unknown")
    expect(page.locator("#second .difference")).to_be_hidden()
    unknown = page.locator(".token[data-unknown]")
    expect(unknown).to_have_text(["สวัสดีครับ"])
    assert unknown.evaluate("token => getComputedStyle(token, '::before').content") == '"[UNK]"'
    page.fill("#text", "hello")
    expect(page.locator("#second .difference")).to_have_text("as many tokens")
    expect(page.locator("#second .lost")).to_be_hidden()


def test_markup_stays_text(page):
    text = '<script>alert(1)</script><img src="x" onerror="alert(2)">&amp;'
    page.fill("#text", text)
    expect(page.locator("#first .tokens")).to_have_text(text)
    assert page.locator("main script, main img").count() == 0


def test_a_dropped_file_keeps_its_line_ends_and_loses_its_byte_order_mark(page, reference):
    page.get_by_label("IDs", exact=True).check()
    drop(page, "<b>.txt", "Größe\r\nzwei".encode("utf-8-sig"))
    expect(tokens(page)).to_have_text(list(map(str, reference("Größe\r\nzwei"))))
    expect(page.locator("#size")).to_contain_text("<b>.txt")
    drop(page, "old.txt", "Größe".encode("cp1252"))
    expect(page.locator("#text-problem")).to_contain_text("old.txt is not a UTF-8 text file")
    page.set_input_files("#file", {"name": "huge.txt", "mimeType": "text/plain", "buffer": b"a" * (2**21 + 1)})
    expect(page.locator("#text-problem")).to_contain_text("huge.txt is over 2 MiB")
    expect(page.locator("#text")).to_have_value("Größe\nzwei")


def test_a_dropped_document_shows_its_text(page, reference):
    page.get_by_label("IDs", exact=True).check()
    drop(page, "contract.docx", office.word("Vertrag über Möbel"))
    expect(tokens(page)).to_have_text(list(map(str, reference("Vertrag über Möbel"))))
    drop(page, "mail.eml", bytes(office.mail("Hallo", "Grüße\n", photo=b"\xff" * 100)))
    expect(page.locator("#text")).to_have_value("Hallo\n\nGrüße\n")
    expect(page.locator("#size")).to_contain_text("mail.eml (without photo.jpg)")
    drop(page, "scan.pdf", office.pdf(None))
    expect(page.locator("#text-problem")).to_contain_text("no text, as in a scan")


def test_a_long_text_is_drawn_only_where_it_is_seen(page, reference):
    # The second half is one line.
    ends = "\n" * 2750 + " " * 2750
    text = "".join(f"Line {number} tells of a quick brown fox.{end}" for number, end in enumerate(ends)) + "Finis"
    assert len(text) > 200_000
    page.set_input_files("#file", {"name": "long.txt", "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#first .count")).to_have_text(f"{len(reference(text)):,}")
    page.locator("#first .tokens").evaluate("list => list.scrollTo(0, list.scrollHeight / 2)")
    expect(page.locator("#first .tokens")).to_contain_text(re.compile(r"Line [12]\d\d\d "))
    page.locator("#first .tokens").press("End")
    expect(page.locator("#first .id")).to_have_text(str(reference(text)[-1]))
    expect(tokens(page).last).to_be_in_viewport()
    assert tokens(page).count() < 6000


def test_the_theme_follows_the_system_until_it_is_switched(page):
    light = background(page.locator("body"))
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_nothing_overflows_at_phone_width(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.select_option("#second select", "google-bert/bert-base-uncased")
    page.fill("#text", "x" * 300 + " " * 300 + "=" * 300 + "漢字" * 50 + " end")
    expect(tokens(page, "second").last).to_have_text("end")
    expect(tokens(page).last).to_have_text("end")
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.className)"
    assert page.locator("html, .panel, .tokens").evaluate_all(overflowing) == []
