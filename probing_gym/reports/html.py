"""Self-contained HTML pages. Every value that a template is given is escaped."""

from typing import Any

import jinja2

from probing_gym import __version__
from probing_gym.reports.figures import data_url
from probing_gym.text import money, number


def render_page(template: str, **values: Any) -> str:
    """Fill a file of `templates/`, which extends base.html and is given a `title`.

    Templates have the filters `number`, `money` and, for a figure, `data_url`.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("probing_gym.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, money=money, data_url=data_url)
    return environment.get_template(template).render(version=__version__, **values)
