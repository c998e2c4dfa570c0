"""`runtally compare`"""

import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from runtally import units
from runtally.archive import Options
from runtally.cli import options
from runtally.cli.console import finish, show_notices
from runtally.cli.request import Request, doubts, nothing_in, refuse_to_overwrite
from runtally.readers import Records
from runtally.records.text import label, prose, without_folders
from runtally.views.comparison import Comparison, Side
from runtally.views.selection import Selection


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="BASE HEAD")
@click.option("--split", metavar="WHEN", help="Compare one input's calls from this date or time with those before.")
@click.option("-o", "--output", type=options.PATH, metavar="OUT", help="A .html report or a .md summary.")
@options.as_json
@click.option(
    "--max-increase",
    callback=options.amount,
    metavar="PERCENT",
    help="Exit 1 if the cost rose by more, or by an unknown amount.",
)
@options.words
@options.shared
def compare(
    paths: tuple[Path, ...],
    split: str | None,
    output: Path | None,
    as_json: bool,
    max_increase: Decimal | None,
    **shared: Any,
) -> None:
    """Show how cost, tokens and time changed from BASE to HEAD, with both at the same prices."""
    from runtally.render import compare_page, data, headline

    request = Request(**shared)
    if split is None and len(paths) != 2:
        raise click.UsageError("give BASE and HEAD, or one PATH with --split")
    if output and output.suffix.lower() not in (".html", ".htm", ".md"):
        raise click.BadParameter("name a .html or a .md file", param_hint="-o")
    inputs = (
        _split(request, paths, split)
        if split
        else [(name, [path], request.load([path])) for name, path in zip(_names(paths), paths, strict=True)]
    )
    request.check_analysis(*(records for _, _, records in inputs))
    chosen = replace(request.options(Records(())), sides=tuple(name for name, _, _ in inputs))
    sides = []
    for name, where, records in inputs:
        sides.append(Side(name, request.tally(records, chosen)))
        if not sides[-1].tally.runs:
            raise nothing_in([Path(name)] if split else where, records)
    view = Comparison(*sides)
    notices = compare_page.side_notices(view)
    if output:
        refuse_to_overwrite(output, request.notes, *paths)
        write_comparison(view, chosen, output)
    if as_json:
        sys.stdout.write(data.to_json(data.comparison(view) | data.prices(request.book) | data.notices(notices)))
    else:
        click.echo(prose("".join(headline.change(view))))
        if not output:
            from runtally.render import terminal

            terminal.show(compare_page.sections(view))
    show_notices(notices)
    failures = [
        failure for side in sides for failure in request.failures(side.tally, side.totals, budgeted=side is view.head)
    ]
    finish(failures + ([] if max_increase is None else _over_limit(view, max_increase)))


def write_comparison(view: Comparison, chosen: Options, output: Path) -> None:
    from runtally.output import files
    from runtally.render import markdown, report

    if output.suffix.lower() == ".md":
        files.write(output, markdown.comparison(view, chosen))
    else:
        files.write(output, report.render(report.draft("comparison", view.head.tally, chosen, view.base.tally)))


def _names(paths: tuple[Path, ...]) -> list[str]:
    """Each side by its last part, or two if that is the same, since the folders above it may be private."""
    folders = [without_folders(str(path.absolute().parent)).lstrip("/") for path in paths]
    names = [without_folders(str(path.resolve())).lstrip("/") for path in paths]
    return [
        label(f"{folder}/{name}" if len(set(names)) == 1 else name) for folder, name in zip(folders, names, strict=True)
    ]


def _split(request: Request, paths: tuple[Path, ...], when: str) -> list[tuple[str, list[Path], Records]]:
    at = options.moment(when, "--split", request.now, request.zone)
    records = request.load(paths)
    halves = Selection(until=at), Selection(since=at)
    return [
        (half.description[0], list(paths), Records(half.apply(records.runs, request.book), records.skipped))
        for half in halves
    ]


def _over_limit(view: Comparison, limit: Decimal) -> list[str]:
    reasons = [
        f"{name}: {doubt}"
        for name, side in (("base", view.base), ("head", view.head))
        for doubt in doubts(side.tally, side.totals)
    ]
    change, base = view.change_usd, view.base.totals.known_usd
    if change is not None and change * 100 > limit * base:
        share = "from nothing" if view.change_share is None else f"{view.change_share * 100:+.2f}%"
        reasons.append(
            f"the cost changed by {units.signed_money(change)} ({share}), over the limit of {units.exact(limit)}%"
        )
    return [f"--max-increase: {reason}" for reason in reasons]
