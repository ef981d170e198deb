"""Times `flawlab report` on 200,000 answers with 2,000 resamples, beside scikit-learn.

    cargo build --release
    pip install scikit-learn
    python benchmarks/score.py

flawlab is timed as a whole process: it reads the run, and scores the model, its four baselines and
its breakdowns. The peer is timed from arrays in memory, on the model alone. It does fewer resamples,
and its time is scaled up. The two must agree on the figures.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

TARGET_SECONDS = 10
RESAMPLES = 2000
PEER_RESAMPLES = 20


def write_inputs(folder: Path, labels: Any, scores: Any) -> None:
    """Each pair is a group of its own, which is the most work that a bootstrap can get."""
    with (
        open(folder / "data.jsonl", "w") as data,
        open(folder / "answers.jsonl", "w") as answers,
    ):
        for row, (label, score) in enumerate(zip(labels, scores, strict=True)):
            pair = row // 2
            sample = {
                "id": str(row),
                "code": f"int f{pair}(void) {{ return {row}; }}",
                "label": int(label),
                "pair": str(pair),
                "cwe": [f"CWE-{100 + pair % 30}"],
                "project": f"project{pair % 70}",
                "date": str(2010 + pair % 11),
            }
            print(json.dumps(sample), file=data)
            print(json.dumps({"id": str(row), "score": score}), file=answers)


def peer(labels: Any, scores: Any, weights: Any) -> dict[str, float]:
    flagged, weighted = scores >= 0.5, {"sample_weight": weights}
    return {
        "f1": metrics.f1_score(labels, flagged, **weighted),
        "mcc": metrics.matthews_corrcoef(labels, flagged, **weighted),
        "auc": metrics.roc_auc_score(labels, scores, **weighted),
        "pr_auc": metrics.average_precision_score(labels, scores, **weighted),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description="flawlab against scikit-learn at scoring"
    )
    parser.add_argument("--pairs", type=int, default=100_000)
    built = Path(__file__).parents[1] / "target/release/flawlab"
    parser.add_argument("--flawlab", type=Path, default=built)
    arguments = parser.parse_args()
    pairs, flawlab = arguments.pairs, arguments.flawlab.resolve()

    draw = np.random.default_rng(0)
    labels = np.tile([1, 0], pairs)
    logits = draw.normal(size=pairs).repeat(2) + draw.normal(0.3 * labels)
    scores = 1 / (1 + np.exp(-logits))
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), labels, scores)
        evaluate = "eval --data data.jsonl --model file:answers.jsonl --out run --resamples 100"
        subprocess.check_output([flawlab, *evaluate.split()], cwd=folder)
        start = time.perf_counter()
        report = f"report run --format json --resamples {RESAMPLES}"
        output = subprocess.check_output([flawlab, *report.split()], cwd=folder)
        ours = time.perf_counter() - start

    start = time.perf_counter()
    for _ in range(PEER_RESAMPLES):
        drawn = np.bincount(draw.integers(pairs, size=pairs), minlength=pairs)
        peer(labels, scores, drawn.repeat(2))
    theirs = (time.perf_counter() - start) * RESAMPLES / PEER_RESAMPLES

    found = json.loads(output)["results"][0]["metrics"]
    expected = peer(labels, scores, None).items()
    agree = all(abs(found[name]["value"] - value) < 1e-9 for name, value in expected)
    print(f"{2 * pairs} answers, {RESAMPLES} resamples; the figures agree: {agree}")
    print(f"flawlab      {ours:6.1f} s (target: under {TARGET_SECONDS})")
    print(f"scikit-learn {theirs:6.1f} s, {theirs / ours:.0f} times as long")
    return 0 if agree and ours < TARGET_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
