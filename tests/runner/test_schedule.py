from hypothesis import given
from hypothesis import strategies as st

from tiercel.config.tables import Layer
from tiercel.runner.schedule import Schedule


@given(st.data(), st.integers(1, 8), st.sampled_from([None, 1, 2]))
def test_every_layer_runs_once_after_its_needs_and_apart_from_its_lock(data, size, jobs):
    layers = {}
    for name in map(str, range(size)):
        needs = data.draw(st.sets(st.sampled_from(list(layers)))) if layers else ()
        layers[name] = Layer("true", needs=tuple(needs), lock=data.draw(st.sampled_from([None, "x", "y"])))
    schedule, done = Schedule(layers, jobs, lambda _: ()), []
    while True:
        while name := schedule.start_next():
            assert set(layers[name].needs) <= set(done)
        if not schedule.running:
            break
        locks = [layers[name].lock for name in schedule.running if layers[name].lock]
        assert len(locks) == len(set(locks))
        assert len(schedule.running) <= (jobs or size)
        done.append(data.draw(st.sampled_from(sorted(schedule.running))))
        schedule.finish(done[-1])
    assert sorted(done) == sorted(layers)
