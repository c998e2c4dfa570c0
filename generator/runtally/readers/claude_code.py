"""Claude Code transcripts. A run is a session with its subagents, and each response counts once."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from runtally.readers.claude_lines import Line, Message, ToolResult, content, read_lines
from runtally.readers.fields import controls, instant, seconds_between, text
from runtally.readers.source import Json, Source, parse
from runtally.readers.usage import anthropic
from runtally.records import Call, Flag, Run
from runtally.records.text import label, model_id, optional_label

# Text runs to about four characters a token, so a count this far below it was logged before the response ended.
_CHARACTERS_PER_TOKEN = 20
# A response follows its parent closely, so only this many recent lines are remembered.
_RECENT_LINES = 20_000
_NOT_A_PROMPT = ("[Request interrupted", "<local-command-std", "<bash-std")
_HOME = re.compile(r"(?:.*/)?(?:home|users)/[^/]+|/root|/var/root|~", re.IGNORECASE)


class Prompt(Struct, frozen=True, order=True):
    at: datetime
    tag: str = ""


class Transcript(Struct):
    """What one file holds of one session. `copies` are subagents' calls as their parent saw them."""

    session: str
    file: str
    started_at: datetime | None = None
    project: str | None = None
    calls: list[Call] = []
    copies: list[Call] = []
    prompts: list[Prompt] = []
    agent_types: dict[str, str] = {}


def recognises(item: Json) -> bool:
    if item.get("type") in ("assistant", "user") and "message" in item:
        return bool(item.keys() & {"sessionId", "uuid", "requestId", "timestamp"})
    return "type" in item and ("sessionId" in item or "leafUuid" in item or "isSnapshotUpdate" in item)


@dataclass(slots=True)
class _Response:
    """The lines of one response. `message` is the one with the most output."""

    line: Line
    message: Message
    thread: str | None
    is_copy: bool
    started: str | None
    ended: str | None
    compacted: bool
    blocks: dict[str | None, int] = field(default_factory=dict)


