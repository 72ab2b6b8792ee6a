"""Run FFmpeg's filters."""

from fractions import Fraction

import av
import av.filter


def apply_filters(
    frames: list[av.VideoFrame], filters: list[tuple[str, str]], position: int = 0
) -> av.VideoFrame:
    """Pass the frames through the filters, each a name and its arguments, and return one result."""
    graph = av.filter.Graph()
    graph.threads = 1  # Starting threads for each frame costs more than they save.
    source = graph.add_buffer(template=frames[position], time_base=Fraction(1))
    graph.link_nodes(source, *(graph.add(*step) for step in filters), graph.add("buffersink")).configure()
    for frame in [*frames, None]:
        graph.vpush(frame)
    return [graph.vpull() for _ in range(position + 1)][-1]
