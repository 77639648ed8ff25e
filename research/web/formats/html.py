"""A web page's titles and main text, by section."""

import trafilatura

from autolab.research.web.formats import Document, decoded, document, sections

_TITLES = (
    "//meta[@name='citation_title']/@content",
    "//meta[@property='og:title']/@content",
    "(//title[not(ancestor::svg)])[1]",
    "(//h1)[1]",
)


def read_html(content: bytes, content_type: str) -> Document:
    tree = trafilatura.load_html(decoded(content, content_type))
    if tree is None:
        return Document([], [])
    titles = [str(tree.xpath(f"string({path})")) for path in _TITLES]
    text = trafilatura.extract(tree, output_format="markdown", include_comments=False)
    return document(titles, sections(text or ""))
