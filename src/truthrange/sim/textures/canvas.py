"""A few frames being painted, and the colours that they are painted in."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from truthrange.sim.textures.noise import Singles

TONES = 256
Colour = tuple[float, float, float]


def ramp(tones: list[float], colours: list[Colour]) -> Singles:
    """(3, TONES) a palette: the colour of each tone from 0 to 1. White is 1."""
    steps = np.linspace(0, 1, TONES)
    return np.array([np.interp(steps, tones, c) for c in np.transpose(colours)], dtype=np.float32)


def fiery(rng: np.random.Generator, light: float) -> Singles:
    """Glowing soot as a camera sees it: red, orange, yellow, then clipped to white."""
    colours = [(0.62, 0.13, 0.03), (0.98, 0.4, 0.05), (1.1, 0.76, 0.18), (1.2, 1.1, 0.8)]
    cast = rng.uniform((0.92, 0.88, 0.7), (1.05, 1.08, 1.15)) * (1.04 - 0.08 * light)
    tones = np.array([0, 0.25, 0.6, 1]) * rng.uniform(0.75, 1.35)
    return np.asarray(ramp(tones.tolist(), colours) * cast[:, None], dtype=np.float32)


def ashen(rng: np.random.Generator, light: float) -> Singles:
    """One grey from shadow to light, between soot and steam, a little blue or brown."""
    grey = rng.uniform(0.3, 0.9) * (0.5 + 0.5 * light)
    tint = 1 + rng.normal(0, 0.035) * np.array([[1], [0], [-1]])
    return np.asarray(grey * tint * np.linspace(0.62, 1.2, TONES), dtype=np.float32)


@dataclass(frozen=True)
class Window:
    """A rectangle of a canvas. Its coordinates are pixels from a point, with y upwards."""

    rgb: Singles
    """(3, frames, height, width)"""
    covered: Singles
    """(frames, height, width) the opacity of the flame or smoke that is in view"""
    x: Singles
    """(1, 1, width)"""
    y: Singles
    """(1, height, 1)"""

    def paint(self, colour: Singles | Colour, opacity: Singles, sought: bool = False) -> None:
        """Lay one colour, or one for each pixel, over what is there."""
        for plane, value in zip(self.rgb, colour, strict=True):
            plane += (value - plane) * opacity
        self.covered[...] += (float(sought) - self.covered) * opacity

    def shade(
        self, palette: Singles, tone: Singles, opacity: Singles, sought: bool = False
    ) -> None:
        """Paint in the palette's colour for each tone."""
        index = (tone * TONES).astype(np.intp)
        self.paint(palette.take(index, axis=1, mode="clip"), opacity, sought)


@dataclass(frozen=True)
class Canvas:
    """Successive frames of one view."""

    rgb: Singles
    """(3, frames, height, width)"""
    covered: Singles
    """(frames, height, width)"""
    time_s: Singles
    """(frames, 1, 1)"""

    def window(self, at: complex, left: float, right: float, down: float, up: float) -> Window:
        """What is in view within these distances of `at`, which is column + i row."""
        height, width = self.covered.shape[1:]
        rows = slice(*np.clip([at.imag - up, at.imag + down + 1], 0, height).astype(int))
        columns = slice(*np.clip([at.real - left, at.real + right + 1], 0, width).astype(int))
        x = np.arange(width, dtype=np.float32)[None, None, columns] - at.real
        y = at.imag - np.arange(height, dtype=np.float32)[None, rows, None]
        return Window(self.rgb[..., rows, columns], self.covered[:, rows, columns], x, y)

    def glow(self, at: complex, reach_px: float, palette: Singles, power: Singles) -> None:
        """Light the surroundings of a source, whose `power` is (frames, 1, 1)."""
        view = self.window(at, reach_px, reach_px, reach_px, reach_px)
        light = np.maximum(1 - np.hypot(view.x, view.y) / reach_px, 0) ** 2 * power
        for plane, value in zip(view.rgb, palette[:, TONES // 3], strict=True):
            plane += value * light


class Actor(Protocol):
    """Something in view that moves."""

    def draw(self, canvas: Canvas) -> None:
        """Paint it as it is at the canvas's times."""
