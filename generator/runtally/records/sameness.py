"""When two calls, or two records, are one. Each rule asks for the evidence that rules out a coincidence."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePosixPath
from typing import TypeVar

from msgspec.structs import replace

from runtally.records.model import Call, Run

T = TypeVar("T")

_RESPONSE_ID = re.compile(r"(chatcmpl|cmpl|gen)-|(msg|resp)_")


def recorded_start(call: Call) -> Hashable:
    return None if "rebuilt-start" in call.flags else call.started_at


def content(call: Call) -> Hashable:
    return call.phase_name, call.agent, call.usage, call.duration_s, recorded_start(call)


def unique_id(run: Run, call: Call) -> str | None:
    """A call's id, if a provider or a tool made it. A script's own ids may start again in every run."""
    return call.id if run.source != "native" or _RESPONSE_ID.match(call.id or "") else None


def is_unnamed(run: Run) -> bool:
    """Whether a run is known only by its log's path, which changes with the folder that is given."""
    return run.given_id in run.files


def agree(a: Call, b: Call) -> bool:
    """Whether two calls with one id can be the same call."""
    if a.usage is None or b.usage is None:
        return True
    starts = {recorded_start(a), recorded_start(b)} - {None}
    return a.model == b.model and a.usage.input_tokens == b.usage.input_tokens and len(starts) < 2


def _sharing_ids(a: Run, b: Run) -> list[tuple[Call, Call]]:
    theirs = {call.id: call for call in b.all_calls() if call.id}
    return [(call, theirs[call.id]) for call in a.all_calls() if call.id in theirs]


def _differ(a: object, b: object) -> bool:
    return a is not None and b is not None and a != b


def is_copy(a: Run, b: Run) -> bool:
    """Whether two records with one id are the same record, or the same run at two moments."""
    alike = replace(a, id=b.id, shared_id=b.shared_id, files=b.files)
    if a.source != "native" and not a.aside:
        # A reader takes these from the folder around a record, which a copy may lack.
        alike = replace(alike, labels=b.labels, title=b.title, score=b.score)
    if alike == b or (a.aside and a.score == b.score):
        return True
    pairs = _sharing_ids(a, b)
    if not pairs or not all(agree(*pair) for pair in pairs):
        return False
    if any(unique_id(a, ours) or (recorded_start(ours) and recorded_start(theirs)) for ours, theirs in pairs):
        return True
    facts: list[tuple[object, object]] = [(a.created_at, b.created_at)]
    facts += [(value, b.labels.get(key)) for key, value in a.labels.items()]
    facts += [(ours.duration_s, theirs.duration_s) for ours, theirs in pairs if ours.usage and theirs.usage]
    return not any(_differ(*fact) for fact in facts)


def is_copied_log(a: Run, b: Run) -> bool:
    """Whether one log is how the other began, to the instant."""
    pairs = list(zip(a.all_calls(), b.all_calls(), strict=False))
    return all(ours == theirs for ours, theirs in pairs) and any(recorded_start(c) and c.duration_s for c, _ in pairs)


def restarts_ids(run: Run, reported: Run) -> bool:
    """Whether one id names calls made at two times."""
    return any(
        _differ(recorded_start(ours), recorded_start(theirs)) and "naive-time" not in ours.flags + theirs.flags
        for ours, theirs in _sharing_ids(run, reported)
    )


# How a log's call is known in a report, surest first: as it was, or with its counts since corrected.
_MARKS: tuple[Callable[[Call], Hashable], ...] = (
    lambda call: call.id and (call.id, call.model, call.usage and call.usage.input_tokens),
    lambda call: (recorded_start(call) or not call.id) and content(call),
    lambda call: recorded_start(call) and (recorded_start(call), call.id or call.agent),
    lambda call: call.duration_s and not recorded_start(call) and (call.duration_s, call.phase_name, call.agent),
)


def beyond(calls: Iterable[Call], reported: Iterable[Call]) -> list[Call]:
    """The reported calls that are not among `calls`. Equal calls may be real repeats, so each matches only one."""
    ours, theirs = list(calls), list(reported)
    marks = _MARKS
    if len({any("naive-time" in call.flags for call in side) for side in (ours, theirs)}) == 2:
        # One side was read with --timezone, which moved its starts.
        marks += (lambda call: call.started_at and (call.started_at.timestamp() % 900, call.agent, call.usage),)
    for mark in marks:
        if ours and theirs:
            ours, theirs = unmatched(ours, theirs, mark), unmatched(theirs, ours, mark)
    return theirs


def unmatched(items: Iterable[T], others: Iterable[T], mark: Callable[[T], Hashable]) -> list[T]:
    """The items left once each of the others has taken one with its mark. An empty mark matches nothing."""
    have = Counter(map(mark, others))
    left = []
    for item in items:
        if (key := mark(item)) and have[key]:
            have[key] -= 1
        else:
            left.append(item)
    return left


def is_later_state(run: Run, reported: Run) -> bool:
    """Whether a run is the one that a report holds. Its log may since have grown, been cut, renamed or corrected."""
    if run.given_id == reported.given_id and is_copy(run, reported):
        return True
    ours, theirs = list(run.all_calls()), list(reported.all_calls())
    if restarts_ids(run, reported):
        return False
    timed = {content(call) for call in ours if recorded_start(call)}
    if not timed.isdisjoint(map(content, theirs)):
        return True
    had_no_zone = any(remark.code == "naive-timestamps" for each in (run, reported) for remark in each.remarks)
    shorter, longer = sorted((f"/{run.given_id}", f"/{reported.given_id}"), key=len)
    if (_differ(run.created_at, reported.created_at) and not had_no_zone) or not longer.endswith(shorter):
        return False
    matched = len(theirs) - len(beyond(ours, theirs))
    names = {PurePosixPath(file).name for file in run.files}
    same_file = any(PurePosixPath(file).name in names for file in reported.files)
    return matched == min(len(ours), len(theirs)) or (same_file and matched > 0)
