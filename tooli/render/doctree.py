"""Markdown as docutils nodes, so that Sphinx needs no Markdown extension and never reads our text as reST."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from docutils import nodes
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from tooli.render.hosted import Heading

_PARSER = MarkdownIt("commonmark").enable("table")

_CONTAINERS: dict[str, Callable[[], nodes.Element]] = {
    "paragraph": nodes.paragraph,
    "heading": nodes.rubric,
    "blockquote": nodes.block_quote,
    "bullet_list": nodes.bullet_list,
    "list_item": nodes.list_item,
    "strong": nodes.strong,
    "em": nodes.emphasis,
    "thead": nodes.thead,
    "tbody": nodes.tbody,
    "tr": nodes.row,
}


def doctree(pieces: Iterable[Heading | str], *, may_have_sections: bool) -> list[nodes.Node]:
    """The nodes of a part. Where no section may start, as inside a note, headings become rubrics."""
    new_section: type[nodes.Element] = nodes.section if may_have_sections else nodes.container
    new_title = nodes.title if may_have_sections else nodes.rubric
    root = nodes.Element()
    opened: list[tuple[int, nodes.Element]] = [(0, root)]
    for piece in pieces:
        if isinstance(piece, str):
            opened[-1][1].extend(_blocks(piece))
            continue
        while opened[-1][0] >= piece.level:
            opened.pop()
        section = new_section(ids=[piece.anchor])
        section.append(new_title("", "", *_blocks(piece.markdown)[0].children))
        opened[-1][1].append(section)
        opened.append((piece.level, section))

    for node in root.findall(nodes.TextElement):
        node["support_smartquotes"] = False  # They would turn a flag's two hyphens into a dash.
    return list(root.children)


def _blocks(markdown: str) -> list[nodes.Node]:
    return _children(SyntaxTreeNode(_PARSER.parse(markdown)))


def _children(node: SyntaxTreeNode) -> list[nodes.Node]:
    return [converted for child in node.children for converted in _convert(child)]


def _convert(node: SyntaxTreeNode) -> Iterator[nodes.Node]:
    if element := _container(node):
        element.extend(_children(node))
        yield element
    elif node.type == "table":
        columns = [nodes.colspec(colwidth=1) for _ in node[0][0].children]
        group = nodes.tgroup("", *columns, *_children(node), cols=len(columns))
        yield nodes.table("", group, classes=["colwidths-auto"], align="left")
    elif node.type in ("th", "td"):
        yield nodes.entry("", nodes.paragraph("", "", *_children(node)))
    elif node.type == "inline":
        yield from _children(node)
    else:
        yield _leaf(node)


def _container(node: SyntaxTreeNode) -> nodes.Element | None:
    if node.type == "link":
        return nodes.reference(refuri=node.attrs["href"])
    if node.type == "ordered_list":
        return nodes.enumerated_list(enumtype="arabic", prefix="", suffix=".", **node.attrs)  # type: ignore[arg-type]
    return _CONTAINERS[node.type]() if node.type in _CONTAINERS else None


def _leaf(node: SyntaxTreeNode) -> nodes.Node:
    match node.type:
        case "code_inline":
            return nodes.literal(node.content, node.content)
        case "fence" | "code_block":
            code = node.content.removesuffix("\n")
            # A shortened output is no longer valid JSON, which without `force` is a warning.
            return nodes.literal_block(code, code, language=_language(node.info), force=True)
        case "image":
            return nodes.image(uri=node.attrs["src"], alt=node.content)
        case "html_block" | "html_inline":
            return nodes.raw("", node.content, format="html")
        case "hr" | "hardbreak":
            return nodes.raw("", f"<{node.tag}>", format="html")
        case "softbreak":
            return nodes.Text(" ")
    return nodes.Text(node.content)


@cache
def _language(info: str) -> str:
    """A fence's language. Sphinx warns about one that Pygments does not know."""
    language = info.strip().partition(" ")[0]
    try:
        find_lexer_class_by_name(language)
    except ClassNotFound:
        return "text"
    return language
