"""Draws textured, tapered capsules of elliptical section, seen from afar, with a depth buffer."""

import numba
import numpy as np

from truthrange.arrays import Floats, Singles

HEIGHT, WIDTH = 128, 48
TEXELS = 32
"""A texture's rows run along a capsule, and its columns round it with the front in the middle."""


@numba.njit(cache=True)
def rasterise(
    ends_px: Floats, shapes: Floats, textures: Singles, heading_rad: float, sun: Floats
) -> Singles:
    """(5, HEIGHT, WIDTH) red, green, blue, Lambert's max(n·sun, 0), and 1 on the body.

    `ends_px` is (parts, 2, 4): column, row, depth and radius at each end. `shapes` is (parts, 5):
    depth over width, cap over radius, texture, and the share of that texture's rows at each end.
    `textures` is (textures, TEXELS, TEXELS, 3). `sun` points right, down and to the camera.
    """
    layers = np.zeros((5, HEIGHT, WIDTH), np.float32)
    nearest = np.full((HEIGHT, WIDTH), np.inf)
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    for part in range(len(shapes)):
        x0, y0, z0, r0 = ends_px[part, 0]
        x1, y1, z1, r1 = ends_px[part, 1]
        flat, cap, texture, v0, v1 = shapes[part]
        # The ellipse (sin φ, flat cos φ), turned by the heading, projects to wide sin(φ + turn).
        wide, deep = np.hypot(cos, flat * sin), np.hypot(sin, flat * cos)
        turn = np.arctan2(flat * sin, cos)
        length = np.hypot(x1 - x0, y1 - y0 + 1e-6)
        dx, dy = (x1 - x0) / length, (y1 - y0 + 1e-6) / length
        reach = max(r0, r1) * max(wide, cap) + 1
        left, right = max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, WIDTH)
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, HEIGHT)):
            for x in range(left, right):
                along = ((x - x0) * dx + (y - y0) * dy) / length
                t = min(max(along, 0.0), 1.0)
                radius = r0 + t * (r1 - r0)
                across = ((x - x0) * dy - (y - y0) * dx) / (radius * wide)
                beyond = (along - t) * length / (radius * cap)
                rest = 1 - across * across - beyond * beyond
                if rest <= 0:
                    continue
                facing = np.sqrt(rest)
                depth = z0 + t * (z1 - z0) - radius * deep * facing
                if depth >= nearest[y, x]:
                    continue
                nearest[y, x] = depth
                column = int(((np.arcsin(across) - turn) / (2 * np.pi) + 1.5) * TEXELS) % TEXELS
                row = min(max(int((v0 + along * (v1 - v0)) * TEXELS), 0), TEXELS - 1)
                for channel in range(3):
                    layers[channel, y, x] = textures[int(texture), row, column, channel]
                lit = (across * dy + beyond * dx) * sun[0] + (beyond * dy - across * dx) * sun[1]
                layers[3, y, x] = max(lit + facing * sun[2], 0.0)
                layers[4, y, x] = 1
    return layers
