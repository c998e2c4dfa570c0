"""Claude Code transcripts. A run is a session with its subagents, and each response counts once."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from operator import itemgetter

from msgspec import Struct, msgpack
from msgspec.structs import replace

from runtally.readers.claude_lines import Block, Line, Message, Progress, ToolResult, read_lines
from runtally.readers.fields import controls, instant, seconds_between, text
from runtally.readers.source import Json, Source, parse
from runtally.readers.usage import AnthropicUsage, anthropic
from runtally.records import Call, Flag, Run
from runtally.records.text import label, model_id, optional_label

# Text runs to about four characters a token, so a count this far below it was logged before the response ended.
_CHARACTERS_PER_TOKEN = 20
# A response follows its parent closely, so only this many recent lines are remembered.
_RECENT_LINES = 500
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

    def __reduce__(self) -> tuple[Callable[[bytes], "Transcript"], tuple[bytes]]:
        # On its way back from a worker, MessagePack is several times quicker than pickle.
        return _unpacked, (msgpack.encode(self),)


def _unpacked(data: bytes) -> Transcript:
    return msgpack.decode(data, type=Transcript)


def recognises(item: Json) -> bool:
    if item.get("type") in ("assistant", "user") and "message" in item:
        return bool(item.keys() & {"sessionId", "uuid", "requestId", "timestamp"})
    return "type" in item and ("sessionId" in item or "leafUuid" in item or "isSnapshotUpdate" in item)


class _Response(Struct, gc=False):
    """The lines of one response. `usage` is the one with the most output, and `sizes` their text by line."""

    line: Line
    model: str | None
    thread: str | None
    is_copy: bool
    compacted: bool
    started: str | None
    ended: str | None
    usage: AnthropicUsage | None
    sizes: dict[str | None, int]


class _Scan:
    """The state of reading one file from top to bottom."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.transcripts: dict[str | None, Transcript] = {}
        self.responses: dict[tuple[str | None, str | None, str], _Response] = {}
        self.recent: list[Line] = []
        self.last_seen: dict[str | None, str | None] = {}
        self.compacted: set[str | None] = set()
        self.models: dict[str | None, str | None] = {}

    def read(self, lines: list[Line]) -> None:
        kept = self.recent[-_RECENT_LINES:]
        self.recent = kept + lines
        for index, line in enumerate(lines, len(kept)):
            kind = line.type
            if kind == "progress":
                if line.data is not None and line.data.message is not None:
                    self._progress(line, line.data)
            elif kind == "assistant":
                self._response(line, line, _thread(line), index)
            elif kind == "user":
                self._user(line)
            elif line.subtype == "compact_boundary":
                self.compacted.add(_thread(line))
            elif line.subtype == "api_error":
                self._retry(line)

    def _transcript(self, line: Line) -> Transcript:
        found = self.transcripts.get(line.session_id)
        if found is None:
            session = optional_label(line.session_id) or self.source.name
            found = self.transcripts[line.session_id] = Transcript(session, self.source.name, _time(line.timestamp))
        if found.project is None and line.cwd:
            found.project = _project(line.cwd)
        return found

    def _parent_time(self, index: int) -> str | None:
        recent = self.recent
        parent = recent[index].parent_uuid
        while parent and index:
            index -= 1
            if recent[index].uuid == parent:
                return recent[index].timestamp
        return None

    def _progress(self, line: Line, progress: Progress) -> None:
        if isinstance(inner := progress.message, Line):
            thread = progress.agent_id or "subagent"
            if inner.type == "assistant":
                self._response(line, inner, thread, None)
            self.last_seen[thread] = inner.timestamp or line.timestamp

    def _response(self, line: Line, own: Line, thread: str | None, index: int | None) -> None:
        """`own` is the assistant's line. It is `line` itself, at `index`, or a copy inside a progress line."""
        message = own.message
        if message is None or message.model == "<synthetic>":
            return
        usage, request = message.usage, own.request_id
        if not request:
            # Gateways log no request id and may reuse a message id.
            counts = usage and (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
            request = f"{line.session_id}:{'-'.join(str(count or 0) for count in counts or ())}"
        key = line.session_id, message.id or own.uuid or own.timestamp, request
        ended = own.timestamp or line.timestamp
        found = self.responses.get(key)
        if found is None or (found.is_copy and index is not None):
            self._transcript(line)
            started = self.last_seen.get(thread) if index is None else self._parent_time(index)
            compacted = thread in self.compacted
            found = _Response(line, message.model, thread, index is None, compacted, started, ended, usage, {})
            self.responses[key], self.models[thread] = found, message.model
            if compacted:
                self.compacted.remove(thread)
        else:
            if ended and (not found.ended or ended > found.ended):
                found.ended = ended
            if usage and (not found.usage or (usage.output_tokens or 0) >= (found.usage.output_tokens or 0)):
                found.usage = usage
        size = 0
        for block in _blocks(message):
            size += len(block.text or block.thinking or block.input)
        found.sizes[own.uuid] = size
        # The response's text is not kept, so that memory grows with calls and not with bytes.
        message.content = None

    def _user(self, line: Line) -> None:
        result = line.tool_use_result
        if result is not None:
            if type(result) is ToolResult and result.agent_type and result.agent_id:
                self._transcript(line).agent_types[label(result.agent_id)] = label(result.agent_type)
        elif line.is_compact_summary:
            self.compacted.add(_thread(line))
        elif line.message and not line.is_meta and not line.is_sidechain and (at := _time(line.timestamp)):
            blocks = _blocks(line.message)
            words = "\n".join(block.text or "" for block in blocks)
            if not any(block.type == "tool_result" for block in blocks) and not words.startswith(_NOT_A_PROMPT):
                tag = next((name for name, pattern in self.source.options.tags if pattern.search(words)), "")
                self._transcript(line).prompts.append(Prompt(at, tag))

    def _retry(self, line: Line) -> None:
        thread = _thread(line)
        provider, model = _served_by(self.models.get(thread))
        failed = Call(id=optional_label(line.uuid), status="failed", started_at=_time(line.timestamp), duration_s=0)
        call = replace(failed, provider=provider, model=model, thread=optional_label(thread))
        self._transcript(line).calls.append(replace(call, labels=_branch(line.git_branch)))

    def finish(self) -> list[Transcript]:
        for (session, message, request), response in self.responses.items():
            transcript = self.transcripts[session]
            (transcript.copies if response.is_copy else transcript.calls).append(
                _call(f"{message}:{request}", response)
            )
        return list(self.transcripts.values())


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


def _blocks(message: Message) -> list[Block]:
    content = message.content
    return [Block("text", content)] if isinstance(content, str) else content or []


def _time(timestamp: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(timestamp or "")
        return moment if moment.tzinfo is UTC and 1970 <= moment.year < 3000 else instant(timestamp, "timestamp")
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _branch(name: str | None) -> dict[str, str]:
    return {"branch": branch} if (branch := optional_label(name)) else {}


def _project(cwd: str) -> str:
    """The folder's name, unless that is a person's."""
    path = cwd.replace("\\", "/").rstrip("/")
    return "(home)" if _HOME.fullmatch(path) else label(path.rpartition("/")[2]) or "(root)"


@lru_cache(maxsize=256)
def _served_by(logged: str | None) -> tuple[str | None, str | None]:
    """The provider and the model. Through a cloud or a gateway the model id has another form, and it decides."""
    model = model_id(logged)
    return "anthropic" if model and model.startswith("claude") and "@" not in model else None, model


def _call(key: str, response: _Response) -> Call:
    line, call = response.line, anthropic(response.usage) if response.usage else Call()
    started, ended = _time(response.started), _time(response.ended)
    duration = seconds_between(started, ended)
    flags: tuple[Flag, ...] = (*call.flags, "rebuilt-start")
    if call.usage and sum(response.sizes.values()) > _CHARACTERS_PER_TOKEN * call.usage.output_tokens:
        flags += ("output-undercounted",)
    if response.compacted:
        flags += ("after-compaction",)
    provider, model = _served_by(response.model)
    return replace(
        call,
        id=key if key.isascii() and key.isprintable() else label(key),
        provider=provider,
        model=model,
        thread=response.thread and label(response.thread),
        settings=controls({"effort": line.effort}) if line.effort else call.settings,
        labels=_branch(line.git_branch),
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
