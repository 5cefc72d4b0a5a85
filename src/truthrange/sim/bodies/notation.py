"""Shorthand for writing keyframes. Without a side, a limb is both."""

from truthrange.sim.bodies.keyframes import Keyframe, Motion

Part = dict[str, dict[str, float]]
Key = tuple[float, Part]
L, R = "_left", "_right"


def arm(forward: float, out: float, twist: float, elbow: float, side: str = "") -> Part:
    """A shoulder's angles and its elbow's bend."""
    shoulder = {"forward": forward, "out": out, "twist": twist}
    return {f"shoulder{side}": shoulder, f"elbow{side}": {"bend": elbow}}


def leg(forward: float, knee: float, side: str = "", toes_up: float = 0, out: float = 3) -> Part:
    """A hip's swing, its knee's bend, and the foot's slope."""
    hip = {f"hip{side}": {"forward": forward, "out": out}}
    return hip | {f"knee{side}": {"bend": knee}, f"ankle{side}": {"toes_up": toes_up}}


def trunk(bend: float, lean: float = 0, turn: float = 0) -> Part:
    """A tilt shared between the hips and the back, and a turn of the shoulders."""
    hips = {"bend": 0.65 * bend, "lean": 0.5 * lean}
    return {"hip_center": hips, "spine": {"bend": 0.35 * bend, "lean": 0.5 * lean, "turn": turn}}


def head(bend: float) -> Part:
    """A nod."""
    return {"shoulder_center": {"bend": bend}}


def cycle(start_s: float, step_s: float, count: int, *parts: Part) -> list[Key]:
    """`count` keyframes that go round `parts`."""
    return [(start_s + i * step_s, parts[i % len(parts)]) for i in range(count)]


def motion(*keys: Key, handed: bool = False, return_s: float = 0.6) -> Motion:
    """A motion from pairs of a time and the joints that move."""
    keyframes = tuple(Keyframe(time_s=time_s, joints=joints) for time_s, joints in keys)
    return Motion(keyframes=keyframes, handed=handed, return_s=return_s)
