"""Advice as a picture of the frontier, as a page, and as a part of a notebook."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from probing_gym.reports.advice import Document
from probing_gym.reports.advice_sections import sections
from probing_gym.reports.advice_words import Words
from probing_gym.reports.figures import COLOURS, label, new_figure
from probing_gym.reports.html import render_page


def frontier_figure(document: Document) -> Figure:
    """Error on unseen rows against spending, with each point's 95% interval."""
    words = Words(document)
    figure, axes = new_figure(7.0, 4.6)
    # Where mistakes differ in cost, a good policy may make more of them.
    in_money = words.is_rate and len(np.unique(document["error_cost"])) > 2
    measure = "mistakes_per_case" if in_money else "error"

    def draw(points: list[Document], spending: str, name: str, style: str, colour: str) -> None:
        mean, low, high = (
            [words.error_size(point[measure][end]) for point in points]
            for end in ("mean", "low", "high")
        )
        spent, alone = [point[spending] for point in points], len(style) == 1
        axes.vlines(spent, low, high, color=colour, linewidth=1.2, alpha=0.5)
        size = {"*": 17, "o-": 5}.get(style, 8)
        axes.plot(spent, mean, style, color=colour, label=name, markersize=size, zorder=3 + alone)

    draw(document["frontier"], "price", "The same tests for all", "o-", COLOURS[0])
    draw([document["buy_all"]], "price", "Buy everything", "s", COLOURS[9])
    names = {"tree": "one test at a time", "planner": "the planner"}
    advised = names.get(words.kind) or label(", ".join(document["buy"]) or "buy nothing", 45)
    draw([document["policy"]], "spent_per_case", f"Advised: {advised}", "*", COLOURS[1])
    if words.has_tree and words.kind != "tree":
        draw(
            [document["sequential"]],
            "spent_per_case",
            "A rule, one test at a time",
            "D",
            COLOURS[2],
        )
    if document["planner"] and words.kind != "planner":
        draw([document["planner"]], "spent_per_case", "The planner", "^", COLOURS[3])
    if document["current"]:
        draw([document["current"]], "price", "Today's practice", "X", COLOURS[8])
    if document["budget"] is not None and document["budget"] < document["buy_all"]["price"]:
        axes.axvline(document["budget"], color="black", linestyle=":", label="Budget")

    currency = f" ({label(document['currency'])})" if document["currency"] else ""
    title = f"Spent on tests per case{currency}"
    prices = sorted(point["price"] for point in document["frontier"] if point["price"] > 0)
    if len(prices) > 1 and document["buy_all"]["price"] > 30 * prices[1]:
        axes.set_xscale("symlog", linthresh=prices[0], linscale=0.5)
        axes.set_xlim(left=-prices[0] / 4)
        title += ", on a log scale"
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.set_xlabel(title)
    shown = f"Cost of mistakes per case{currency}" if in_money else words.error_name
    axes.set_ylabel(shown)
    axes.set_ylim(bottom=0)
    if words.is_rate and not in_money:
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.4g}%"))
    axes.set_title(f"What spending buys in predicting {label(document['target'])}", loc="left")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def advice_page(document: Document, figure: Figure) -> str:
    parts, title = sections(Words(document, full=True)), "Which tests are worth their price?"
    return render_page("advice.html", title=title, sections=parts, figure=figure)


def advice_view(words: Words) -> str:
    """The page's content alone."""
    figure = frontier_figure(words.document)
    return render_page("advice_view.html", sections=sections(words), figure=figure)
