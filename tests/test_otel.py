import gzip
import json
from decimal import Decimal
from pathlib import Path

import pytest

from samples import CHAT, T0, at, otlp, rows, save, span

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "planner"}


def jaeger():
    def tagged(attributes):
        return [{"key": key, "value": value} for key, value in attributes.items()]

    times = {"traceID": "t1", "startTime": int(T0.timestamp()) * 10**6, "duration": 2_000_000}
    child = {"spanID": "b", "references": [{"refType": "CHILD_OF", "spanID": "a"}], "tags": tagged(CHAT)}
    return json.dumps(
        {"data": [{"traceID": "t1", "spans": [times | {"spanID": "a", "tags": tagged(AGENT)}, times | child]}]}
    )


def console():
    def printed(id, parent, attributes):
        context = {"trace_id": "0xt1", "span_id": id}
        return {
            "context": context,
            "parent_id": parent,
            "start_time": at(0),
            "end_time": at(2),
            "attributes": attributes,
        }

    return "\n".join(json.dumps(each, indent=4) for each in (printed("0xb", "0xa", CHAT), printed("0xa", None, AGENT)))


SPANS = span("a", AGENT), span("b", CHAT, "a")
ENVELOPES = {
    "object": json.dumps(otlp(*SPANS), indent=1),
    "array": json.dumps([otlp(each) for each in SPANS]),
    "lines": "\n".join(json.dumps(otlp(each)) for each in SPANS),
    "tempo": json.dumps({"batches": [{"instrumentationLibrarySpans": [{"spans": SPANS}]}]}),
    "jaeger": jaeger(),
    "console": console(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("text", ENVELOPES.values(), ids=ENVELOPES)
def test_envelopes(cli, text, pack):
    Path("trace").write_bytes(pack(text.encode()))
    (row,) = rows(cli("export", "trace", "--format", "csv").out)
    assert (row["run"], row["agent"], row["duration_s"], row["usd"]) == ("t1", "planner", "2", "0.00225")


@pytest.mark.parametrize(
    "attributes",
    [
        CHAT | {"gen_ai.usage.prompt_tokens": 1000, "gen_ai.usage.cache_read.input_tokens": 400},
        {
            "llm.model_name": "gpt-5",
            "llm.token_count.prompt": 1000,
            "llm.token_count.completion": 100,
            "llm.token_count.prompt_details.cache_read": 400,
        },
        {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.model.id": "gpt-5",
            "ai.model.provider": "openai.chat",
            "ai.usage.inputTokens": 1000,
            "ai.usage.outputTokens": 100,
            "ai.usage.cachedInputTokens": 400,
        },
        CHAT
        | {
            "gen_ai.usage.input_tokens": 600,
            "gen_ai.usage.cache_read_input_tokens": 400,
            "gen_ai.usage.total_tokens": 1100,
        },
    ],
    ids=["genai", "openinference", "vercel", "cache outside input"],
)
def test_attribute_names(stats, attributes):
    total = stats(save("t.json", otlp(span("a", attributes))))["total"]
    assert total["total_usd"] * 10**6 == 600 * Decimal("1.25") + 400 * Decimal("0.125") + 100 * 10


def test_each_call_counts_once_across_layers_and_files(stats):
    save("logs/1.jsonl", otlp(span("a", CHAT | AGENT), span("b", CHAT, "a")))
    save(
        "logs/2.jsonl",
        otlp(span("c", CHAT, "b"), span("c", CHAT, "b"), span("http", {"gen_ai.operation.name": "chat"}, "c")),
    )
    found = stats("logs", "--by", "agent")
    assert found["groups"]["planner"]["total_usd"] == found["total"]["total_usd"] == Decimal("0.00225")
    assert found["notices"]["repeats-dropped"].startswith("3 spans")


def test_an_agent_span_alone_is_a_sum(stats):
    found = stats(save("t.json", otlp(span("a", CHAT | AGENT))))
    assert (found["total"]["model_seconds"], found["total"]["total_usd"]) == (0, Decimal("0.00225"))
    assert "base rates" in found["notices"]["assumed-rate"]


def test_a_call_without_usage_is_unknown_unless_it_failed(stats, cli):
    bare = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-5"}
    failed = stats(save("a.json", otlp(span("a", CHAT), span("b", bare, status={"code": "STATUS_CODE_ERROR"}))))[
        "total"
    ]
    assert (failed["calls"], failed["failed_calls"], failed["unpriced_calls"]) == (1, 1, 0)
    assert stats(save("b.json", otlp(span("a", CHAT), span("b", bare))))["total"]["total_usd"] is None
    assert "no model usage" in cli("stats", save("c.json", otlp(span("b", bare))), code=2).err


@pytest.mark.parametrize(("provider", "notices"), [("gemini", ["provider-mismatch"]), ("strands-agents", [])])
def test_the_model_id_decides_when_the_provider_cannot_be_right(stats, provider, notices):
    found = stats(save("t.json", otlp(span("a", CHAT | {"gen_ai.provider.name": provider}))), "--by", "provider")
    assert (list(found["groups"]), list(found["notices"])) == (["openai"], notices)


def test_spans_that_are_their_own_ancestors_end(stats):
    assert stats(save("t.json", otlp(span("a", AGENT, "b"), span("b", CHAT, "a"))))["total"]["calls"] == 1
