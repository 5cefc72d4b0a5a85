"""A plug-in: an alpha-beta filter on position fixes. It needs no base class."""

import numpy as np

import truthrange as tr


class AlphaBeta:
    """Follows the position fixes with two fixed gains."""

    task = "tracking"

    def __init__(self, gain: float = 0.1):
        self.gain = gain

    def predict(self, observation):
        scans = observation.scans
        seen = ~np.isnan(scans["x_m"])
        if not seen.any():
            raise tr.Skip("there is no position fix")
        times_s, fixes = scans.time_s[seen], np.column_stack([scans["x_m"], scans["y_m"]])[seen]
        position, velocity, path = fixes[0], np.zeros(2), [fixes[0]]
        for count, (step_s, fix) in enumerate(zip(np.diff(times_s), fixes[1:], strict=True), 2):
            alpha = max(self.gain, 2 * (2 * count - 1) / (count * (count + 1)))  # high at first
            position = position + velocity * step_s
            surprise = fix - position
            position = position + alpha * surprise
            velocity = velocity + alpha**2 / (2 - alpha) * surprise / step_s
            path.append(position)
        x_m, y_m = (np.interp(observation.times_s, times_s, axis) for axis in np.transpose(path))
        return {"time_s": observation.times_s, "x_m": x_m, "y_m": y_m}
