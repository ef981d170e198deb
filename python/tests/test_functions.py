"""Python functions as models."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pandas
import pytest
import torch

import flawlab


def flags(functions):
    return ["strcpy" in code for code in functions]


def scores(functions):
    return [0.75 if flag else 0.25 for flag in flags(functions)]


def each(answer):
    """A function that answers `answer(is_flawed)`."""
    return lambda functions: [answer(flag) for flag in flags(functions)]


def evaluate(*arguments, **options):
    return flawlab.evaluate(*arguments, resamples=100, quiet=True, **options)


def metric(report, name, position=0):
    return report.results[position]["metrics"][name]["value"]


VERDICTS = {
    "bools": flags,
    "tuple": lambda functions: tuple(flags(functions)),
    "generator": lambda functions: ("strcpy" in code for code in functions),
    "integers": each(int),
    "numpy_bools": each(numpy.bool_),
    "numpy_integers": lambda functions: numpy.array(flags(functions), dtype="int8"),
    "tensor": lambda functions: torch.tensor(flags(functions)),
    "words": each(lambda flag: "vulnerable" if flag else "safe"),
    "replies": each(lambda flag: "Yes, it overflows a buffer." if flag else "No, it is fine."),
    "dictionaries": each(lambda flag: {"label": numpy.bool_(flag), "id": "mine"}),
}
SCORES = {
    "floats": scores,
    "numpy_scalars": lambda functions: list(numpy.float32(scores(functions))),
    "column": lambda functions: numpy.array(scores(functions)).reshape(-1, 1),
    "two_classes": each(lambda flag: numpy.array([0.25, 0.75] if flag else [0.75, 0.25])),
    "named_classes": each(lambda flag: {"safe": 0.75 - flag / 2, "vulnerable": 0.25 + flag / 2}),
    "tensor": lambda functions: torch.tensor(scores(functions), dtype=torch.bfloat16, requires_grad=True),
    "series": lambda functions: pandas.Series(scores(functions), index=range(len(functions), 0, -1)),
    "frame": lambda functions: pandas.DataFrame({"label": flags(functions), "score": scores(functions)}),
    "pipeline": each(lambda flag: {"label": f"LABEL_{int(flag)}", "score": 0.75}),
    "confidences": each(lambda flag: {"label": flag, "score": 0.75}),
}


@pytest.mark.parametrize("form", VERDICTS)
def test_verdicts_in_any_form_have_no_score(data, form):
    samples = evaluate(data, VERDICTS[form]).samples()
    assert list(samples["answer"]) == list(samples["truth"])
    assert samples["score"].isna().all()


@pytest.mark.parametrize("form", SCORES)
def test_scores_in_any_form(data, form):
    samples = evaluate(data, SCORES[form]).samples()
    assert list(samples["answer"]) == list(samples["truth"])
    assert list(samples["score"]) == [0.75 if truth else 0.25 for truth in samples["truth"]]


def test_integers_among_scores_are_scores_whatever_their_batch_holds(data):
    report = evaluate(data, each(lambda flag: 0.75 if flag else 0), function_batch_size=1)
    assert set(report.samples()["score"]) == {0, 0.75}
    assert metric(report, "auc") == 1


def test_a_squeezed_batch_of_one_is_an_answer(data):
    report = evaluate(data, lambda batch: torch.tensor(scores(batch)).squeeze(), function_batch_size=59)
    assert metric(report, "f1") == 1


def test_a_score_that_is_no_probability_needs_a_threshold(data):
    logits = each(lambda flag: 3.0 if flag else 1.5)
    with pytest.raises(flawlab.InvalidInputError, match="threshold"):
        evaluate(data, logits)
    assert metric(evaluate(data, logits, threshold=2), "f1") == 1


@pytest.mark.parametrize("missing", [None, math.nan, numpy.float32("nan"), pandas.NA, -math.inf])
def test_a_missing_answer_earns_nothing(data, missing):
    report = evaluate(data, each(lambda flag: 0.9 if flag else missing))
    assert report.results[0]["outcomes"] == {"answered": 20, "not_analysed": 40}
    assert metric(report, "accuracy") == pytest.approx(20 / 60)


def test_a_function_that_answers_nothing_is_an_error(data):
    with pytest.raises(flawlab.NotAnalysedError, match="None, NaN") as raised:
        evaluate(data, each(lambda _: math.nan))
    assert raised.value.result.results[0]["outcomes"] == {"not_analysed": 60}


def sorts_in_place(functions):
    functions.sort(key=len)
    return flags(functions)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda functions: flags(functions)[1:], "given 32 functions and returned 31 answers"),
        (lambda functions: (flags(functions), scores(functions)), "returned 2 answers"),
        (lambda functions: None, "must return a list"),
        (lambda functions: 0.5, "must return a list"),
        (lambda functions: "y" * len(functions), "must return a list"),
        (lambda functions: dict(enumerate(flags(functions))), "must return a list"),
        (each(lambda _: object()), "returned a object"),
        (each(lambda _: [0.2, 0.3, 0.5]), "nothing that it returned answers detect"),
        (each(lambda flag: (int(flag), 0.9)), "nothing that it returned answers detect"),
        (each(lambda flag: {"verdict": flag}), "holds no `label`"),
        (sorts_in_place, "reordered"),
    ],
)
def test_what_cannot_be_matched_with_the_questions_is_refused(data, function, message):
    with pytest.raises(flawlab.InvalidInputError, match=message):
        evaluate(data, function)


def test_an_exception_comes_back_as_the_cause(data):
    failure = KeyError("weights")

    def broken(functions):
        raise failure

    with pytest.raises(flawlab.FunctionError, match="broken raised KeyError") as raised:
        evaluate(data, broken)
    assert raised.value.__cause__ is failure


@pytest.mark.parametrize(
    ("task", "answer", "expected"),
    [
        ("assess", "high", "high"),
        ("assess", 5.5, "medium"),
        ("locate", numpy.array([2]), [4]),
        ("locate", {3, 2}, [4, 5]),
        ("locate", [], []),
        ("describe", "It\u2028overflows.", "It\u2028overflows."),
    ],
)
def test_other_tasks_take_their_own_answers(data, task, answer, expected):
    assert list(evaluate(data, each(lambda _: answer), task).samples()["answer"]) == [expected] * 20


def test_several_tasks_need_dictionaries(data):
    with pytest.raises(flawlab.InvalidInputError, match="several tasks"):
        evaluate(data, scores, ["detect", "assess"])
    report = evaluate(data, each(lambda flag: {"label": flag, "severity": "high"}), ["detect", "assess"])
    assert [metric(report, "accuracy", position) for position in (0, 1)] == [1, 1]


def test_a_function_sees_code_alone_and_in_no_telling_order(data, rows):
    batches = []
    evaluate(
        data, lambda batch: batches.append(batch) or flags(batch), function_batch_size=25, normalize="none"
    )
    assert [len(batch) for batch in batches] == [25, 25, 10]
    seen, in_the_data = [code for batch in batches for code in batch], [row["code"] for row in rows]
    assert sorted(seen) == sorted(in_the_data)
    assert seen != in_the_data


def test_functions_with_one_name_stay_apart_and_in_order(data):
    class Detector:
        def __call__(self, functions):
            return flags(functions)

    models = [each(bool), "null:all", each(lambda flag: not flag), functools.partial(flags), Detector()]
    report = evaluate(data, models)
    assert [result["model"] for result in report.results] == [
        "lambda",
        "null:all",
        "lambda-2",
        "flags",
        "Detector",
    ]
    assert [metric(report, "accuracy", position) for position in (0, 2)] == [1, 0]


@pytest.mark.parametrize("out", [None, "run"])
def test_only_named_models_reuse_their_answers(data, program, out):
    first = evaluate(data, [each(bool), program.name], out=out, no_recheck=True)
    second = evaluate(data, [each(lambda flag: not flag), program.name], out=out, no_recheck=True)
    assert program.questions() == 60
    assert second.results[1]["metrics"] == first.results[1]["metrics"]
    assert (metric(first, "accuracy"), metric(second, "accuracy")) == (1, 0)
    assert metric(flawlab.report(second), "accuracy") == 0
    assert first.samples().query("model == 'lambda'").eval("truth == answer").all()


def test_a_changed_program_beside_a_function_is_asked_again(data, program):
    def answers_with(weights):
        Path("weights").write_text(weights)
        report = evaluate(data, [flags, f"{program.name} weights"])
        return report.runs, program.questions()

    (first, asked), (second, rechecked), (third, asked_again) = map(answers_with, ["old", "old", "new"])
    assert rechecked - asked <= 20
    assert asked_again - rechecked >= 60
    assert first != second != third


def test_a_function_may_have_the_name_of_its_task(data):
    def detect(functions):
        return flags(functions)

    assert evaluate(data, detect, "detect").results[0]["model"] == "detect"


def test_answers_from_before_a_failure_are_not_reused_either(data):
    answers = iter([[True] * 32])
    with pytest.raises(flawlab.FunctionError):
        evaluate(data, lambda _: next(answers), out="run")
    assert metric(evaluate(data, each(bool), out="run"), "accuracy") == 1


def test_two_versions_of_a_function_can_be_compared(data):
    reports = [evaluate(data, each(bool)), evaluate(data, each(lambda flag: not flag))]
    both = flawlab.report(reports, resamples=100)
    assert [metric(both, "accuracy", position) for position in (0, 1)] == [1, 0]
    assert both.comparisons


def test_calls_at_the_same_time_do_not_mix(data):
    def accuracy(is_right):
        return metric(evaluate(data, each(lambda flag: flag == is_right)), "accuracy")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(accuracy, [True, False, True, False])) == [1, 0, 1, 0]
    assert len(list(Path("flawlab-runs").iterdir())) == 4


def test_a_folder_serves_one_call_with_functions_at_a_time(data):
    with pytest.raises(flawlab.FunctionError, match="another call"):
        evaluate(data, lambda _: evaluate(data, each(bool), out="run"), out="run")


def test_a_function_cannot_be_sharded(data):
    with pytest.raises(flawlab.InvalidInputError, match="shard"):
        evaluate(data, flags, shard="1/2")
