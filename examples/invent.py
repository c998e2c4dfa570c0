"""Writes the invented logs in this folder. No model was called for any of them."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]
FOLDER = Path(__file__).parent
dice = Random(7)

AGENTS: dict[str, tuple[str, str, Json]] = {
    "planner": ("anthropic", "claude-sonnet-4-6", {"thinking": "adaptive"}),
    "critic": ("openai", "gpt-5.4", {"effort": "high"}),
    "pragmatist": ("google", "gemini-3.5-flash", {"thinking_budget": 4096}),
}
QUESTIONS = {
    "search-index": (
        "Choose a search index for the help centre",
        "Queries over **400,000 articles** must return within 200 ms.\n\n- two engineers can look after it\n"
        "- typos and German compounds must still match",
        "The pragmatist's plan won 2 to 1: keep Postgres, add a trigram index, and measure again in a quarter.",
    ),
    "flaky-tests": (
        "Cut the flaky tests in the checkout suite",
        "One run in six of `checkout-e2e` fails with no change to the code. Propose a **four-week** plan.",
        "All three backed the critic's plan: quarantine the worst twelve tests, then remove their shared fixtures.",
    ),
    "rate-limits": (
        "Design rate limits for the public API",
        "Three customers send 70% of all requests. Protect the others **without breaking** anyone's integration.",
        "The planner's design won 2 to 1: a token bucket for each key, announced a month ahead in a header.",
    ),
    "photo-storage": (
        "Halve the cost of photo storage",
        "We keep 900 TB of originals, and 4% are opened after their first month. **Nothing may be lost.**",
        "The planner's plan won 3 to 0: move originals to cold storage after 45 days, and keep the previews hot.",
    ),
}


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def save(name: str, value: Json | list[Json]) -> None:
    path = FOLDER / name
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(each, separators=(",", ":")) for each in value] if isinstance(value, list) else None
    path.write_bytes(("\n".join(lines or [json.dumps(value, indent=1)]) + "\n").encode())


def usage(provider: str, fresh: int, shared: int, is_first: bool, answer: int, thought: int) -> Json:
    """Counts in the provider's own shape. The task's `shared` briefing is cached after the first round."""
    read = 0 if is_first else shared
    if provider == "anthropic":
        cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": shared - read}
        return {"input_tokens": fresh, **cache, "output_tokens": answer + thought}
    if provider == "openai":
        return {
            "input_tokens": fresh + shared,
            "input_tokens_details": {"cached_tokens": read},
            "output_tokens": answer + thought,
            "output_tokens_details": {"reasoning_tokens": thought},
        }
    counts = {"promptTokenCount": fresh + shared, "cachedContentTokenCount": read}
    return counts | {"candidatesTokenCount": answer, "thoughtsTokenCount": thought}


def deliberation(topic: str, rounds: int, start: datetime) -> Json:
    title, task, outcome = QUESTIONS[topic]
    shared, now = dice.randrange(5, 9) * 1024, start + timedelta(seconds=1)
    calls = []
    for number in range(1, rounds + 2):
        phase: Json = {"round": number} if number <= rounds else {"phase": "Voting"}
        longest = 0.0
        for index, (agent, (provider, model, settings)) in enumerate(AGENTS.items()):
            answer = dice.randrange(1100, 2400) if "round" in phase else dice.randrange(200, 500)
            thought, fresh = dice.randrange(400, 1900), 600 + (number - 1) * dice.randrange(2400, 3400)
            took = round(2 + (answer + thought) / dice.uniform(60, 120), 1)
            timing = {"started_at": stamp(now + timedelta(seconds=index / 5)), "duration_s": took}
            who = {"agent": agent, "provider": provider, "model": model, "settings": settings}
            calls.append(phase | who | timing | {"usage": usage(provider, fresh, shared, number == 1, answer, thought)})
            longest = max(longest, took)
        now += timedelta(seconds=longest + 1.2)
    return {
        "runtally": 1,
        "id": f"{topic}-{rounds}r",
        "title": title,
        "created_at": stamp(start),
        "task": task,
        "outcome": outcome,
        "result": "decided",
        "labels": {"arm": f"{rounds} rounds"},
        "calls": calls,
        "analyses": [analysis(rounds, now + timedelta(minutes=dice.randrange(20, 140)))],
    }


def analysis(rounds: int, now: datetime) -> Json:
    phases: list[Json] = [{"round": number} for number in range(1, rounds + 1)]
    calls, end = [], now
    for phase in [*phases, *({"phase": name} for name in ("Outcome", "Vote comparison", "Brief"))]:
        now = now if "round" in phase else end + timedelta(seconds=0.3)
        answer, thought = dice.randrange(500, 1300), dice.randrange(300, 1000)
        took = round(1 + (answer + thought) / dice.uniform(80, 140), 1)
        who = {"agent": "analyst", "provider": "openai", "model": "gpt-5.4-mini", "settings": {"effort": "low"}}
        counts = usage("openai", dice.randrange(2000, 5000), 2048, "round" in phase, answer, thought)
        calls.append(phase | who | {"started_at": stamp(now), "duration_s": took, "usage": counts})
        end = max(end, now + timedelta(seconds=took))
    return {"id": "review", "created_at": stamp(end), "calls": calls}


def experiment() -> None:
    for day, topic in enumerate(QUESTIONS):
        for rounds, arm in ((2, "two-rounds"), (3, "three-rounds")):
            run = deliberation(topic, rounds, datetime(2026, 11, 9 + day, 8 + 2 * rounds, tzinfo=UTC))
            if run["id"] == "flaky-tests-2r":
                for call in run["calls"]:
                    del call["started_at"]
            if run["id"] == "rate-limits-3r":
                retried = run["calls"][4]
                failed = {key: value for key, value in retried.items() if key != "usage"}
                run["calls"].insert(4, failed | {"status": "failed", "duration_s": 2.4})
                retried["started_at"] = stamp(datetime.fromisoformat(retried["started_at"]) + timedelta(seconds=3))
                retried["duration_s"] = round(retried["duration_s"] - 3, 1)
            save(f"experiment/{arm}/{topic}.json", run)
    pilot = deliberation("search-index", 2, datetime(2026, 11, 13, 9, tzinfo=UTC))
    for call in pilot["calls"]:
        if call["agent"] == "critic":
            call["model"] = "gpt-5.4-critic-tune"
    labels = {"arm": "pilot"}
    save(
        "experiment/pilot.json", pilot | {"id": "tuned-critic", "title": "Pilot a fine-tuned critic", "labels": labels}
    )


def transcript() -> None:
    """A Claude Code session with a subagent, a compaction, and two pauses that outlast the cache."""
    session, now = "5f0c2e1a-0000-4000-8000-00000000c0de", datetime(2026, 11, 17, 9, 30, tzinfo=UTC)
    lines: list[Json] = []

    def add(kind: str, seconds: float, **fields: Any) -> None:
        nonlocal now
        now += timedelta(seconds=seconds)
        place = {"uuid": f"u{len(lines)}", "parentUuid": f"u{len(lines) - 1}", "timestamp": stamp(now)}
        lines.append({"type": kind, "sessionId": session, "cwd": "/srv/storefront", **place, **fields})

    def work(model: str, turns: int, context: int, read: int, **fields: Any) -> int:
        for _ in range(turns):
            context += dice.randrange(300, 3200)
            output = int(dice.lognormvariate(5.6, 0.9))
            counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": context - read}
            counts |= {"input_tokens": 3, "output_tokens": output}
            message = {"id": f"msg_{len(lines)}", "model": model, "usage": counts}
            add("assistant", 1.5 + output / 55, requestId=f"req_{len(lines)}", message=message, **fields)
            add("user", dice.lognormvariate(0.3, 1.1), toolUseResult={}, **fields)
            read = context
        return context

    context = 19_000
    prompts = [(0, 24, "Add gift cards"), (140, 18, "Go on"), (2300, 22, "Fix the tests"), (780, 9, "[watcher] status")]
    for number, (pause, turns, words) in enumerate([*prompts, (90, 20, "Write the docs")]):
        branch = {"gitBranch": "gift-cards" if number < 4 else "gift-card-docs"}
        add("user", pause, message={"content": words})
        if number == 4:
            add("system", 0, subtype="compact_boundary")
            context = 27_000
        if number == 1:
            work("claude-haiku-4-5", 16, 11_000, 0, isSidechain=True, agentId="a1", **branch)
            add("user", 1, toolUseResult={"agentId": "a1", "agentType": "Explore"})
        context = work("claude-opus-4-8", turns, context, context if number == 1 else 12_000, **branch)
    save("claude-code/session.jsonl", lines)


def foreman() -> None:
    def agent(role: str, name: str, model: str, size: float, cached: float = 0.92) -> Json:
        total = int(size * dice.uniform(0.8, 1.2))
        read, written = int(total * cached), int(total * 0.05)
        counts = {"input": total - read - written, "output": total // 55, "cacheRead": read, "cacheWrite": written}
        return {"role": role, "name": name, "model": model, **counts, "turns": dice.randrange(8, 30)}

    state = "foreman/.foreman"
    for number in range(1, 19):
        ended = datetime(2026, 11, 2, 15, tzinfo=UTC) + timedelta(hours=number * 17.5)
        rounds, minutes = dice.choice([1, 1, 2, 3]), dice.randrange(25, 65)
        agents = [
            agent("orchestration", "session", "claude-sonnet-4-6", 2e5),
            agent("architect", "architect", "claude-opus-4-8", 3e5 if number < 9 else 6e5),
            agent("builder", "build", "claude-sonnet-4-6", 9e5),
            *(agent("builder", "fix", "claude-sonnet-4-6", 5e5) for _ in range(rounds - 1)),
            agent("tester", "test", "claude-haiku-4-5", 2e5, cached=0.3),
            agent("reviewer", "security", "claude-sonnet-4-6", 4.5e5),
            agent("reviewer", "code", "claude-sonnet-4-6", 3e5),
        ]
        shares = {"architect": 0.16, "build": 0.48, "test": 0.12, "review": 0.2}
        record = {
            "story": f"S-{number}",
            "result": "blocked" if number % 7 == 0 else "shipped",
            "costUsd": round(sum(each["output"] for each in agents) * 5.6e-5, 2),
            "firstTurnTokens": dice.randrange(19_000, 24_000),
            "minutes": minutes,
            "rounds": rounds,
            "stages": {stage: round(minutes * share, 1) for stage, share in shares.items()},
            "agents": agents,
            "startedAt": stamp(ended - timedelta(minutes=minutes)),
            "endedAt": stamp(ended),
        }
        if number == 12:
            record |= {"result": "stopped", "watchdog": {"why": "quiet", "redoneTokens": 640_000, "redoneMinutes": 18}}
        save(f"{state}/runs/S-{number}-{ended:%Y%m%d-%H%M%S}.json", record)
    at = {"at": "2026-11-14T10:00:00Z"}
    checks: list[Json] = [
        {"full": True, "ms": 190_000},
        {"full": True, "quick": True, "ms": 21_000},
        {"full": True, "reused": True},
    ]
    save(f"{state}/check-runs.jsonl", [at | {"story": "S-16"} | check for check in checks])
    save(f"{state}/findings.jsonl", [at | {"story": "S-16", "stage": "code", "severity": "major"}])
    save(f"{state}/learner.jsonl", [at | {"model": "haiku", "costUsd": 0.02, "tokens": {"input": 9000, "output": 800}}])
    save(f"{state}/learning.jsonl", [at | {"action": action} for action in ("add", "add", "keep")])
    save(f"{state}/state.json", {"totals": {"since": "2026-11-12T08:00:00Z"}})


if __name__ == "__main__":
    experiment()
    transcript()
    foreman()
