import pytest

from pyglmsens.r import session


@pytest.fixture
def plant(monkeypatch):
    """Put a fault between the bridge and one of R's functions, in what is sent or in what comes back."""

    def planted(function, *, sent=lambda arguments: arguments, returned=lambda found: found, times=None):
        call, calls = session.call, []

        def faulty(name, arguments):
            if function not in (name, None) or len(calls) == times:
                return call(name, arguments)
            calls.append(name)
            return returned(call(name, sent(arguments)))

        monkeypatch.setattr(session, "call", faulty)

    return planted
