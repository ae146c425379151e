"""The dependency graph, as DOT or as SVG."""

import math
from xml.etree.ElementTree import Element, SubElement, tostring

import graphviz

from bnlogic.models.base import Model
from verifier.errors import InputError

# Laying out a graph takes more than linear time, and nobody can read a larger picture.
MAX_SVG_EDGES = 5000


def dot_text(model: Model) -> str:
    """The dependency graph in DOT. Inputs are boxes, and printed variables are outlined twice.
    An edge that takes no round, into a terminal clause or a circuit's output, is dashed.
    """
    graph = graphviz.Digraph("dependencies")
    inputs, printed = set(model.inputs), set(model.printed)
    for variable, name in enumerate(model.names):
        graph.node(
            f"v{variable}",
            # Graphviz reads backslashes, a pair of angle brackets and entities in a label.
            label=graphviz.escape(_visible(name).replace("&", "&amp;")),
            shape="box" if variable in inputs else "ellipse",
            peripheries="2" if variable in printed else "1",
        )
    edges = _edges(model)
    graph.edges((f"v{source}", f"v{reader}") for source, reader, at_once in edges if not at_once)
    for source, reader, at_once in edges:
        if at_once:
            graph.edge(f"v{source}", f"v{reader}", style="dashed")
    return str(graph.source)


def svg_text(model: Model, notes: list[str]) -> str:
    if max(len(_edges(model)), len(model.names)) > MAX_SVG_EDGES:
        raise InputError(
            f"the graph is past the limit of {MAX_SVG_EDGES:,} nodes or edges for SVG; "
            "write a .dot file",
            model.source,
        )
    try:
        return str(graphviz.pipe_string("dot", "svg", dot_text(model), encoding="utf-8"))
    except graphviz.ExecutableNotFound:
        notes.append("Graphviz's `dot` is not installed, so the graph is drawn as a plain ring")
        return _ring_svg(model)


def _edges(model: Model) -> list[tuple[int, int, bool]]:
    """The graph's edges. Each has its source, its reader, and whether it acts within a round."""
    count = len(model.state_names)
    rules = [(x, y, False) for x, readers in enumerate(model.readers) for y in readers if y < count]
    return rules + [(x, y, True) for y in sorted(model.derived) for x in model.derived_from(y)]


def _visible(name: str) -> str:
    """Replace the name's control characters, which XML cannot hold."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in name)


def _ring_svg(model: Model) -> str:
    count = len(model.names)
    radius = max(60, 5 * count)
    reach = radius + 50 + 9 * max(map(len, model.names))
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font: 14px sans-serif")
    svg.set("viewBox", f"{-reach} {-reach} {2 * reach} {2 * reach}")
    arrow = SubElement(svg, "marker", id="arrow", orient="auto", refX="14", refY="3")
    arrow.attrib.update(markerWidth="8", markerHeight="6")
    SubElement(arrow, "path", d="M0 0 L8 3 L0 6 z")

    def point(turns: float, distance: float = radius) -> str:
        angle = math.tau * turns / count
        return f"{distance * math.cos(angle):.1f} {distance * math.sin(angle):.1f}"

    for source, reader, at_once in _edges(model):
        if source == reader:
            spread = 20 * count / (math.tau * radius)
            bend = f"C{point(source - spread, radius - 35)} {point(source + spread, radius - 35)}"
        else:
            bend = f"Q{point(source, radius / 3)}"
        edge = SubElement(svg, "path", d=f"M{point(source)} {bend} {point(reader)}", fill="none")
        edge.attrib.update({"stroke": "gray", "marker-end": "url(#arrow)"})
        if at_once:
            edge.set("stroke-dasharray", "4")
    for variable, name in enumerate(model.names):
        turn = f"rotate({360 * variable / count:.1f}) translate({radius})"
        node = SubElement(svg, "g", transform=turn)
        fill = "black" if variable in model.inputs else "white"
        SubElement(node, "circle", r="5", stroke="black", fill=fill)
        SubElement(node, "text", x="10", y="5").text = _visible(name)
    return tostring(svg, encoding="unicode") + "\n"
