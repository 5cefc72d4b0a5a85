"""The critical-difference diagram (Demšar, JMLR 7, 2006)."""

from collections.abc import Iterator, Mapping

from matplotlib.axes import Axes

from truthrange.evaluation.judges.base import Picture
from truthrange.evaluation.judges.look import INK, shortened, styled_figure, width_in
from truthrange.evaluation.report.pens import Pen
from truthrange.evaluation.verdicts import Overall

MAX_RANKED = 20
_BAR_ROWS = 0.45


def draw_ranks(overall: Overall, pens: Mapping[str, Pen]) -> Iterator[Picture]:
    """Mean ranks on one axis, with a bar under each group that cannot be told apart."""
    ranks = dict(list(overall.mean_ranks.items())[:MAX_RANKED])
    groups = [[ranks[label] for label in clique if label in ranks] for clique in overall.cliques]
    bars = {max(group): min(group) for group in reversed(groups) if len(group) > 1}
    names = {label: shortened(label) for label in ranks}
    # Names of the widest letters alone would leave no room for the axis.
    names |= {label: shortened(label, 20) for label in ranks if width_in(names[label]) > 2.8}
    worst, half = len(overall.labels), -(-len(ranks) // 2)
    # The vertical unit is a row of text, counted down from the axis.
    top = 0.9 + _BAR_ROWS * len(bars)
    span = max(worst - 1, overall.critical_difference)
    with styled_figure(0.25 * (top + half + 3)) as figure:
        margin_in = 1.0 + max(map(width_in, names.values()))
        figure.set_figwidth(max(figure.get_figwidth(), 2 * margin_in + 1.5))
        margin = margin_in / figure.get_figwidth()
        axes = figure.add_axes((margin, 0, 1 - 2 * margin, 1))
        figure.set_layout_engine(None)
        axes.set(xlim=(1, 1 + span), ylim=(top + half - 0.2, -3))
        axes.set_axis_off()
        _draw_ruler(axes, worst, overall.critical_difference)
        for place, (label, rank) in enumerate(ranks.items()):
            left = place < half
            row = top + (place if left else len(ranks) - 1 - place)
            edge = 1 - 0.03 * span if left else worst + 0.03 * span
            axes.plot([rank, rank, edge], [0, row, row], color=pens[label].colour, clip_on=False)
            axes.plot(edge, row, "o", color=pens[label], clip_on=False)
            text = f"{names[label]} ({rank:.2f})"
            shift = -0.025 * span if left else 0.025 * span
            axes.text(edge + shift, row, text, ha="right" if left else "left", va="center")
        for index, (high, low) in enumerate(sorted(bars.items())):
            ends = [low - 0.008 * span, high + 0.008 * span]
            axes.plot(ends, [0.5 + _BAR_ROWS * index] * 2, color=INK, lw=3.5, clip_on=False)
    caption = (
        f"Mean rank over {len(overall.scenarios)} scenarios; 1 is best. A thick bar joins "
        "algorithms that these scenarios cannot tell apart."
    )
    if len(ranks) < worst:
        caption += f" The best {len(ranks)} of {worst:,} are drawn."
    yield Picture("critical-difference", caption, figure)


def _draw_ruler(axes: Axes, worst: int, difference: float) -> None:
    ticks = range(1, worst + 1, -(-worst // 15))
    axes.hlines([0, -1.7], 1, [worst, 1 + difference], color=INK, linewidth=1, clip_on=False)
    axes.vlines(ticks, -0.25, 0, color=INK, linewidth=1, clip_on=False)
    axes.vlines([1, 1 + difference], -1.85, -1.55, color=INK, linewidth=1, clip_on=False)
    axes.text(1, -2.05, f"critical difference {difference:.3g}", va="bottom")
    for tick in ticks:
        axes.text(tick, -0.35, str(tick), ha="center", va="bottom")
