"""Sample clips playing side by side."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from truthrange.evaluation.judges.film import write_gif
from truthrange.evaluation.judges.look import INK, PALETTE, shortened
from truthrange.evaluation.judges.sequences import samples
from truthrange.tasks.sequences import Classified, SequencesEpisode, Video

_FRAMES = 32
_FRAME_MS = 70
_SIDE, _TITLE = 160, 16
_COLUMNS = 4
_WRONG = "#d0342c"


def animate(episode: SequencesEpisode, estimate: Classified | None, path: Path) -> None:
    """Write a GIF: each skeleton from start to end, or the end of each video at its own pace."""
    clips = episode.observation.clips
    chosen = samples.chosen_clips(episode, 8 if isinstance(clips[0], Video) else 12)
    films = [_film(episode, index) for index in chosen]
    headings = [_heading(episode, estimate, index) for index in chosen]
    top = _TITLE * len(headings[0])
    columns, height = min(len(films), _COLUMNS), max(film[0].height for film in films) + top
    sheets = []
    for tiles in zip(*films, strict=True):
        sheet = Image.new("RGB", (columns * _SIDE, -(-len(films) // columns) * height), "white")
        for i, tile in enumerate(tiles):
            x, y = i % columns * _SIDE, i // columns * height
            sheet.paste(tile, (x, y + top))
            for line, (text, colour) in enumerate(headings[i]):
                ImageDraw.Draw(sheet).text((x + 4, y + 2 + line * _TITLE), shortened(text), colour)
        sheets.append(sheet)
    write_gif(sheets, path, _FRAME_MS)


def _heading(
    episode: SequencesEpisode, estimate: Classified | None, index: int
) -> list[tuple[str, str]]:
    """The lines above a clip, with their colours."""
    lines = [(samples.title(episode, index), INK)]
    if estimate is not None:
        answer = int(estimate.scores[index].argmax())
        wrong = episode.truth is not None and episode.truth.labels[index] != answer
        said = f"{'wrongly ' if wrong else ''}called {episode.observation.classes[answer]}"
        lines.append((said, _WRONG if wrong else PALETTE[0]))
    return lines


def _film(episode: SequencesEpisode, index: int) -> list[Image.Image]:
    clip = episode.observation.clips[index]
    if isinstance(clip, Video):
        length = max(min(len(clip), round(_FRAMES * _FRAME_MS / 1000 * clip.rate_hz)), 1)
        frames = len(clip) - length + samples.spaced(length, _FRAMES)
        scale = (_SIDE - 2) / max(clip.width, clip.height)
        size = max(round(clip.width * scale), 1), max(round(clip.height * scale), 1)
        small = samples.outlined(episode, index, frames, _SIDE)
        return [Image.fromarray(frame).resize(size) for frame in small]
    film, bones = [], samples.bones_of(episode, clip)
    for pose in (samples.poses(clip, _FRAMES) * (0.9, -0.9) + 0.5) * _SIDE:
        film.append(Image.new("RGB", (_SIDE, _SIDE), "white"))
        pen, seen = ImageDraw.Draw(film[-1]), np.isfinite(pose).all(axis=1)
        for a, b in bones:
            if seen[a] and seen[b]:
                pen.line([*pose[a], *pose[b]], PALETTE[0], width=3)
        for x, y in pose[seen]:
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), INK)
    return film
