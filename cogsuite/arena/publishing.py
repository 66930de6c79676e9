"""A finished arena run as JSON, CSV and an HTML report."""

from cogsuite.arena.folder import Folder
from cogsuite.arena.report import write_report
from cogsuite.arena.sheets import write_sheets
from cogsuite.arena.statistics import summarise
from cogsuite.core.episode import Json


def publish(folder: Folder) -> Json:
    """Writes all three into the run's folder, and returns what `results.json` holds."""
    results = summarise(folder)
    folder.write_results(results)
    write_sheets(folder, results)
    write_report(folder, results)
    return results
