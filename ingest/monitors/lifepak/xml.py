"""Streaming XML parsing with size and depth limits. Elements are matched by local name."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from lxml import etree

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.files import ExportFile

type XmlElement = etree._Element
type _PullParser = etree.XMLPullParser[XmlElement]

MAX_DEPTH = 32
# The limit on tags and attributes in memory. Events and waveform segments are freed once read.
MAX_PENDING_MARKUP = 500_000
_TOO_DEEP = etree.XPath(f"boolean({'/*' * (MAX_DEPTH + 1)})")
_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "collect_ids": False,
    "remove_blank_text": True,
    "remove_comments": True,
    "remove_pis": True,
}
# Parsers are reused, because creating one takes as long as parsing a small export.
_HEAD_PARSER = etree.XMLParser(recover=True, **_PARSER_OPTIONS)
_idle_parsers: dict[tuple[tuple[str, ...], str | None], _PullParser] = {}
_head_tree_cache: WeakKeyDictionary[ExportFile, XmlElement | None] = WeakKeyDictionary()


def get_local_name(element: XmlElement) -> str:
    """Return the tag of `element` without its namespace."""
    return str(element.tag).rpartition("}")[2]


def find_first(parent: XmlElement, name: str) -> XmlElement | None:
    """Return the first element named `name` at or below `parent`, or None."""
    return next(parent.iter(f"{{*}}{name}"), None)


def find_text(parent: XmlElement, name: str) -> str:
    """Return the stripped text of `find_first(parent, name)`, or "" if there is none."""
    element = find_first(parent, name)
    return "" if element is None else (element.text or "").strip()


def describe_line(element: XmlElement) -> Message:
    """Return the source line of `element`, as an error location."""
    return Message("line {number}", number=element.sourceline)


def get_head_tree(file: ExportFile) -> XmlElement | None:
    """Return the partial tree parsed from `file.head`, or None if it is not XML."""
    if file not in _head_tree_cache:
        _head_tree_cache[file] = (
            _parse_head(file.head) if file.head_ascii.startswith(b"<") else None
        )
    return _head_tree_cache[file]


def _parse_head(head: bytes) -> XmlElement | None:
    # A report's metadata precedes its events. The end of `head` may cut a text, so drop that.
    metadata = head.partition(b"</Event>")[0]
    try:
        root: XmlElement | None = etree.fromstring(
            metadata[: metadata.rfind(b">") + 1].lstrip(), _HEAD_PARSER
        )
        return root
    except etree.XMLSyntaxError:
        return None


def iter_elements(file: ExportFile, *names: str) -> Iterator[XmlElement]:
    """Yield each complete element of `file` with one of `names`, then the root.

    Yielded elements are removed from the tree later. Raises `InputError` for invalid XML.
    """
    _check_prolog(file)
    # ASCII is also UTF-8, which libxml2 reads eight times faster than the declared Windows-1252.
    encoding = "utf-8" if all(chunk.isascii() for chunk in file.iter_chunks()) else None
    parser = _idle_parsers.pop((names, encoding), None) or _create_parser(names, encoding)
    pending_markup_count = 0
    for index, chunk in enumerate(file.iter_chunks()):
        _feed_parser(parser, chunk if index else chunk.lstrip(), file)
        if elements := [element for _, element in parser.read_events()]:
            _check_depth(elements[0], file)
            yield from elements
            _release_before(elements.pop(), elements)
            pending_markup_count = 0
        elif b"<" in chunk or b"=" in chunk:
            pending_markup_count += chunk.count(b"<") + chunk.count(b"=")
        if pending_markup_count > MAX_PENDING_MARKUP:
            cause = Message(
                "holds more than {limit} tags outside its events", limit=f"{MAX_PENDING_MARKUP:,}"
            )
            raise InputError(cause, str(file))
    root = _close_parser(parser, file)
    _idle_parsers[names, encoding] = parser  # Only a parser that finished its file is clean.
    yield root


def _create_parser(names: tuple[str, ...], encoding: str | None) -> _PullParser:
    tags = [f"{{*}}{name}" for name in names or ["_"]]
    # A real waveform is one text node of 13 MB, which libxml2 refuses without huge_tree.
    return etree.XMLPullParser(tag=tags, encoding=encoding, huge_tree=True, **_PARSER_OPTIONS)


def _check_prolog(file: ExportFile) -> None:
    """Reject a file that is not XML or has a DOCTYPE, which could declare entities."""
    root = None if b"<!DOCTYPE" in file.head_ascii else get_head_tree(file)
    if b"<!DOCTYPE" in file.head_ascii or (root is not None and root.getroottree().docinfo.doctype):
        cause = Message("has a DOCTYPE, which could declare entities; no monitor writes one")
    elif root is None:
        cause = Message("is empty, cut short or not XML; export or copy it again")
    else:
        return
    raise InputError(cause, str(file))


def _feed_parser(parser: _PullParser, chunk: bytes, file: ExportFile) -> None:
    try:
        parser.feed(chunk)
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise _make_too_deep_error(file) from error
        reason = error.msg.rpartition(", line")[0] or error.msg
        cause = Message("the XML is damaged: {reason}", reason=reason.strip()[:80])
        raise InputError(cause, str(file), Message("line {number}", number=error.lineno)) from error


def _close_parser(parser: _PullParser, file: ExportFile) -> XmlElement:
    try:
        root = parser.close()
    except etree.XMLSyntaxError as error:
        cause = Message("the file is cut short (truncated); export or copy it again")
        raise InputError(cause, str(file), Message("line {number}", number=error.lineno)) from error
    list(parser.read_events())  # The next file must not receive events of this one.
    _check_depth(root, file)
    return root


def _check_depth(element: XmlElement, file: ExportFile) -> None:
    if _TOO_DEEP(element):
        raise _make_too_deep_error(file)


def _make_too_deep_error(file: ExportFile) -> InputError:
    return InputError(
        Message("is nested more than {limit} levels deep", limit=MAX_DEPTH), str(file)
    )


def _release_before(last: XmlElement, earlier: list[XmlElement]) -> None:
    earlier.clear()  # lxml frees an element at once only if Python no longer holds it.
    for node in (last, *last.iterancestors()):
        if (parent := node.getparent()) is not None:
            del parent[: parent.index(node)]
