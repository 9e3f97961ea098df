import re
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from pyglmsens.r import installation


@pytest.mark.live_r
def test_a_talkative_profile_is_not_taken_for_a_version(tmp_path, monkeypatch):
    (tmp_path / "profile.R").write_text('cat("Welcome back to R 9.9")')
    monkeypatch.setenv("R_PROFILE_USER", str(tmp_path / "profile.R"))
    found = {part.name: part.version for part in installation.find_parts()}
    assert re.fullmatch(r"\d\.\d+\.\d+", found["R"])
    assert re.fullmatch(r"\d\.[\d.]+", found["glmnet"])


def test_on_windows_r_is_found_through_the_registry(tmp_path, monkeypatch):
    def open_key(hive, key):
        if (hive, key) != ("machine", r"Software\R-core\R"):
            raise FileNotFoundError
        return nullcontext({"InstallPath": (str(tmp_path), 1)})

    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="user", HKEY_LOCAL_MACHINE="machine", OpenKey=open_key, QueryValueEx=dict.get
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    monkeypatch.setattr(installation, "sys", SimpleNamespace(platform="win32", prefix=str(tmp_path)))
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    assert installation.r_home() == tmp_path


@pytest.mark.live_r
def test_starting_r_keeps_the_programs_own_handler_for_ctrl_c():
    script = (
        "import signal; signal.signal(signal.SIGINT, lambda *_: print('mine'))\n"
        "from pyglmsens.r import session; session.versions(); signal.raise_signal(signal.SIGINT)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["mine"]
