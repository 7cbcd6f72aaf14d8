import re
from base64 import b64decode
from contextlib import chdir
from html.parser import HTMLParser

from codream.reporting.html import write_html
from codream.reporting.markdown import escape_markdown, format_table


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.texts = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)

    def decode_images(self):
        matches = (re.fullmatch("data:image/(?:png|gif);base64,(.*)", url) for url in self.urls)
        return {b64decode(match[1]) for match in matches}


def test_markup_in_a_label_is_escaped(tmp_path):
    label = "<script>a | b</script> ![x](/x.png) *c* &amp; é"
    table = format_table(["", "n"], [[escape_markdown(label), "1"]])
    write_html("title", [table], tmp_path / "page.html")
    page = ParsedPage(tmp_path / "page.html")
    assert label in page.texts
    assert not {"script", "img", "em"} & page.tags


def test_image_is_embedded_from_its_relative_path(tmp_path):
    (tmp_path / "a café.png").write_bytes(b"pixels")
    with chdir(tmp_path):
        write_html("title", ["![figure](<a café.png>)"], tmp_path / "page.html")
    assert ParsedPage(tmp_path / "page.html").decode_images() == {b"pixels"}


def test_report_embeds_every_image_and_links_to_no_file(completed_workspace):
    page = ParsedPage(completed_workspace / "data/report.html")
    paths = (completed_workspace / "plots").rglob("*")
    assert page.decode_images() == {
        path.read_bytes() for path in paths if path.suffix in (".png", ".gif")
    }
    assert "A complementary group beats its best member (car)" in page.texts
    assert "ARMI beats IL" in page.texts
