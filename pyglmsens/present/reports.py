"""Writing a result's report."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pyglmsens.base.output import FilePath, written_whole
from pyglmsens.present.joint_report import joint_page
from pyglmsens.present.study_report import study_page
from pyglmsens.present.validation_report import validation_page
from pyglmsens.study.several import Studies
from pyglmsens.study.study import Study
from pyglmsens.verify.studies import of_study
from pyglmsens.verify.validation import Validation


def _write(path: FilePath, sources: Iterable[str], page: Callable[[], str]) -> Path:
    with written_whole(path, sources) as scratch:  # which checks the destination before the slow part
        scratch.write_text(page(), "utf-8")
    return Path(path)


def write_study_report(study: Study, path: FilePath, title: str | None, validation: Validation | None) -> Path:
    checked = None if validation is None else of_study(validation, study)
    return _write(path, study.sources, lambda: study_page(study, title, checked))


def write_joint_report(studies: Studies, path: FilePath, title: str | None) -> Path:
    return _write(path, studies.sources, lambda: joint_page(studies, title))


def write_report(validation: Validation, path: FilePath) -> Path:
    return _write(path, validation.sources, lambda: validation_page(validation))
