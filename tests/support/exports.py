"""Made-up OpenStreetMap exports, about 47° north and 8° east."""

import itertools
from xml.sax.saxutils import quoteattr

import numpy as np
import pyproj


def degrees(x, y):
    longitude, latitude, _ = pyproj.Geod(ellps="WGS84").fwd(8, 47, np.degrees(np.arctan2(x, y)), np.hypot(x, y))
    return f"{latitude:.7f}", f"{longitude:.7f}"


def ring(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]


class Export:
    """An OpenStreetMap file, drawn in metres."""

    def __init__(self):
        self.elements, self._ids, self._nodes = [], itertools.count(1), {}

    def _add(self, kind, attributes, members, tags):
        number = next(self._ids)
        tagged = "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in tags.items())
        self.elements.append(f'<{kind} id="{number}" {attributes}>{members}{tagged}</{kind}>')
        return number

    def node(self, xy, **tags):
        if xy not in self._nodes:
            self._nodes[xy] = self._add("node", 'lat="{}" lon="{}"'.format(*degrees(*xy)), "", tags)
        return self._nodes[xy]

    def way(self, points, **tags):
        return self._add("way", "", "".join(f'<nd ref="{self.node(xy)}"/>' for xy in points), tags)

    def multipolygon(self, members, **tags):
        listed = "".join(f'<member type="way" ref="{way}" role="{role}"/>' for way, role in members)
        self._add("relation", "", listed, {"type": "multipolygon", **tags})

    def xml(self, order=("<node", "<way ", "<rela"), box=(-60, -50, 60, 50)):
        bounds = '<bounds minlat="{}" minlon="{}" maxlat="{}" maxlon="{}"/>'.format(
            *degrees(*box[:2]), *degrees(*box[2:])
        )
        elements = sorted(self.elements, key=lambda element: order.index(element[:5]))
        return f'<osm version="0.6">{bounds}{"".join(elements)}</osm>'
