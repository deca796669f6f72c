"""A bar for each piece of work in a run, against its fastest peer."""

from matplotlib.figure import Figure


def draw(ratios, path):
    least = {work: min(r for w, _, r in ratios if w == work) for work, _, _ in ratios}
    ratios = [(work, peer, ratio) for work, peer, ratio in ratios if ratio == least[work]]
    figure = Figure((8.5, 0.9 + 0.24 * len(ratios)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="The peer's time over subword's (first pass)")
    values = [ratio for *_, ratio in ratios]
    colours = ["#0072b2" if value >= 1 else "#d55e00" for value in values]
    bars = axes.barh(range(len(ratios)), [value - 1 for value in values], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.3g}×" for value in values], padding=3, fontsize=8)
    axes.set_yticks(range(len(ratios)), [f"{work}: {peer}" for work, peer, _ in ratios], fontsize=8)
    axes.set(xlim=(min(1, *values) / 2, 2 * max(values)), ylim=(len(ratios) - 0.4, -0.6))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
