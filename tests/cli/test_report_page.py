"""The report's page, in Chromium."""

import pytest

import tokenwerk

HOSTILE = '<img src="x" onerror="alert(1)">' + "long" * 50


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_stands_alone_and_draws_the_documents_against_the_window(browser, tmp_path, width):
    texts = [tokenwerk.Text(" a" * length, HOSTILE, length) for length in (1, 10, 10, 99, 100, 101, 5000)]
    made = tokenwerk.report(texts, {HOSTILE: "gpt2"}, 100, per_day=7000, prices=tokenwerk.Prices(1, 1))
    made.write_html(path := tmp_path / "report.html")
    with browser.new_context(viewport={"width": width, "height": 900}) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()] and page.locator("script, img").count() == 0
        card = page.locator("article").inner_text().split("\n")
        assert list(filter(None, card)) == [
            HOSTILE,
            "159.63",
            "cost of 30 days, without answers",
            "2 of 7 over the window",
        ]
        assert page.locator(".list td:first-child").all_inner_texts() == [f"{HOSTILE}, record {n}" for n in (101, 5000)]
        line = page.locator("line.limit").bounding_box()["x"]
        for kind, is_right, documents in ("fits", False, 5), ("over", True, 2):
            bars = page.locator(f"rect.{kind}").all()
            assert {bar.bounding_box()["x"] > line - 2 for bar in bars} == {is_right}
            assert sum(int(bar.text_content().rpartition(" ")[2]) for bar in bars) == documents
        assert page.evaluate("document.documentElement.scrollWidth") == width
