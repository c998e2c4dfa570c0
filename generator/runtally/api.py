"""The Python API: load records, price them, render a report."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from runtally import readers
from runtally.archive import Options
from runtally.errors import RuntallyError
from runtally.pricing.files import open_prices
from runtally.readers import Records
from runtally.readers.source import ReadOptions
from runtally.records.text import optional_label, prose
from runtally.views.notices import Notice, notices
from runtally.views.tally import Row, Tally, tally
from runtally.views.totals import Totals, groups, total

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Priced:
    """Runs with a charge for every call."""

    tally: Tally

    @property
    def total(self) -> Totals:
        return total(self.tally.runs)

    @property
    def rows(self) -> list[Row]:
        return self.tally.rows

    @property
    def notices(self) -> list[Notice]:
        return notices(self.tally)

    def by(self, key: str) -> dict[str, Totals]:
        return {group.name: group.totals for group in groups(self.tally.runs, key)}


def load(*paths: AnyPath, timezone: str | None = None, workers: int = 1) -> Records:
    """Read logs, folders, reports and sites. Raises `RuntallyError` if a path that is named cannot be used."""
    return readers.load(map(Path, paths), ReadOptions(ZoneInfo(timezone) if timezone else None), workers=workers)


def price(records: Records, prices: AnyPath | Iterable[AnyPath] = (), analysis: str | None = None) -> Priced:
    """Price records with the bundled list, or with a list, overlays or a report's prices."""
    paths = [prices] if isinstance(prices, str | os.PathLike) else prices
    return Priced(tally(records.runs, open_prices(map(Path, paths)), analysis, records.skipped))


def render_html(priced: Priced, title: str | None = None, notes: str | None = None) -> str:
    """One self-contained HTML report. `notes` is Markdown."""
    from runtally.render import report

    if not priced.tally.runs:
        raise RuntallyError("nothing to report, no runs were found")
    options = Options(optional_label(title), notes and prose(notes).strip(), priced.tally.analysis)
    return report.render(report.draft("report", priced.tally, options))
