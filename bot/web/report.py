"""A backtest as one self-contained page. Other pages can use the macros in its templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.ranking.backtest import Backtest


def render_report(result: Backtest, name: str) -> str:
    templates = Environment(loader=PackageLoader("bot.web"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("report.html").render(result=result, name=name)
