"""The XML elements of an SBML file, each with its place in the file.

libsbml is not used for this. It overflows the stack on deep or long formulas, and it reads a
malformed level or a repeated element as something else without an error.
"""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from verifier.errors import InputError
from verifier.formats.files import Source
from verifier.formats.scanner import shown

# These elements hold remarks, which SBML allows anywhere and which never bear on the logic.
_REMARKS = ("notes", "annotation", "annotation-xml")
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")


@dataclass(eq=False, repr=False, slots=True)
class Element:
    source: Source
    line: int
    column: int
    namespace: str
    tag: str
    # The key is the attribute's namespace, which may be empty, and its name.
    attributes: dict[tuple[str, str], str]
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def error(self, message: str) -> InputError:
        return self.source.error(message, self.line, self.column)

    def parts(self, *tags: str) -> dict[str, list["Element"]]:
        """Group the children by tag. A child with none of these tags is refused."""
        groups: dict[str, list[Element]] = {tag: [] for tag in tags}
        for child in self.children:
            if child.tag not in groups:
                raise child.error(
                    f"this is not valid SBML: {shown(child.tag)} cannot stand in {shown(self.tag)}"
                )
            groups[child.tag].append(child)
        return groups

    def child(self, tag: str) -> "Element | None":
        """The one child with this tag, if there is any. A second one is refused."""
        found = [child for child in self.children if child.tag == tag]
        if len(found) > 1:
            raise found[1].error(f"this is not valid SBML: {shown(self.tag)} has a second `{tag}`")
        return found[0] if found else None


def parse_xml(source: Source) -> Element:
    """Return the root element, without the remarks."""
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    top = Element(source, 1, 1, "", "", {})
    path, remark_depth = [top], 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal remark_depth
        namespace, tag = _split(name)
        if remark_depth or (tag in _REMARKS and len(path) > 1):
            remark_depth += 1
            return
        place = parser.CurrentLineNumber, parser.CurrentColumnNumber + 1
        named = {_split(key): value for key, value in attributes.items()}
        path[-1].children.append(element := Element(source, *place, namespace, tag, named))
        path.append(element)

    def end(_: str) -> None:
        nonlocal remark_depth
        if remark_depth:
            remark_depth -= 1
        else:
            path.pop()

    def characters(text: str) -> None:
        if not remark_depth and (path[-1].text or not text.isspace()):
            path[-1].text += text

    def doctype(*_: object) -> None:
        # This also keeps out entities, by which a small file can expand without bound.
        message = "an SBML file has no DOCTYPE; is this a saved web page?"
        raise source.error(message, parser.CurrentLineNumber, 1)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters, doctype
    # The text is decoded already, and XML would refuse a declaration that follows a blank line.
    text = _DECLARATION.sub(lambda found: re.sub(".", " ", found[0]), "\n".join(source.lines))
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        message = f"this is not valid SBML: {expat.ErrorString(error.code)}"
        raise source.error(message, error.lineno, error.offset + 1) from None
    return top.children[0]


def _split(name: str) -> tuple[str, str]:
    namespace, _, local = name.rpartition(" ")
    return namespace, local
