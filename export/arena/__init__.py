"""A finished arena run as JSON, CSV and an HTML report."""

import json

from cogsuite.arena import Folder, summarise
from cogsuite.episode import Json
from cogsuite.files import write_text
from export.arena.report import write_report
from export.arena.sheets import write_sheets


def publish(folder: Folder) -> Json:
    """Writes all three into the run's folder, and returns what `results.json` holds."""
    results = summarise(folder)
    write_text(folder.path / "results.json", json.dumps(results, indent=2, allow_nan=False))
    write_sheets(folder, results)
    write_report(folder, results)
    return results
