"""`runtally build`"""

from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from runtally import archive, units
from runtally.cli import options
from runtally.cli.compare import write_comparison
from runtally.cli.console import finish, progress, say, show_notices
from runtally.cli.request import Request, nothing_in, refuse_to_overwrite
from runtally.readers import Records
from runtally.views.comparison import Comparison, Side
from runtally.views.notices import notices
from runtally.views.totals import total

_FILES = (".html", ".htm", ".md")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("-o", "--output", required=True, metavar="OUT", help="A folder, one .html file, or a .md summary.")
@options.words
@click.option("--prune", is_flag=True, help="Let a site lose the runs that the input lacks.")
@options.shared
def build(paths: tuple[Path, ...], output: str, prune: bool, **shared: Any) -> None:
    """Write a report of the runs in each PATH: a log, a folder of logs, a report or a site."""
    from runtally.output import files, site
    from runtally.render import report

    request, out = Request(**shared), Path(output)
    is_site = output.endswith(("/", "\\")) or out.is_dir() or out.suffix.lower() not in _FILES
    if is_site and out.suffix[1:].isalpha() and not output.endswith(("/", "\\")) and not out.is_dir():
        raise click.BadParameter("name a .html file, a .md file, or a folder with a / at its end", param_hint="-o")
    records = request.load(paths, out if is_site else None)
    request.check_analysis(records)
    refuse_to_overwrite(out, request.notes, *records.logs)
    chosen = request.options(records)
    tally = request.tally(records, chosen)
    if not tally.runs:
        raise nothing_in(paths, records)
    stored = records.reports[0][1] if len(records.reports) == 1 and not records.logs else None
    if stored and stored.base is not None and not is_site:
        sides = (
            request.tally(Records(runs, skipped), chosen)
            for runs, skipped in ((stored.base, stored.base_skipped), (stored.runs, stored.skipped))
        )
        write_comparison(Comparison(*map(Side, chosen.sides, sides)), chosen, out)
    elif is_site:
        with progress() as advance:
            site.write(out, tally, chosen, prune, paths, request.processes, advance)
    elif out.suffix.lower() == ".md":
        from runtally.render import markdown

        files.write(out, markdown.summary(tally, chosen))
    else:
        kind: archive.Kind = "site-page" if stored and stored.kind == "site-page" else "report"
        files.write(out, report.render(report.draft(kind, tally, chosen)))
    totals = total(tally.runs)
    show_notices(notices(tally))
    for path, old in records.reports:
        say(f"{path}: {_movement(old, total(report.tallies(old, request.book)['head'].runs).total_usd, request)}")
    cost = "cost unknown" if totals.total_usd is None else units.money(totals.total_usd)
    say(f"Wrote {out}: {units.plural(totals.runs, 'run')}, {units.plural(totals.calls, 'call')}, {cost}.")
    finish(request.failures(tally, totals))


def _movement(old: archive.Archive, now: Decimal | None, request: Request) -> str:
    """How a report's total moves under the prices in force."""
    stored = old.figures.get("head", {}).get("total", {}).get("total_usd")
    then = None if stored is None else Decimal(stored)
    before, after = ("unknown" if usd is None else units.money(usd) for usd in (then, now))
    was, is_now = (
        " + ".join(stamp.revision or stamp.name for stamp in stamps) for stamps in (old.stamps, request.book.stamps)
    )
    if then == now:
        return f"its total is unchanged, {after}, at prices {is_now}."
    change = "" if then is None or now is None else f" ({units.signed_money(now - then)})"
    return f"repriced. Its total moved from {before} at prices {was} to {after} at prices {is_now}{change}."
