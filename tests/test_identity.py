from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from runtally.records import Call, Run, Usage
from runtally.records.merge import merge
from samples import call, record, save


def calls_by_run(stats, *paths):
    return {name: group["calls"] for name, group in stats(*paths, "--by", "run")["groups"].items()}


def test_a_file_or_an_identical_record_counts_once(stats):
    save("logs/a.json", record(call()))
    save("logs/copy/b.json", record(call()))
    Path("logs/link.json").symlink_to("a.json")
    Path("logs/copy/loop").symlink_to("..")
    assert calls_by_run(stats, "logs", "logs/a.json") == {"run": 1}


def test_different_records_with_one_id_are_told_apart_by_file(stats):
    save("a/run.json", record(call()))
    save("b/run.json", record(call(), call(20)))
    assert calls_by_run(stats, "a/run.json", "b/run.json") == {"run (a/run.json)": 1, "run (b/run.json)": 2}
    assert "duplicate-id" in stats("a", "b")["notices"]


def test_a_log_that_names_no_run_is_known_by_its_path(stats):
    save("logs/x/calls.jsonl", call())
    save("logs/y/calls.jsonl", call(5), call(9))
    assert (
        calls_by_run(stats, "logs")
        == calls_by_run(stats, "logs/x", "logs/y")
        == {"x/calls.jsonl": 1, "y/calls.jsonl": 2}
    )


def test_lines_join_their_record_across_files(stats):
    save("logs/run.json", record(call()))
    save("logs/more.jsonl", call(20, run="run"), call(900, run="run", analysis="review"))
    save("logs/copy.jsonl", call(20, run="run"))
    assert {k: g["calls"] for k, g in stats("logs", "--by", "section")["groups"].items()} == {"main": 2, "analysis": 1}


def test_equal_lines_are_separate_calls_unless_they_have_an_id(stats):
    assert calls_by_run(stats, save("a.jsonl", call(), call(), call(id="c"), call(id="c"))) == {"a.jsonl": 3}


def test_copies_of_a_growing_run_merge_by_call_id(stats):
    save("logs/early.json", record(call(id="1"), call(20, id="2", tokens=(1000, 5))))
    save("logs/late.json", record(call(20, id="2"), call(40, id="3")))
    total = stats("logs")["total"]
    assert (total["runs"], total["calls"], total["output_tokens"]) == (1, 3, 300)


def test_runs_that_only_number_their_calls_alike_stay_apart(stats):
    save("logs/a.json", record(call(id="1")))
    save("logs/b.json", record(call(id="1", tokens=(7, 7))))
    assert stats("logs")["total"]["runs"] == 2


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.data(), st.booleans())
def test_a_report_and_its_grown_log_merge_to_the_log(sizes, data, with_ids):
    calls = tuple(Call(id=str(i) if with_ids else None, usage=Usage(size, 1)) for i, size in enumerate(sizes))
    reported = Run(1, "run", calls=calls[: data.draw(st.integers(0, len(calls)))])
    assert merge([Run(1, "run", calls=calls)], [[reported], [reported]]) == [Run(1, "run", calls=calls)]
