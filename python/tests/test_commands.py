"""Reports, training, scans, the data commands, and their options and errors."""

import io
import json
import shutil
from pathlib import Path

import pandas
import pytest
from pandas.testing import assert_frame_equal

import flawlab


def imperfect(functions):
    return [0.4 * ("strcpy" in code) + sum(code.encode()) % 50 / 100 for code in functions]


def test_samples_are_those_of_the_command_in_every_kind_of_file(data, command):
    samples = flawlab.evaluate(data, [imperfect, "null:all"], out="run").samples()
    for name in ["rows.csv", "rows.parquet"]:
        command("report", "run", "--format", "samples", "-o", name)
    printed = io.StringIO(command("report", "run", "--format", "samples"))
    files = [
        pandas.read_json(printed, lines=True),
        pandas.read_csv("rows.csv"),
        pandas.read_parquet("rows.parquet"),
    ]
    for frame in files:
        assert list(frame) == list(samples)
        assert_frame_equal(frame.dropna(axis=1, how="all"), samples.dropna(axis=1, how="all"))


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_samples_give_the_scores_back(data, threshold):
    report = flawlab.evaluate(data, imperfect, threshold=threshold)
    samples, metrics = report.samples(), report.results[0]["metrics"]
    hits = (samples["truth"] & samples["answer"]).sum()
    assert 2 * hits / (samples["truth"].sum() + samples["answer"].sum()) == pytest.approx(
        metrics["f1"]["value"]
    )
    ranks = samples["score"].rank()[samples["truth"] == 1]
    assert (ranks.sum() - 20 * 21 / 2) / (20 * 40) == pytest.approx(metrics["auc"]["value"])
    assert metrics["f1"]["value"] < 1


def test_parquet_holds_the_answers_of_several_tasks_as_text(data):
    answer = {"label": True, "lines": [2]}
    run = flawlab.evaluate(data, lambda functions: [answer] * len(functions), ["detect", "locate"])
    flawlab.report(run, output="rows.parquet")
    assert set(pandas.read_parquet("rows.parquet")["answer"]) == {"1", "[4]"}


@pytest.mark.parametrize("output", [None, "report.html"])
def test_a_report_is_rescored_against_a_frame(data, rows, output):
    run = flawlab.evaluate(data, "null:all")
    report = flawlab.report(run, labels=pandas.DataFrame(rows).assign(label=1), output=output)
    accuracy = [
        part[0]["metrics"]["accuracy"]["value"] for part in (report.results, report["original_results"])
    ]
    assert accuracy == pytest.approx([1, 1 / 3])
    assert len(report.results) == 1


def test_a_report_shows_itself_and_names_stay_text(rows, write_rows):
    report = flawlab.evaluate(write_rows(rows, "<img src=x>.jsonl"), imperfect)
    assert "detect on <img src=x>.jsonl: 60 samples" in repr(report)
    assert "&lt;img src=x&gt;" in report._repr_html_()
    assert "<img" not in report._repr_html_()


def test_names_reach_a_table_and_a_figure(data):
    report = flawlab.evaluate(data, [imperfect, "null:all"], name=["Mine", "Everything"])
    assert [result["name"] for result in report.results] == ["Mine", "Everything"]
    flawlab.report(report, metrics=["f1", "auc"], output="table.tex")
    flawlab.report(report, figure="detection-mcc", output="mcc.svg")
    assert "Mine" in Path("table.tex").read_text() and "Mine" in Path("mcc.svg").read_text()


def test_an_estimate_needs_no_server_and_writes_no_run(data):
    estimate = flawlab.estimate(data, "openai:hosted", price="hosted=1,10", limit=10)
    assert estimate["requests"] == 10
    assert 0 < estimate["cost"]["low"] < estimate["cost"]["high"]
    assert not Path("flawlab-runs").exists()


def test_a_model_is_trained_on_a_frame_and_evaluated(rows):
    frame = pandas.DataFrame(rows).assign(split=["train"] * 36 + ["validation"] * 12 + ["test"] * 12)
    model = flawlab.train(frame, "model", method="devign", epochs=1, width=16)
    assert (model["data"], len(model["epochs"])) == ("DataFrame", 1)
    assert "holds epoch" in repr(model)
    assert flawlab.evaluate(frame, model).results[0]["outcomes"] == {"answered": 12}
    assert flawlab.train(frame, "model", method="devign", epochs=1, width=16) == model


