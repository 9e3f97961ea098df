"""Writing a result's report."""

from pathlib import Path

from pyglmsens.base.output import FilePath, written_whole
from pyglmsens.present.study_report import study_page
from pyglmsens.present.validation_report import validation_page
from pyglmsens.study.study import Study
from pyglmsens.verify.studies import of_study
from pyglmsens.verify.validation import Validation


def write_report(
    result: Study | Validation, path: FilePath, validation: Validation | None = None, n_jobs: int | None = None
) -> Path:
    if isinstance(result, Study) and validation is not None:
        validation = of_study(validation, result)
    with written_whole(path, result.sources) as scratch:
        page = study_page(result, validation, n_jobs) if isinstance(result, Study) else validation_page(result)
        scratch.write_text(page, "utf-8")
    return Path(path)
