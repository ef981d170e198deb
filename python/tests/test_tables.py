"""A table in memory is the same data set as its rows in a file."""

import datasets
import numpy
import pandas
import pytest

import flawlab


def result_on(data, **options):
    """The hash in a result covers every field of every sample."""
    result = flawlab.evaluate(data, "null:length", resamples=100, quiet=True, **options).results[0]
    return {key: result[key] for key in ("data_hash", "n", "metrics")}


FRAMES = {
    "plain": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"label": "category", "description": "category"}),
    "narrow": lambda frame: frame.astype({"label": "bool", "cvss": "float32"}),
    "float_labels": lambda frame: frame.astype({"label": "float64"}),
    "dates": lambda frame: frame.assign(date=pandas.to_datetime(frame["date"], utc=True)),
    "arrays": lambda frame: frame.assign(cwe=frame["cwe"].map(numpy.array)),
    "bytes": lambda frame: frame.assign(code=frame["code"].map(str.encode)),
    "repeated_index": lambda frame: frame.set_axis([7, "x"] * 30),
    "named_index": lambda frame: frame.set_index(["project", "id"]),
    "index_and_column": lambda frame: frame.set_index("id", drop=False),
    "other_columns": lambda frame: frame.assign(thing=object(), rate=numpy.inf).rename(columns={"thing": 0}),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_is_its_rows(rows, data, form):
    assert result_on(FRAMES[form](pandas.DataFrame(rows))) == result_on(data)


def test_gaps_in_integer_columns_change_no_value(rows, write_rows):
    for number, row in enumerate(rows):
        row["id"] = 2**60 + number
    rows[1]["label"] = None
    assert result_on(pandas.DataFrame(rows).astype({"label": "Int8"})) == result_on(write_rows(rows))


def test_the_same_frame_twice_is_the_same_run(rows, program):
    first, second = (flawlab.evaluate(pandas.DataFrame(rows), program.name, no_recheck=True) for _ in "12")
    assert (first.runs, first.results[0]["data"]) == (second.runs, "DataFrame")
    assert program.questions() == 60


def test_a_dataset_is_its_rows_whatever_its_format(rows, data):
    dataset = datasets.Dataset.from_list(rows).cast_column("cvss", datasets.Value("float32"))
    for form in [dataset, dataset.with_format("numpy", columns=["label"]), dataset.to_iterable_dataset()]:
        assert result_on(form) == result_on(data)


@pytest.mark.parametrize(
    ("names", "flawed"),
    [(["safe", "vulnerable"], 1), (["vulnerable", "safe"], 0), (["LABEL_0", "LABEL_1"], 1), (["1", "0"], 0)],
)
def test_class_labels_are_read_by_their_names(rows, write_rows, names, flawed):
    numbered = [{**row, "label": flawed if row["label"] else 1 - flawed} for row in rows]
    numbered[1]["label"], rows[1]["label"] = -1, None
    dataset = datasets.Dataset.from_list(numbered).cast_column("label", datasets.ClassLabel(names=names))
    assert result_on(dataset) == result_on(write_rows(rows))


def test_class_names_that_say_nothing_are_refused(rows):
    dataset = datasets.Dataset.from_list(rows).cast_column(
        "label", datasets.ClassLabel(names=["red", "blue"])
    )
    with pytest.raises(flawlab.InvalidInputError, match="blue"):
        result_on(dataset)


def test_the_keys_of_a_dataset_dict_name_the_splits(rows, write_rows):
    split_rows = [{**row, "split": "train" if number < 42 else "test"} for number, row in enumerate(rows)]
    expected = result_on(write_rows(split_rows))
    assert expected["n"] == 18

    stale = datasets.Dataset.from_list([{**row, "split": "train"} for row in rows])
    parts = datasets.DatasetDict(train=stale.select(range(42)), test=stale.select(range(42, 60)))
    assert result_on(parts) == expected
    assert result_on(datasets.DatasetDict(train=datasets.Dataset.from_list(split_rows))) == expected


def test_columns_can_be_named_and_any_option_takes_a_table(rows, write_rows):
    frame = pandas.DataFrame(rows).rename(columns={"code": "left", "label": "right"})
    in_memory = result_on(frame[:30], train=frame[30:], map={"code": "left", "label": "right"})
    assert in_memory == result_on(write_rows(rows[:30]), train=write_rows(rows[30:], "train.jsonl"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:0], "^DataFrame has no rows"),
        (lambda frame: frame.assign(label=2), "^DataFrame.*row 1"),
        (lambda frame: frame.rename(columns={"cvss": "label"}), "two columns named `label`"),
        (lambda frame: frame["code"].to_numpy(), "data"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(rows, change, message):
    with pytest.raises(flawlab.InvalidInputError, match=message):
        result_on(change(pandas.DataFrame(rows)))
