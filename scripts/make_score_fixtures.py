"""Writes what scikit-learn, SciPy and the two ROUGE packages make of seeded inputs.

pip install scikit-learn scipy rouge rouge-score
python scripts/make_score_fixtures.py
"""

import json
import random
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from rouge import Rouge
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats
from sklearn import metrics

OUT = Path(__file__).parent.parent / "crates/flawlab-score/tests/fixtures/peers.json"
Case = dict[str, Any]

REFERENCE = (
    "Buffer overflow in net/nl80211.c in the Linux kernel before 2.6.39 allows local users to gain "
    "privileges."
)
OUTPUT = (
    "A buffer overflow in the Linux kernel before 2.6.32 allows users to cause a crash in the "
    "kernel."
)
WORDS = [
    "the",
    "The",
    "a",
    "heap",
    "overflow,",
    "overflow",
    "in",
    "use-after-free",
    "f()",
    "x.c",
    "1.2",
    ".",
    "..",
    "é",
    "crash;",
    "via",
    "(DoS)",
]


def binary(truth: list[int], said: list[int]) -> dict[str, float]:
    clears, alarms, _, _ = metrics.confusion_matrix(truth, said).ravel()
    return {
        "f1": metrics.f1_score(truth, said),
        "precision": metrics.precision_score(truth, said),
        "recall": metrics.recall_score(truth, said),
        "accuracy": metrics.accuracy_score(truth, said),
        "fpr": alarms / (alarms + clears),
    }


def detection(draw: random.Random, size: int, prevalence: float, digits: int) -> Case:
    truth = [int(draw.random() < prevalence) for _ in range(size)]
    scores = [round(draw.gauss(0.35 + 0.3 * label, 0.2), digits) for label in truth]
    said = [int(score >= 0.5) for score in scores]
    false_rate, true_rate, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    expected = binary(truth, said) | {
        "mcc": metrics.matthews_corrcoef(truth, said),
        "auc": metrics.roc_auc_score(truth, scores),
        "pr_auc": metrics.average_precision_score(truth, scores),
        "vd_s": 1 - true_rate[false_rate <= 0.005][-1],
    }
    return {"truth": truth, "scores": scores, "expected": expected}


def assessment(draw: random.Random, true_classes: int, said_classes: int) -> Case:
    truth = [draw.randrange(true_classes) for _ in range(60)]
    said = [
        min(draw.choice([label, draw.randrange(3)]), said_classes - 1)
        for label in truth
    ]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, said, average="macro", zero_division=0
    )
    accuracy = metrics.accuracy_score(truth, said)
    expected = {
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "accuracy": accuracy,
    }
    return {"truth": truth, "said": said, "expected": expected}


def location(draw: random.Random) -> Case:
    functions, truth, said = [], [], []
    for _ in range(30):
        lines = range(1, draw.randint(5, 40))
        flawed = sorted(draw.sample(lines, draw.randint(1, 3)))
        named = draw.sample(lines, draw.randint(0, 4))
        functions.append({"length": len(lines), "truth": flawed, "said": named})
        truth += [int(line in flawed) for line in lines]
        said += [int(line in named) for line in lines]
    return {"functions": functions, "expected": binary(truth, said)}


def description(reference: str, output: str) -> Case:
    counts = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(reference, output)
    sets = Rouge().get_scores(output, reference)[0]
    expected = {}
    for order in "12l":
        expected[f"rouge_{order}"] = counts[f"rouge{order.upper()}"].fmeasure
        expected[f"rouge_{order}_sets"] = sets[f"rouge-{order}"]["f"]
        expected[f"rouge_{order}_sets_precision"] = sets[f"rouge-{order}"]["p"]
    return {"reference": reference, "output": output, "expected": expected}


def sentence(draw: random.Random) -> str:
    return " ".join(["a", *draw.choices(WORDS, k=draw.randint(0, 25))])


def concordance(draw: random.Random, data_sets: int, models: int) -> Case:
    rows = [
        [draw.randint(0, 4) + model / 2 for model in range(models)]
        for _ in range(data_sets)
    ]
    test = stats.friedmanchisquare(*np.transpose(rows))
    return {
        "rows": rows,
        "w": test.statistic / (data_sets * (models - 1)),
        "p": test.pvalue,
    }


def interval(draw: random.Random) -> Case:
    """Accuracy over groups of uneven size, whose samples tend to be right or wrong together."""
    sizes = [draw.randint(1, 9) for _ in range(80)]
    right = [draw.choice([0, size, size, draw.randint(0, size)]) for size in sizes]
    found = stats.bootstrap(
        (right, sizes),
        lambda right, sizes, axis: right.sum(axis) / sizes.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=50_000,
        rng=np.random.default_rng(0),
    ).confidence_interval
    return {"sizes": sizes, "right": right, "low": found.low, "high": found.high}


def main() -> None:
    draw = random.Random(0)
    packages = ["scikit-learn", "scipy", "rouge", "rouge-score"]
    discordant = [
        (0, 1),
        (0, 9),
        (5, 5),
        (3, 12),
        (71, 78),
        (480, 610),
        (20_000, 20_400),
    ]
    fixtures = {
        "made_with": {package: version(package) for package in packages},
        "detect": [
            detection(draw, 40, 0.5, 1),
            detection(draw, 900, 0.1, 3),
            detection(draw, 800, 0.5, 2),
        ],
        "assess": [
            assessment(draw, 3, 3),
            assessment(draw, 3, 1),
            assessment(draw, 2, 3),
        ],
        "locate": [location(draw)],
        "describe": [description(REFERENCE, OUTPUT)]
        + [description(sentence(draw), sentence(draw)) for _ in range(30)],
        "mcnemar": [
            {"a": a, "b": b, "p": stats.binomtest(a, a + b).pvalue}
            for a, b in discordant
        ],
        "kendall": [concordance(draw, 2, 3), concordance(draw, 6, 9)],
        "interval": [interval(draw)],
    }
    entries = (
        f"{json.dumps(name)}: {json.dumps(cases)}" for name, cases in fixtures.items()
    )
    OUT.write_text("{\n" + ",\n".join(entries) + "\n}\n")


if __name__ == "__main__":
    main()
