"""`dataloader-nb train series`, run as a user runs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from dataloader_nb.cli import main
from dataloader_nb.datasets import sample_series

COMMAND = [shutil.which("dataloader-nb", path=Path(sys.executable).parent), "train", "series"]


def train(folder, *flags):
    result = subprocess.run([*COMMAND, *flags], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result, json.loads((folder / "runs" / "series" / "metrics.json").read_text())


def test_the_default_beats_all_three_baselines(tmp_path):
    result, metrics = train(tmp_path)
    assert (metrics["context"], metrics["horizon"], metrics["season"]) == (104, 26, 52)
    assert metrics["test_mae"] < metrics["drift_mae"] < metrics["seasonal_mae"]
    co2 = sample_series("co2").values[:, 0]
    origins = range(len(co2) * 4 // 5, len(co2) - 25)
    persistence = np.mean([abs(co2[t : t + 26] - co2[t - 1]) for t in origins])
    seasonal = np.mean([abs(co2[t : t + 26] - co2[t - 52 : t - 26]) for t in origins])
    assert metrics["persistence_mae"] == pytest.approx(persistence)
    assert metrics["seasonal_mae"] == pytest.approx(seasonal)
    assert "beats all three" in result.stdout
    assert plt.imread(tmp_path / "runs" / "series" / "forecast.png").std() > 0.05


def test_a_users_file_is_scored_in_its_own_units_and_a_loss_is_admitted(tmp_path):
    # A wave on a slope of 10 a month: the rule with drift is exact, and cannot be beaten.
    sales = 1000 + 10 * np.arange(120) + np.tile(np.arange(12) % 5 * 100, 10)
    rows = [f"01.{n % 12 + 1:02}.{2010 + n // 12};-999;{v:_},0" for n, v in enumerate(sales)]
    text = "\r\n".join(["Umsätze", "Datum;Lager;Erlös", *rows[::-1]]).replace("_", ".")
    (tmp_path / "sales.csv").write_bytes(text.encode("cp1252"))
    result, metrics = train(tmp_path, "--data", "sales.csv", "--context", "6", "--horizon", "3")
    assert (metrics["column"], metrics["context"], metrics["test_windows"]) == ("Erlös", 6, 22)
    assert (metrics["seasonal_mae"], metrics["drift_mae"]) == pytest.approx((120, 0), abs=1e-6)
    assert "loses to seasonal naive with drift" in result.stdout
    assert "--missing -999" in result.stderr


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("d,x\n01/02/2020,1\n01/03/2020,2", [], "Pass --date-order 'dmy'"),
        ("d,x\n01/02/2020,1\n01/03/2020,2", ["--date-order", "dmy"], "2 rows, too few"),
        ("d,x\n2020-01-01,1", ["--column", "y"], "no column 'y'. Give --column a name"),
        ("x\n1\n1\n-9", ["--missing", "-9"], "never changes"),
        ("x\n" + "1\n2\n" * 20, ["--horizon", "9"], "8 for the test, too few"),
        ("x\n" + "1\n2\nNA\n" * 20, [], "touches a gap"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_flag(text, flags, message, tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text(text)
    assert main(["train", "series", "--data", str(path), "--out", str(tmp_path), *flags]) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


@pytest.mark.parametrize(
    ("header", "time", "flags"),
    [
        ("id,date,sales", "2020-01-{:02}", []),
        ("shop,date,sales", "2020-01-{:02}", ["--column", "sales"]),
        ("shop,year,sales", "19{:02}", []),
        ("unique_id,ds,sales", "{}", []),
        ("shop,step,sales", "{}", []),
    ],
)
def test_several_series_in_one_file_are_refused(header, time, flags, tmp_path, capsys):
    rows = [f"{shop},{time.format(n)},{n % 7 + shop}" for shop in (1, 2, 3) for n in range(1, 31)]
    (path := tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    assert main(["train", "series", "--data", str(path), "--out", str(tmp_path), *flags]) == 1
    assert "Keep the rows of one series" in capsys.readouterr().err


def test_a_far_off_value_that_recurs_draws_the_warning_about_markers(tmp_path, capsys):
    rows = [f"2021-05-2{n},{value}" for n, value in enumerate([1.5, -200, -200, 3.5])]
    (path := tmp_path / "a.csv").write_text("\n".join(["date,ozone", *rows]))
    main(["train", "series", "--data", str(path), "--out", str(tmp_path)])
    assert "pass --missing -200" in capsys.readouterr().err
