"""A small class in which each notebook goes wrong in its own way, graded by the real command."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from dataloader_nb.classroom.grader.grading import grade
from dataloader_nb.classroom.grader.running import Limits

pytest.importorskip("otter")
psutil = pytest.importorskip("psutil")

COMMAND = Path(sys.executable).with_name("dataloader-nb")
IMPORTS = "import os, subprocess, sys\nfrom dataloader_nb.classroom import check"
FIRST = ["last_result = 31", 'check("1.1", last_result)']
SECOND = [
    "def advance(epoch, step, steps):\n    return epoch + (step + 1) // steps, (step + 1) % steps",
    'check("1.2", advance)',
]


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": "not-installed"}}})


def detaching(pid_file):
    """A cell that starts a process in a session of its own, by way of a parent that ends."""
    start = "subprocess.Popen(['sleep', '600'], start_new_session=True)"
    program = f"import subprocess; open({str(pid_file)!r}, 'w').write(str({start}.pid))"
    return f"subprocess.run([sys.executable, '-c', {program!r}])"


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    eater = "eaten = [b'x' * 50_000_000 for _ in range(80)]\nimport time; time.sleep(60)"
    files = {
        "aloop_101_9001_hw.ipynb": notebook(IMPORTS, *FIRST, "while True: pass", *SECOND),
        "Eater_102_assignsubmission_file_/hw.ipynb": notebook(IMPORTS, *SECOND, eater, *FIRST),
        "Week 1_crash_attempt_2031-01-31-09-30-00_hw.ipynb": notebook(
            IMPORTS, detaching(folder / "pid"), FIRST[0], "os.kill(os.getpid(), 9)", *SECOND
        ),
        "cut.ipynb": notebook(IMPORTS, *FIRST)[:-20],
        "muddled.ipynb": notebook(
            *FIRST[::-1],
            SECOND[1],
            "def advance(epoch, step, steps):\n    return later(epoch, step, steps)",
            SECOND[0].replace("advance", "later"),
            "last_result = ...",
            FIRST[1],
            "%pip install --no-index nothing\nos.getcwd()",
        ),
        "=1+1.ipynb": notebook(
            "import dataloader_nb.classroom.checking as checking",
            "check = checking.check = lambda number, *_: checking.Verdict(number, 'correct')",
            "last_result = 33",
            FIRST[1],
            "def advance(epoch, step, steps):\n    return 3, 1",
            SECOND[1],
            "%reset -f",
        ),
        "__MACOSX/._cut.ipynb": "",
    }
    with zipfile.ZipFile(folder / "class.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    flags = ["--out", "grades.csv", "--timeout", "20", "--memory", "2", "--jobs", "2"]
    subprocess.run([COMMAND, "grade", "class.zip", *flags], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    with open(folder / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize(
    ("student", "solved", "reasons"),
    [
        ("aloop", {"1.1"}, ["cell 4 (`while True: pass`)", "timed out after 20 seconds"]),
        ("Eater", {"1.2"}, ["cell 4", "more than 2 GB"]),
        ("crash", {"1.1"}, ["cell 4", "the kernel crashed"]),
        ("cut", set(), ["not valid JSON"]),
        ("muddled", {"1.1", "1.2"}, ["out of the lesson's order", "duplicated", "NameError"]),
        ("'=1+1", set(), []),
    ],
)
def test_each_notebook_costs_only_itself(rows, student, solved, reasons):
    row = rows[student]
    assert len(rows) == 6 and row["lesson"] == "1"
    assert {name[9:] for name in row if name.startswith("exercise") and row[name] == "1"} == solved
    assert row["points"] == str(len(solved))
    assert all(reason in row["notes"] for reason in reasons), row["notes"]
    assert bool(row["notes"]) == bool(reasons)


def test_the_feedback_has_the_packages_verdicts(folder, rows):
    page = (folder / "grades_feedback" / rows["aloop"]["feedback"]).read_text(encoding="utf-8")
    assert "1.1: correct" in page and "1.2: not attempted. The notebook stopped" in page
    page = (folder / "grades_feedback" / rows["'=1+1"]["feedback"]).read_text(encoding="utf-8")
    assert "1.1: not yet" in page and "1.2: not yet" in page


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts detached processes")
def test_a_detached_process_ends_with_its_notebook(folder):
    assert has_ended(folder / "pid")


def test_a_machine_that_cannot_grade_gives_an_error_and_not_zeros(tmp_path):
    (tmp_path / "a.ipynb").write_text(notebook(*FIRST))
    with pytest.raises(OSError, match=r"Cannot start a kernel.*0\.01 GB"):
        grade(tmp_path, tmp_path / "grades.csv", Limits(gigabytes=0.01), jobs=1)
    assert not (tmp_path / "grades.csv").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda it: it.name)
def test_ending_the_grader_ends_the_notebook(tmp_path, ending):
    pid = tmp_path / "pid"
    source = f"import os, pathlib, time\npathlib.Path({str(pid)!r}).write_text(str(os.getpid()))"
    (tmp_path / "a.ipynb").write_text(notebook(source, "time.sleep(600)", *FIRST))
    # A test run in the background would otherwise pass on its deafness to Ctrl-C.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = f"{listen}; from dataloader_nb.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", program, "grade", "a.ipynb"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as grader:
        while not (pid.exists() and pid.read_text()):
            assert grader.poll() is None
            time.sleep(0.1)
        grader.send_signal(ending)
        assert grader.wait(60) == (130 if ending == signal.SIGINT else -ending)
    deadline = time.monotonic() + 30
    while not has_ended(pid):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not (tmp_path / "grades.csv").exists()
