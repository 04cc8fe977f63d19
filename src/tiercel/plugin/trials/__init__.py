"""`@pytest.mark.trials`: runs a test several times, and gives it one verdict."""
