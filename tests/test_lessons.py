"""Each lesson runs from top to bottom in a real kernel, and is saved fit to read."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from dataloader_nb.classroom.checking import exercises_of

NOTEBOOKS = Path(__file__).parents[1] / "nbs"
LESSONS = sorted(NOTEBOOKS.glob("lessons/*.ipynb"))


def verdicts(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    return dict(re.findall(r"Exercise (\d+\.\d+): ([a-z ]+)\.", text))


@pytest.mark.lesson
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_solutions_pass(path, tmp_path, monkeypatch):
    if path.stem.startswith("11_"):
        pytest.importorskip("gymnax")
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    exercises = exercises_of(int(path.stem[:2]))
    assert len(exercises) >= 3
    assert verdicts(notebook) == dict.fromkeys(exercises, "correct")


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_each_exercise_has_a_hint_a_marked_solution_and_its_check(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    questions = re.findall(r"# BEGIN QUESTION\n(.*?)# END QUESTION", text, re.S)
    exercises = exercises_of(int(path.stem[:2]))
    for question, (number, exercise) in zip(questions, exercises.items(), strict=True):
        assert "<summary>Hint</summary>" in question
        solution = re.search(r"# BEGIN SOLUTION\n(.*)# END SOLUTION", question, re.S)[1]
        assert re.search("# (BEGIN )?SOLUTION", solution)
        assert f'check("{number}", {exercise.variable})' in question


@pytest.mark.parametrize(
    "path",
    sorted(path for path in NOTEBOOKS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts),
    ids=lambda path: str(path.relative_to(NOTEBOOKS)),
)
def test_a_notebook_is_saved_with_clean_outputs(path):
    assert path.stat().st_size < 600_000
    cells = [c for c in nbformat.read(path, as_version=4).cells if c.cell_type == "code"]
    assert all(cell.execution_count for cell in cells), "run it, and save it"
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = json.dumps([output.get("text"), output.get("data", {}).get("text/plain")])
        assert not re.search(r"site-packages|/tmp/|/home/|/Users/|\\r", text)