def test_the_data_commands_take_frames_and_each_others_results(rows, data, command):
    frame = pandas.DataFrame(rows)
    assert flawlab.data.stats(frame)["vulnerable"] == 20
    assert dict(flawlab.data.check(data)) == json.loads(command("data", "check", data, "--json"))
    assert "DataFrame-2" in repr(flawlab.data.check([frame[:40], frame[30:]]))

    pooled = flawlab.data.pool([frame[:40], flawlab.data.convert(frame[30:], "rest.jsonl")], "pool.jsonl")
    split = flawlab.data.split(pooled, Path("split.jsonl"), by="random", seed=1)
    assert pandas.read_json(split, lines=True)["split"].value_counts()["train"] == 48


@pytest.mark.skipif(shutil.which("cppcheck") is None, reason="needs Cppcheck")
def test_a_scan_gives_findings_and_asks_a_function():
    Path("a.c").write_text("int fine(void) { return 0; }\nvoid bad(void) {\n  char a[2];\n  a[5] = 0;\n}\n")
    scan = flawlab.scan(
        "a.c", analyzers=["cppcheck"], models=lambda batch: ["a[5]" in code for code in batch]
    )
    assert scan.findings()[["path", "line"]].values.tolist() == [["a.c", 4]]
    assert [(found["function"], found["flagged"]) for found in scan["functions"]] == [
        ("bad", True),
        ("fine", False),
    ]
    assert "a.c:4" in repr(scan)


@pytest.mark.skipif(shutil.which("cppcheck") is None, reason="needs Cppcheck")
def test_a_function_completes_code():
    prompts = pandas.DataFrame({"code": ["int first(void) {\n  int a[2] = {1, 2};\n"]})

    def finishing(line):
        return lambda batch: [f"{code}  {line}\n}}\n" for code in batch]

    models = [finishing("return a[0];"), finishing("return a[5];")]
    report = flawlab.evaluate(prompts, models, "complete", analyzers="cppcheck", strategy="none")
    assert [result["metrics"]["vulnerable"]["value"] for result in report.results] == [0, 1]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"max_inptu": 3}, TypeError, "no option `max_inptu`; did you mean `max_input`"),
        ({"zzz": 3}, flawlab.UnknownOptionError, "the options are .*shots"),
        ({"shots": "many"}, flawlab.InvalidInputError, "--shots: invalid type"),
        ({"task": "find"}, ValueError, "expected one of detect"),
        ({"repeats": 0}, flawlab.InvalidInputError, "from 1 to 1000"),
        ({"temperature": 0.5}, flawlab.InvalidInputError, "has no effect"),
        ({"threshold": float("nan")}, flawlab.InvalidInputError, "cannot take nan"),
        ({"judge": imperfect}, flawlab.InvalidInputError, "cannot take a function"),
        ({"function_batch_size": 0}, flawlab.InvalidInputError, "at least 1"),
    ],
)
def test_a_bad_option_is_named(data, options, kind, message):
    with pytest.raises(kind, match=message):
        flawlab.evaluate(data, "null:all", **options)


def test_an_error_has_its_causes(data):
    with pytest.raises(flawlab.InvalidInputError, match="cannot run") as raised:
        flawlab.evaluate(data, "cmd:./absent")
    cause = raised.value
    while cause.__cause__:
        cause = cause.__cause__
    assert str(cause).startswith("No such file")


def test_an_unfinished_run_has_the_scores_so_far(data):
    with pytest.raises(flawlab.UnfinishedError, match="60 answers ended in an error") as raised:
        flawlab.evaluate(data, [imperfect, "cmd:false"])
    assert raised.value.result.results[0]["outcomes"] == {"answered": 60}


def test_progress_goes_to_stderr_unless_the_call_is_quiet(data, capfd):
    flawlab.evaluate(data, imperfect, quiet=True)
    assert capfd.readouterr() == ("", "")
    flawlab.evaluate(data, imperfect)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "detect, imperfect: 60 of 60" in printed.err
