"""Turns files and folders into records."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runtally import archive, parallel
from runtally.archive import Archive
from runtally.errors import RuntallyError
from runtally.readers.discover import Finder, could_be_a_log
from runtally.readers.registry import READERS, identify
from runtally.readers.source import MIB, ReadOptions, Source, Unusable, cause
from runtally.records import Run, Skipped
from runtally.records.merge import merge

# Below this much input, starting workers takes longer than they save.
_POOL_FROM = 48 * MIB
_BATCH = 12 * MIB
_COST_OF_OPENING = 16 * 1024


@dataclass(frozen=True)
class Records:
    """What was read: the `runs` of all the `reports` and `logs` in the input."""

    runs: Sequence[Run]
    skipped: Sequence[Skipped] = ()
    reports: Sequence[tuple[Path, Archive]] = ()
    logs: Sequence[Path] = ()


_Read = tuple[str | None, list[Any], str, Skipped | None]


def load(
    paths: Iterable[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    avoid: Path | None = None,
    workers: int = 1,
    progress: parallel.Progress = parallel.no_progress,
) -> Records:
    """Read logs, reports and sites. A report is read only if it or its site is named."""
    paths = list(dict.fromkeys(paths))
    reports = [(file, archive.read(file)) for path in paths for file in archive.reports_at(path)]
    finder = Finder(options, avoid)
    sources = finder.find(path for path in paths if path not in dict(reports))
    skipped = finder.skipped
    pieces: dict[str, list[Any]] = {name: [] for name in READERS}
    logs, must_have_usage = [], []
    for source, (kind, found, name, damage) in zip(sources, _read_all(sources, workers, progress), strict=True):
        if damage:
            skipped.append(damage)
        if kind:
            pieces[kind] += found
            logs.append(source.path)
            if source.named and READERS[kind].needs_usage:
                must_have_usage.append((source.path, name, damage))
    runs = [run for kind, found in pieces.items() for run in READERS[kind].join(found)]
    if must_have_usage:
        with_usage = {file for run in runs if any(call.usage for call in run.all_calls()) for file in run.files}
        for path, name, damage in must_have_usage:
            if name not in with_usage:
                raise RuntallyError(
                    f"{path}: no model usage is recorded in it" + (f" ({damage.cause})" if damage else "")
                )
    # What a report skipped still stands, unless that file has been read again.
    reread = {file for run in runs for file in run.files}
    skipped += [
        each for _, report in reports for each in report.skipped + report.base_skipped if each.file not in reread
    ]
    merged = merge(runs, [report.runs + (report.base or ()) for _, report in reports])
    unique = sorted(set(skipped), key=lambda each: (each.file, each.cause))
    return Records(merged, unique, reports, logs)


def _read_all(sources: list[Source], workers: int, progress: parallel.Progress) -> Iterable[_Read]:
    total = sum(source.size + _COST_OF_OPENING for source in sources)
    batches: list[list[Source]] = []
    sizes: list[int] = []
    for source in sources:
        if not batches or sizes[-1] >= _BATCH:
            batches.append([])
            sizes.append(0)
        batches[-1].append(source)
        sizes[-1] += source.size + _COST_OF_OPENING
    done = 0
    for results, size in zip(
        parallel.each(_read_batch, batches, workers if total > _POOL_FROM else 1), sizes, strict=True
    ):
        done += size
        progress("Reading logs", done, total)
        yield from results


def _read_batch(sources: list[Source]) -> list[_Read]:
    # Each works on a copy, so that what it caches of the file is freed.
    return [_read(replace(source)) for source in sources]


def _read(source: Source) -> _Read:
    kind = None
    try:
        kind = identify(source)
        if kind is None and source.named:
            raise Unusable(
                "not a run record, call log, transcript, receipt, trace or report" if source.size else "empty"
            )
        found = READERS[kind].read(source) if kind else []
    except (ValueError, OSError, EOFError, RecursionError, zlib.error) as error:
        if source.named:
            raise RuntallyError(f"{source.path}: {cause(error)}") from None
        is_unrelated = (
            kind is None and isinstance(error, OSError | zlib.error | EOFError) and not could_be_a_log(source.path)
        )
        return None, [], source.name, None if is_unrelated else Skipped(source.name, cause(error))
    return kind, found, source.name, source.skipped if kind else None
