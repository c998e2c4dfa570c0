"""Identity: joins what was read into runs in which no call is lost or counted twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePosixPath
from typing import TypeVar

from msgspec.structs import asdict, replace

from runtally.records.model import Analysis, Call, Run

T = TypeVar("T")


class Lines(Run, frozen=True):
    """Calls that name their run, which may be described in another file."""


@dataclass
class _Merged:
    run: Run
    reports: set[int] = field(default_factory=set)


def merge(logged: Iterable[Run], reports: Sequence[Sequence[Run]] = ()) -> list[Run]:
    """Join runs read from logs with each other, then with the runs that each report holds."""
    by_id: defaultdict[tuple[bool, str], list[_Merged]] = defaultdict(list)
    loose: dict[str, list[Run]] = {}
    for run in sorted(logged, key=lambda run: (isinstance(run, Lines), run.files)):
        rivals = by_id[run.aside, run.given_id]
        if isinstance(run, Lines):
            loose.setdefault(run.id, []).append(run)
        elif twin := next((rival for rival in rivals if _is_copy(rival.run, run)), None):
            twin.run = _union(run, twin.run) if _size(run) > _size(twin.run) else _union(twin.run, run)
        else:
            rivals.append(_Merged(_distinct(run)))
    described = {key for key, rivals in by_id.items() if rivals}
    for run_id, pieces in loose.items():
        _attach(by_id[False, run_id], pieces)
    for number, runs in enumerate(reports):
        for run in runs:
            key = run.aside, run.given_id
            # Runs that one report holds side by side are different runs, however alike.
            rivals = [rival for rival in by_id[key] if number not in rival.reports]
            rivals.sort(key=lambda rival: (rival.run.id != run.id, rival.run.files != run.files))
            only_lines = key not in described and run.given_id in loose
            if twin := next((rival for rival in rivals if only_lines or _is_later_state(rival.run, run)), None):
                twin.run = _union(twin.run, run)
                twin.reports.add(number)
            else:
                by_id[key].append(_Merged(run, {number}))
    for rivals in by_id.values():
        _tell_apart(rivals, by_id.keys())
    # A call stays with the run that a report already credits it to.
    ordered = sorted((m for rivals in by_id.values() for m in rivals), key=lambda m: (not m.reports, order(m.run)))
    # A score that once stood alone may since have met its run.
    scored = [
        (merged.run.given_id, merged.run.score) for merged in ordered if merged.run.score and not merged.run.aside
    ]
    kept = (m.run for m in ordered if not (m.run.aside and (m.run.given_id, m.run.score) in scored))
    return sorted(_credit_once(kept), key=order)


def order(run: Run) -> tuple[float, str]:
    """Runs are listed by their start, and those with no date last."""
    start = run.created_at or run.ended_at or next((call.started_at for call in run.calls if call.started_at), None)
    return start.timestamp() if start else float("inf"), run.id


def _size(run: Run) -> int:
    return len(run.calls) + sum(len(analysis.calls) for analysis in run.analyses)


def _fullness(call: Call) -> int:
    """Output grows while a response streams or is polled, so the copy with the most is the final one."""
    return call.usage.output_tokens if call.usage else -1


def _recorded_start(call: Call) -> Hashable:
    return None if "rebuilt-start" in call.flags else call.started_at


def _identity(call: Call) -> Hashable:
    return call.id or (call.phase_name, call.agent, call.usage, call.duration_s, _recorded_start(call))


def _agree(a: Call, b: Call) -> bool:
    """Whether two calls with one id can be the same call."""
    if a.usage is None or b.usage is None:
        return True
    starts = {_recorded_start(a), _recorded_start(b)} - {None}
    return a.model == b.model and a.usage.input_tokens == b.usage.input_tokens and len(starts) < 2


def _is_copy(a: Run, b: Run) -> bool:
    """Whether two records with one id are the same record, or the same run at two moments."""
    if (a.aside and a.score == b.score) or replace(a, id=b.id, shared_id=b.shared_id, files=b.files) == b:
        return True
    theirs = {call.id: call for call in b.all_calls() if call.id}
    shared = [_agree(call, theirs[call.id]) for call in a.all_calls() if call.id in theirs]
    return bool(shared) and all(shared)


def _is_later_state(run: Run, reported: Run) -> bool:
    """Whether a run is the one that a report holds. Its log may since have grown, been cut or been corrected."""
    if _is_copy(run, reported):
        return True
    ours, theirs = (Counter(map(_identity, each.all_calls())) for each in (run, reported))
    if run.created_at and reported.created_at and run.created_at != reported.created_at:
        return False
    names = {PurePosixPath(file).name for file in run.files}
    same_file = any(PurePosixPath(file).name in names for file in reported.files)
    return ours <= theirs or theirs <= ours or (same_file and bool(ours & theirs))


def _once(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """Calls with the same id count once."""
    if len({call.id for call in calls}) == len(calls):
        return calls
    kept: dict[str | int, Call] = {}
    for index, call in enumerate(calls):
        first = kept.setdefault(call.id or index, call)
        if _fullness(call) > _fullness(first):
            kept[call.id or index] = call
    return tuple(kept.values())


def _distinct(run: Run) -> Run:
    analyses: dict[str, Analysis] = {}
    for analysis in run.analyses:
        first = analyses.get(analysis.id, Analysis(analysis.id))
        calls = _once(first.calls + analysis.calls)
        analyses[analysis.id] = Analysis(analysis.id, first.created_at or analysis.created_at, calls)
    return replace(run, calls=_once(run.calls), analyses=tuple(analyses.values()))


def _beyond(ours: Iterable[T], theirs: Iterable[T], identity: Callable[[T], Hashable]) -> tuple[T, ...]:
    """What `theirs` has more of than `ours`. Equal items may be real repeats, so they are counted, not collapsed."""
    have = Counter(map(identity, ours))
    extra = []
    for item in theirs:
        have[key := identity(item)] -= 1
        if have[key] < 0:
            extra.append(item)
    return tuple(extra)


def _union(run: Run, other: Run, identity: Callable[[Call], Hashable] = _identity) -> Run:
    """Everything that either holds. Where they differ, `run` is right."""

    def added(ours: tuple[Call, ...], theirs: tuple[Call, ...]) -> tuple[Call, ...]:
        return tuple(c for c in theirs if c.id) + _beyond(ours, (c for c in theirs if not c.id), identity)

    have = {analysis.id: analysis.calls for analysis in run.analyses}
    filled = {name: value for name, value in asdict(other).items() if getattr(run, name) is None}
    filled |= {
        "files": tuple(sorted({*run.files, *other.files})),
        "labels": other.labels | run.labels,
        "calls": run.calls + added(run.calls, other.calls),
        "analyses": run.analyses + tuple(replace(a, calls=added(have.get(a.id, ()), a.calls)) for a in other.analyses),
        "events": run.events + _beyond(run.events, other.events, lambda event: event),
        "remarks": run.remarks if _size(run) else other.remarks,
    }
    if run.created_at and other.created_at:
        filled["created_at"] = min(run.created_at, other.created_at)
    return _distinct(replace(run, **filled))


def _attach(rivals: list[_Merged], pieces: list[Run]) -> None:
    """Add call logs to the nearest record of their run."""
    if not rivals:
        rivals.append(_Merged(Run(1, pieces[0].id, source=pieces[0].source)))
    unique = count()

    def identity(call: Call) -> Hashable:
        # Two workers can log equal counts. Only equal times show that two lines are one call.
        return (call.model, _identity(call)) if call.started_at or call.duration_s else next(unique)

    for index, piece in enumerate(pieces):
        if any((piece.calls, piece.analyses) == (earlier.calls, earlier.analyses) for earlier in pieces[:index]):
            continue
        nearest = max(rivals, key=lambda rival: len(_folders(rival.run) & _folders(piece)))
        nearest.run = _union(nearest.run, piece, identity)


def _folders(run: Run) -> set[PurePosixPath]:
    return {folder for file in run.files for folder in PurePosixPath(file).parents}


def _tell_apart(rivals: list[_Merged], taken: Iterable[tuple[bool, str]]) -> None:
    if len(rivals) < 2:
        return
    used = {run_id for _, run_id in taken}
    for rival in sorted(rivals, key=lambda rival: (rival.run.shared_id is None, rival.run.files)):
        run = rival.run
        stem = run.id if run.shared_id else f"{run.id} ({run.files[0]})" if set(run.files) - {run.id} else run.id
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} #{n}") not in used)
        used.add(name)
        rival.run = replace(run, id=name, shared_id=run.given_id)


def _credit_once(runs: Iterable[Run]) -> Iterable[Run]:
    """Providers' ids are unique across runs, so a call that a fork or a renamed log repeats goes to the first run."""
    seen: dict[str | None, Call] = {}
    for run in runs:
        if run.source == "native" or run.aside:
            yield run
            continue
        calls = tuple(c for c in run.calls if not c.id or (first := seen.setdefault(c.id, c)) is c or _adds(c, first))
        if len(calls) == len(run.calls):
            yield run
        elif calls or run.analyses:
            yield replace(run, calls=calls, created_at=None)


def _adds(call: Call, first: Call) -> bool:
    return not _agree(call, first) or (first.usage is None and call.usage is not None)
