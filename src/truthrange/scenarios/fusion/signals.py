"""The parameters of the raw signals."""

from pydantic import Field

from truthrange.parameters import Parameters
from truthrange.scenarios.fusion.sensing import Camera, Doppler

DEFAULT_VIEW_M = (400.0, 400.0)
MOST_FRAME_PIXELS = 4_000_000
MOST_PIXELS = 2e10
MOST_SAMPLES = 1e8
_DRAWN_ERRORS = ("noise_m", "noise_hz", "miss_probability", "false_alarms", "band_hz")


class Video(Parameters):
    """The camera's frames, which cover `ir.view_m` or, if that is null, 400 m by 400 m."""

    gsd_m: float = Field(0.8, ge=0.2, le=2)
    """The ground sample distance: the side of a pixel."""
    blur_m: float = Field(0.5, ge=0.3, le=2)
    """The standard deviation of the optics' Gaussian blur."""
    noise_k: float = Field(0.3, ge=0.05, le=10)
    """The standard deviation of a pixel's noise."""
    contrast_k: float = Field(6.0, ge=0, le=30)
    """How much warmer a vehicle is than the road."""


class Baseband(Parameters):
    """Each receiver's snapshots, after mixing down and decimation."""

    snr_db: float = Field(30.0, ge=-30, le=40)
    """The power of each tone over that of the noise, in one sample."""
    sample_rate_hz: float = Field(1280.0, ge=1, le=1e9)
    """Complex samples a second."""
    samples: int = Field(64, ge=16, le=65_536)
    """In one snapshot. By default they span the paper's 1/20 s."""


def refuse_unused_errors(name: str, given: Parameters, usual: Parameters, instead: str) -> None:
    """Errors come from the signal, so a setting that would draw them must not pass unheeded."""
    changed = [key for key, value in given if key in _DRAWN_ERRORS and value != getattr(usual, key)]
    for i, receiver in enumerate(getattr(given, "receivers", ())):
        own = [key for key, value in receiver if key in _DRAWN_ERRORS and value is not None]
        changed += [f"receivers.{i}.{key}" for key in own]
    if changed:
        raise ValueError(
            f"{name}.{changed[0]} has no effect on what is extracted from a signal; "
            f"set {instead} instead, or level to measurement"
        )


def refuse_oversize_video(video: Video, ir: Camera, rate_hz: float, duration_s: float) -> None:
    """Hold one frame, and all frames together, to their limits."""
    width_m, length_m = ir.view_m or DEFAULT_VIEW_M
    pixels = width_m * length_m / video.gsd_m**2
    total = pixels * duration_s * (ir.rate_hz or rate_hz)
    for what, count, most in (
        ("a frame", pixels, MOST_FRAME_PIXELS),
        ("the video", total, MOST_PIXELS),
    ):
        if count > most:
            raise ValueError(
                f"{what} would have {count:,.0f} pixels, and the limit is {most:,.0f}; "
                "raise video.gsd_m, or lower ir.view_m or frames"
            )


def refuse_unfit_baseband(
    iq: Baseband, doppler: Doppler, rate_hz: float, duration_s: float, shift_hz: float
) -> None:
    """Snapshots must not overlap, alias a shift of `shift_hz`, or pass the limit on samples."""
    span_s = iq.samples / iq.sample_rate_hz
    for own in doppler.receivers:
        if span_s * (own.rate_hz or doppler.rate_hz or rate_hz) > 1 + 1e-9:
            raise ValueError(
                f"snapshots of {span_s:g} s would overlap at the rate of '{own.name}'; "
                "lower iq.samples or raise iq.sample_rate_hz"
            )
        reach_hz = shift_hz + abs(doppler.bias_hz if own.bias_hz is None else own.bias_hz)
        if 2 * reach_hz >= iq.sample_rate_hz:
            raise ValueError(
                f"a shift of {reach_hz:,.0f} Hz would alias; "
                f"raise iq.sample_rate_hz above {2 * reach_hz:,.0f}"
            )
    if (samples := iq.samples * doppler.rows_per_s(rate_hz) * duration_s) > MOST_SAMPLES:
        raise ValueError(
            f"the receivers would take {samples:,.0f} samples, and the limit is "
            f"{MOST_SAMPLES:,.0f}; lower iq.samples or frames"
        )
