"""The HTML report: one file, with no scripts and nothing to fetch."""

from itertools import cycle

from jinja2 import Environment, PackageLoader, StrictUndefined

from confvfi.evaluation import charts
from confvfi.evaluation.cases import PATTERNS
from confvfi.evaluation.pictures import FULL_ERROR
from confvfi.evaluation.report_samples import ReportSample
from confvfi.evaluation.results import ALL_PATTERNS, Results
from confvfi.evaluation.tables import clip_tables, mean_tables

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")


def render_report(results: Results, samples: list[ReportSample]) -> str:
    means = results.means()
    if ALL_PATTERNS in means:
        means = {group: scores for group, scores in means.items() if group not in PATTERNS}
    trade_offs = {
        group: charts.quality_against_time({m: (s["ms"], s["psnr"]) for m, s in scores.items()})
        for group, scores in means.items()
    }
    templates = Environment(
        loader=PackageLoader("confvfi.evaluation", "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("report.html").render(
        means=mean_tables(results),
        clips=clip_tables(results),
        trade_offs=trade_offs,
        samples=[(sample, charts.curves(sample.curves)) for sample in samples],
        colours=dict(zip(reversed(results.methods), cycle(_COLOURS))),
        notes=[*(f"Skipped: {cause}" for cause in results.skipped), *results.warnings],
        full_error=FULL_ERROR,
    )
