"""Animations: panes that change frame by frame, as a GIF or as one HTML page with a player.

Describing one imports neither Matplotlib nor Pillow, and nothing is drawn until it is needed.
"""

import base64
import html
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bouton.core.errors import InputError
from bouton.core.options import check_options
from bouton.display.page import templates
from bouton.files.atomic import PathLike, atomic_write, check_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image

_MAX_BYTES = 2_900_000
_SECONDS, _FRAME_MILLISECONDS = 7, (80, 600)
_FIRST_MILLISECONDS, _LAST_MILLISECONDS = 800, 2500
_PLAYER_PIXELS = 64

DrawFrame = Callable[[int], object]


def animation_suffix(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".gif", ".html", ".htm"):
        raise InputError(f"An animation is a .gif or an .html file, and {path} is neither.")
    return suffix


@dataclass(frozen=True)
class Pane:
    draw: Callable[["Axes"], DrawFrame]
    """Draws the backdrop, and returns a function that draws a frame, by its number, over that.

    What this function adds lasts for one frame. Artists of the backdrop that are `animated` are
    drawn again in each, so they can change, or lie on top.
    """
    width: float = 4.0
    """In inches."""


@dataclass(frozen=True)
class Animation:
    """It plays in a notebook, and `save` writes it."""

    title: str
    caption: str
    """A sentence or two on how to read it."""
    labels: Sequence[str]
    """For each frame, a line that says where the run stands."""
    panes: Sequence[Pane]
    height: float = 3.9

    def __repr__(self) -> str:
        return f"<Animation: {self.title}>"

    def save(self, path: PathLike) -> None:
        """By the name's ending: a GIF, or an HTML page that needs no other file or network."""
        suffix = animation_suffix(path)
        check_output(path)
        content = self._gif() if suffix == ".gif" else self._html()
        with atomic_write(path) as stream:
            stream.write(content)

    def _repr_html_(self) -> str:
        # In a frame of its own, the player's keys and styles do not meet the notebook's.
        width, height = self._images[0].size
        size = f"width: 100%; max-width: {width}px; height: {height + _PLAYER_PIXELS}px"
        title, page = html.escape(self.title), html.escape(self._html(is_embedded=True).decode())
        return (
            f'<iframe title="{title}" sandbox="allow-scripts" style="{size}; border: 0" '
            f'srcdoc="{page}"></iframe>'
        )

    @cached_property
    def _images(self) -> list["Image"]:
        from bouton.display.frames import render

        panes = [(pane.draw, pane.width) for pane in self.panes]
        return render(panes, self.labels, self.height)

    def _gif(self) -> bytes:
        def encode(frames: list[int]) -> bytes:
            first, *rest = (self._images[frame] for frame in frames)
            timing = {"duration": _durations(len(frames)), "loop": 0}
            return _encoded(first, "gif", save_all=True, append_images=rest, **timing)

        return _within_limit(encode, len(self.labels))

    def _html(self, is_embedded: bool = False) -> bytes:
        pngs = (_encoded(image, "png", compress_level=4) for image in self._images)
        pictures, width = [base64.b64encode(png).decode() for png in pngs], self._images[0].width

        def encode(frames: list[int]) -> bytes:
            shown = [
                {"png": pictures[frame], "label": self.labels[frame], "ms": duration}
                for frame, duration in zip(frames, _durations(len(frames)), strict=True)
            ]
            template = templates().get_template("animation.html")
            page = template.render(
                animation=self, frames=shown, width=width, is_embedded=is_embedded
            )
            return page.encode(errors="replace")

        return _within_limit(encode, len(pictures))


def _durations(count: int) -> list[int]:
    shortest, longest = _FRAME_MILLISECONDS
    each = min(max(round(1000 * _SECONDS // count, -1), shortest), longest)
    return [_FIRST_MILLISECONDS, *[each] * (count - 2), _LAST_MILLISECONDS][-count:]


def _within_limit(encode: Callable[[list[int]], bytes], count: int) -> bytes:
    """The file of all frames or, while that is too large, of every other one and the last."""
    frames = list(range(count))
    while len(content := encode(frames)) > _MAX_BYTES and len(frames) > 2:
        frames = [*frames[:-1:2], frames[-1]]
    return content


def _encoded(image: "Image", kind: str, **options: Any) -> bytes:
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


class Recording(Protocol):
    """A job's snapshots, with all else that it needs to draw them."""

    @property
    def animation(self) -> Callable[..., Animation]: ...


class Animated:
    """A result that can replay the run which made it."""

    recording: Recording | None = None

    def animate(self, path: PathLike | None = None, **options: Any) -> Animation:
        """Replay a run that had `record=True`, and write it as .gif or .html if a path is given.

        The result plays in a notebook. docs/animations.md has the options.
        """
        if self.recording is None:
            raise InputError(
                "This run was not recorded: run it again with record=True. A recording is not "
                "saved with a model."
            )
        check_options(options, ["path", *signature(self.recording.animation).parameters])
        animation = self.recording.animation(**options)
        if path is not None:
            animation.save(path)
        return animation
