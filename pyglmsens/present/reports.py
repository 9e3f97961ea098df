"""Writing a result's report."""

from pathlib import Path

from pyglmsens.analysis.validation import Validation
from pyglmsens.core.output import FilePath, written_whole
from pyglmsens.core.result import Reported
from pyglmsens.present.validation_report import validation_page


def write_report(result: Reported, path: FilePath) -> Path:
    assert isinstance(result, Validation)
    with written_whole(path, [result.source]) as scratch:
        scratch.write_text(validation_page(result), "utf-8")
    return Path(path)
