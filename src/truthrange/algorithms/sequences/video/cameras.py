"""Training clips as other cameras would have filmed them, so that a model outlives its scene."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from truthrange.algorithms.sequences.video.sampling import videos
from truthrange.tasks.episode import Stream
from truthrange.tasks.sequences import Pixels, SequencesEpisode, Video


def refilmed(episode: SequencesEpisode, rng: np.random.Generator) -> SequencesEpisode:
    """The same truth, with each clip through a camera of its own."""
    clips = tuple(
        replace(video, chunks=Stream(partial(_chunks, video, int(rng.integers(2**63)))))
        for video in videos(episode.observation)
    )
    return replace(episode, observation=replace(episode.observation, clips=clips))


def _chunks(video: Video, seed: int) -> Iterator[Pixels]:
    """Other optics, exposure, white balance, saturation and compression."""
    from PIL import Image, ImageFilter

    rng = np.random.default_rng(seed)
    blur = ImageFilter.GaussianBlur(rng.uniform(0, 1))
    saturation, gains = rng.uniform(0.6, 1.15), rng.uniform(0.75, 1.5) * rng.uniform(0.93, 1.07, 3)
    mixing = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    matrix = tuple(np.column_stack([mixing, np.full(3, rng.uniform(-20, 20))]).ravel())
    quality, deadband = int(rng.integers(60, 98)), rng.uniform(0, 8)
    shown = None
    for chunk in video.chunks:
        reel, file = Image.fromarray(chunk.reshape(-1, video.width, 3)), io.BytesIO()
        reel.filter(blur).convert("RGB", matrix).save(file, "JPEG", quality=quality)
        frames = np.array(Image.open(file)).reshape(chunk.shape)
        for frame in frames:
            # A codec spends no bits on small changes: it repeats what it last showed.
            if shown is not None:
                np.copyto(
                    frame,
                    shown,
                    where=np.maximum(frame, shown) - np.minimum(frame, shown) < deadband,
                )
            shown = frame
        yield frames
