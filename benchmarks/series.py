"""`read_series`, told nothing, against `pandas.read_csv` with the right options."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import race, ratio
from dataloader_nb.datasets import read_series

ROWS = 1_000_000
ISO = "%Y-%m-%d %H:%M:%S"
# For each file: the formats of a time and of a number, the separator, and the decimal mark.
STYLES = {
    "plain": (ISO, "{:.2f}", ",", "."),
    "semicolons and decimal commas": (ISO, "{:.2f}", ";", ","),
    "day-first dates": ("%d.%m.%Y %H:%M", "{:.2f}", ";", ","),
    "quoted thousands": (ISO, '"{:,.2f}"', ",", "."),
}


def write(path, times, values, dates, number, sep, decimal):
    columns = [[number.format(v).replace(".", decimal) for v in column] for column in values.T]
    rows = map(sep.join, zip(times.strftime(dates), *columns, strict=True))
    path.write_text("\n".join([sep.join(["time", "a", "b"]), *rows, ""]))


def told(path, dates, number, sep, decimal):
    marks = {"decimal": decimal, "thousands": "," if "," in number else None}
    form = "ISO8601" if dates == ISO else dates  # much the faster way to say it
    frame = pd.read_csv(path, sep=sep, parse_dates=["time"], date_format=form, **marks)
    return frame["time"].to_numpy(), frame[["a", "b"]].to_numpy()


def untold(path):
    series = read_series(path)
    return series.times, series.values


def main():
    times = pd.date_range("2020-01-01", periods=ROWS, freq="min")
    values = np.random.default_rng(0).normal(5000, 1000, (ROWS, 2)).round(2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "series.csv")
        for name, style in STYLES.items():
            write(path, times, values, *style)
            runs = {"read_series": partial(untold, path), "pandas": partial(told, path, *style)}
            ratio(race(f"{ROWS:,} rows: {name}", runs, rounds=3), "read_series", "pandas")
            for found_times, found_values in (run() for run in runs.values()):
                np.testing.assert_array_equal(found_times, times)
                np.testing.assert_allclose(found_values, values, rtol=1e-15)


if __name__ == "__main__":
    main()
