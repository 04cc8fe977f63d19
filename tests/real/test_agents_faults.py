"""Each fault of the fake, alone. tests/acp tries them in groups, which is quicker."""

import pytest

from tests.acp.checking import check_fake, failed
from tiercel.acp.fake.faults import FAULTS


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_trips_its_rule(project, fault):
    outcome, (rule, _) = check_fake(project, fault, options=["--timeout", "15s"]), FAULTS[fault]
    assert rule in failed(outcome) if rule else not failed(outcome), outcome
    assert not project.processes()


def test_an_agent_that_cannot_abort_its_work_breaks_only_a_should(project):
    outcome = check_fake(project, "slow-cancel")
    assert (outcome.code, failed(outcome)) == (0, {"CANCEL-003"}), outcome
    assert "kept going until its work had finished" in outcome.checks["ACP-CANCEL-003"]["message"]