class _Scan:
    """The state of reading one file from top to bottom."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.transcripts: dict[str | None, Transcript] = {}
        self.responses: dict[tuple[str | None, str], _Response] = {}
        self.times: dict[str | None, str | None] = {}
        self.older_times: dict[str | None, str | None] = {}
        self.last_seen: dict[str | None, str | None] = {}
        self.compacted: set[str | None] = set()
        self.models: dict[str | None, str | None] = {}

    def read(self, lines: list[Line]) -> None:
        if len(self.times) > _RECENT_LINES:
            self.older_times, self.times = self.times, {}
        self.times.update({line.uuid: line.timestamp for line in lines})
        self.times.pop(None, None)
        for line in [line for line in lines if line.type != "progress" or (line.data and line.data.message)]:
            if line.type == "assistant":
                thread = _thread(line)
                started = self.times.get(line.parent_uuid) or self.older_times.get(line.parent_uuid)
                self._response(line, line, thread, started)
            elif line.type == "user":
                self._user(line)
            elif line.subtype == "compact_boundary":
                self.compacted.add(_thread(line))
            elif line.subtype == "api_error":
                self._retry(line)
            elif line.type == "progress" and line.data and isinstance(inner := line.data.message, Line):
                thread = line.data.agent_id or "subagent"
                if inner.type == "assistant":
                    self._response(line, inner, thread, self.last_seen.get(thread))
                self.last_seen[thread] = inner.timestamp or line.timestamp

    def _transcript(self, line: Line) -> Transcript:
        found = self.transcripts.get(line.session_id)
        if found is None:
            session = optional_label(line.session_id) or self.source.name
            found = self.transcripts[line.session_id] = Transcript(session, self.source.name, _time(line.timestamp))
        if found.project is None and line.cwd:
            found.project = _project(line.cwd)
        return found

    def _response(self, line: Line, own: Line, thread: str | None, started: str | None) -> None:
        message = own.message
        if message is None or message.model == "<synthetic>":
            return
        usage = message.usage
        if own.request_id or usage is None:
            key = f"{message.id or own.uuid}:{own.request_id or line.session_id}"
        else:
            # Gateways log no request id and may reuse a message id.
            counts = f"{usage.input_tokens}-{usage.cache_read_input_tokens}-{usage.cache_creation_input_tokens}"
            key = f"{message.id or own.uuid or own.timestamp}:{line.session_id}:{counts}"
        ended, is_copy = own.timestamp or line.timestamp, own is not line
        found = self.responses.get((line.session_id, key))
        if found is None or (found.is_copy and not is_copy):
            self._transcript(line)
            found = _Response(line, message, thread, is_copy, started, ended, thread in self.compacted)
            self.responses[line.session_id, key] = found
            self.compacted.discard(thread)
            self.models[thread] = message.model
        elif ended and (not found.ended or ended > found.ended):
            found.ended = ended
        size = 0
        for block in content(message):
            size += len(block.text or block.thinking or block.input)
        found.blocks[own.uuid] = size
        # What is kept must not pin the block of the file that it was decoded from.
        message.content, line.data = _NOTHING, None
        if usage and (usage.output_tokens or 0) >= (((kept := found.message.usage) and kept.output_tokens) or 0):
            found.message = message

    def _user(self, line: Line) -> None:
        result = line.tool_use_result
        if result is not None:
            if isinstance(result, ToolResult) and result.agent_id and result.agent_type:
                self._transcript(line).agent_types[label(result.agent_id)] = label(result.agent_type)
        elif line.is_compact_summary:
            self.compacted.add(_thread(line))
        elif line.message and not line.is_meta and not line.is_sidechain and (at := _time(line.timestamp)):
            blocks = content(line.message)
            words = "\n".join(block.text or "" for block in blocks)
            if not any(block.type == "tool_result" for block in blocks) and not words.startswith(_NOT_A_PROMPT):
                tag = next((name for name, pattern in self.source.options.tags if pattern.search(words)), "")
                self._transcript(line).prompts.append(Prompt(at, tag))

    def _retry(self, line: Line) -> None:
        thread = _thread(line)
        model = model_id(self.models.get(thread))
        failed = Call(id=optional_label(line.uuid), status="failed", started_at=_time(line.timestamp), duration_s=0)
        call = replace(failed, provider=_provider(model), model=model, thread=optional_label(thread))
        self._transcript(line).calls.append(replace(call, labels=_branch(line)))

    def finish(self) -> list[Transcript]:
        for (session, key), response in self.responses.items():
            transcript = self.transcripts[session]
            (transcript.copies if response.is_copy else transcript.calls).append(_call(key, response))
        return list(self.transcripts.values())


_NOTHING = Message().content


def read(source: Source) -> list[Transcript]:
    # Claude Code names its folders after the user's absolute paths.
    source.name = label(source.path.name)
    scan = _Scan(source)
    for lines in read_lines(source):
        scan.read(lines)
    transcripts = scan.finish()
    if source.path.name.startswith("agent-"):
        with suppress(OSError, ValueError, RecursionError):
            kind = text(parse(source.path.with_suffix(".meta.json").read_bytes()), "agentType")
            for transcript in transcripts if kind else ():
                transcript.agent_types[label(source.path.stem.removeprefix("agent-"))] = str(kind)
    return transcripts


def _thread(line: Line) -> str | None:
    return line.agent_id or "subagent" if line.is_sidechain else None


def _time(timestamp: str | None) -> datetime | None:
    try:
        return instant(timestamp, "timestamp")
    except ValueError:
        return None


def _branch(line: Line) -> dict[str, str]:
    return {"branch": label(line.git_branch)} if line.git_branch else {}


def _project(cwd: str) -> str:
    """The folder's name, unless that is a person's."""
    path = cwd.replace("\\", "/").rstrip("/")
    return "(home)" if _HOME.fullmatch(path) else label(path.rpartition("/")[2]) or "(root)"


def _provider(model: str | None) -> str | None:
    """Through a cloud or a gateway the model id has another form, and it decides."""
    return "anthropic" if model and model.startswith("claude") and "@" not in model else None


def _call(key: str, response: _Response) -> Call:
    line, message = response.line, response.message
    call = anthropic(message.usage) if message.usage else Call()
    started, ended = _time(response.started), _time(response.ended)
    duration = seconds_between(started, ended)
    flags: tuple[Flag, ...] = (*call.flags, "rebuilt-start")
    if call.usage and sum(response.blocks.values()) > _CHARACTERS_PER_TOKEN * call.usage.output_tokens:
        flags += ("output-undercounted",)
    if response.compacted:
        flags += ("after-compaction",)
    model = model_id(message.model)
    return replace(
        call,
        id=key if key.isascii() and key.isprintable() else label(key),
        provider=_provider(model),
        model=model,
        thread=optional_label(response.thread),
        settings=controls({"effort": line.effort}) if line.effort else {},
        labels=_branch(line),
        started_at=ended if duration is None else started,
        duration_s=duration,
        flags=flags,
    )


def join(transcripts: Iterable[Transcript]) -> list[Run]:
    sessions: dict[str, list[Transcript]] = {}
    for transcript in transcripts:
        sessions.setdefault(transcript.session, []).append(transcript)
    return [run for session, files in sessions.items() if (run := _run(session, files)).calls]


def _run(session: str, files: list[Transcript]) -> Run:
    files.sort(key=lambda file: (not file.prompts, file.started_at is None, file.started_at, file.file))
    prompts = sorted({prompt for file in files for prompt in file.prompts})
    times = [prompt.at for prompt in prompts]
    phases = [None, *(f"Prompt {number}" for number in range(1, len(prompts) + 1))]
    tags = ["", *(prompt.tag for prompt in prompts)]
    agents: dict[str | None, str] = {None: "main"}
    for file in files:
        agents.update(file.agent_types.items())
    placed = []
    for call in _distinct(files):
        at = call.started_at
        index = bisect_right(times, at) if at else len(times)
        agent = agents.get(call.thread) or ("compaction" if str(call.thread).startswith("acompact") else "subagent")
        labels = call.labels | {"tag": tags[index]} if tags[index] else call.labels
        placed.append((at, replace(call, phase=phases[index], agent=agent, labels=labels)))
    if all(at for at, _ in placed):
        placed.sort(key=itemgetter(0))
    project = next((file.project for file in files if file.project), None)
    starts = [at for at in (*times[:1], *(at for at, _ in placed[:1])) if at]
    return Run(
        1,
        session,
        source="claude-code",
        files=tuple(sorted({file.file for file in files})),
        title=" · ".join(filter(None, (project, f"session {session[:8]}"))),
        labels={"project": project} if project else {},
        created_at=min(starts, default=None),
        calls=tuple(call for _, call in placed),
    )


def _distinct(files: list[Transcript]) -> list[Call]:
    kept: dict[str | int, Call] = {}
    for call in [call for file in files for call in file.calls] + [call for file in files for call in file.copies]:
        first = kept.setdefault(call.id or len(kept), call)
        if (
            first is not call
            and call.usage
            and (not first.usage or call.usage.output_tokens > first.usage.output_tokens)
        ):
            kept[str(call.id)] = replace(first, usage=call.usage, parts=call.parts, tools=call.tools, flags=call.flags)
    # A /btw sidechain replays its parent's responses under new request ids.
    parents = {_response_key(call) for call in kept.values() if call.thread is None}
    return [call for call in kept.values() if call.thread is None or _response_key(call) not in parents]


def _response_key(call: Call) -> str | None:
    """The message id, unless it came through a gateway, whose ids prove nothing."""
    message, _, request = str(call.id).partition(":")
    return call.id if ":" in request else message
