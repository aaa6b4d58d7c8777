"""Time series as their publishers wrote them. The files are not ours to ship."""

import json
from pathlib import Path

import numpy as np
import pytest

from dataloader_nb.datasets import read_series

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "messy"
# For each file: its first and last day, and how many columns of numbers it has beside the date.
FILES = {
    "brazil_selic.csv": ("1995-01-02", "2022-10-06", 1),
    "daily-min-temperatures.csv": ("1981-01-01", "1990-12-31", 1),
    "destatis_cpi.csv": ("1991-01-01", "2021-12-01", 3),
    "fred_wti.csv": ("1986-01-02", "2018-11-13", 1),
    "google_trends.csv": ("2020-03-08", "2021-02-28", 3),
    "monthly-sunspots.csv": ("1749-01-01", "1983-12-01", 1),
    "montreal_bikes.csv": ("2012-01-01", "2012-11-05", 7),
    "nasa_gistemp.csv": ("1880-01-01", "2022-01-01", 18),
    "scripps_co2.csv": ("1958-01-01", "2020-12-01", 6),
}

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs ../shared/data/messy")


@pytest.mark.parametrize("name", FILES)
def test_a_published_file_gives_its_known_figures(name):
    answer = json.loads((FOLDER / "answers.json").read_text())[name]
    series = read_series(FOLDER / name, columns=[answer["column"]], missing=[-99.99])
    assert series.values.shape == (answer["rows"], 1)
    present = series.values[~np.isnan(series.values)]
    assert len(present) == answer["rows"] - answer["missing"]
    assert present.sum() == pytest.approx(answer["sum"], abs=1e-6)
    assert (present[0], present[-1]) == (answer["first"], answer["last"])


@pytest.mark.parametrize("name", FILES)
def test_its_dates_and_its_columns_are_found(name):
    series = read_series(FOLDER / name, missing=[-99.99])
    first, last = series.times[[0, -1]].astype("datetime64[D]").astype(str)
    assert (first, last, len(series.names)) == FILES[name]
    assert (series.times[1:] > series.times[:-1]).all()


def test_a_marker_that_is_not_named_draws_a_warning():
    with pytest.warns(UserWarning, match=r"missing=\[-99.99\]"):
        read_series(FOLDER / "scripps_co2.csv", columns="CO2")
