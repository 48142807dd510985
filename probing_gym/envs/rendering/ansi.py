"""A scene as ASCII text, which every terminal and log can hold."""

from probing_gym.envs.rendering.scene import CHOSEN, Scene, census
from probing_gym.envs.rendering.words import shorten
from probing_gym.text import money

WIDTH = 79
CELL = 24
CURRENCIES = str.maketrans({"€": "EUR ", "£": "GBP "})


def as_text(scene: Scene) -> str:
    table = [(*scene.headers, "")]
    table += [(*row[:3], scene.chosen * (row.state == CHOSEN)) for row in scene.rows]
    cells = [[_ascii(cell, CELL) for cell in line] for line in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [scene.title]
    for line in cells:
        padded = [cell.ljust(width) for cell, width in zip(line, widths, strict=True) if width]
        lines.append("  " + "  ".join(padded))
    if len(scene.rows) < len(scene.states):
        lines.append(f"  ... {census(scene)}")
    lines += [f"  {note}" for note in scene.notes]
    lines += [f"{name}: {value}" for name, value in scene.facts]
    if scene.right is not None:
        lines[-1] += " (right)" if scene.right else " (wrong)"
    parts = " + ".join(f"{name} {money(paid, scene.currency)}" for name, paid in scene.bill.items())
    bill = f"Bill: {money(sum(scene.bill.values()), scene.currency)} = {parts}"
    return "\n".join([*(_ascii(line.rstrip(), WIDTH) for line in lines), _ascii(bill, 200), ""])


def _ascii(text: str, longest: int) -> str:
    spelled = text.translate(CURRENCIES).encode("ascii", "backslashreplace").decode("ascii")
    return shorten(spelled, longest)
