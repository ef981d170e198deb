"""The example notebook."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "evaluate.ipynb"


def test_the_notebook_runs_and_shows_progress_and_reports():
    notebook = NotebookClient(nbformat.read(NOTEBOOK, as_version=4), timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert '<progress value="1.000"></progress> detect, risky_calls: 96 of 96' in shown
    assert "<b>detect on " in shown and "(best baseline)" in shown
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert Path("report.html").exists()
