"""What the commands that call models say and check before money is spent."""

import json
from pathlib import Path

from cogsuite.runs.meter import Forecast, Meter


def make_meter(cache: Path | None, token_cap: int | None) -> Meter:
    if token_cap and not cache:
        raise ValueError("a capped run resumes from the replies that it kept; add --cache DIR")
    return Meter(cache, token_cap)


def show_forecast(forecast: Forecast, as_json: bool = False) -> None:
    calls, read, written, cached = forecast
    if as_json:
        print(json.dumps(forecast._asdict(), indent=2))
        return
    print(f"{calls:,} calls to make, and {cached:,} replies in the cache.")
    if calls:
        most = f", and at most {written:,} output tokens" if written else ""
        print(f"About {read:,} input tokens{most}.")
        print("Retries add calls, and a model's own speech and notes lengthen later prompts.")
