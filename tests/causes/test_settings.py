from diag._causes.cause import LIKELY, Fault
from diag._causes.settings import settings_behind
from diag._model.diagnosis import Subject
from diag._model.source import Source
from diag._readers.settings import read_settings
from diag._state.state import State


def test_quotes_the_definition_in_force_of_the_setting_that_the_fix_names():
    lines = ["CONDOR_VIEW_HOST = old", "CONDOR_HOST = head", "CONDOR_VIEW_HOST = view"]
    state = State()
    state.feed(read_settings(Source("50-site.conf"), lines, "htcondor"))
    subject = Subject(process="condor_collector")
    fault = Fault(about="", summary="", confidence=LIKELY, evidence=[], subject=subject)
    assert [quote.record.line for quote in settings_behind(state, "self-message-loop", fault)] == [
        3
    ]
    assert settings_behind(state, "deadlock", fault) == []
