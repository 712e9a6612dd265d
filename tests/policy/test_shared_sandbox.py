import tpet
from tpet.episode.baselines import controller_named
from tpet.episode.bench import Bench, Traffic, play
from tpet.scenario.rules import Rules


def test_two_policies_on_one_thread_keep_their_own_code():
    bench = Bench([tpet.load_scenario("single", duration=300)], Rules(), None)
    first, second = controller_named("fixed-time"), controller_named("longest-queue")
    with bench.episode(Traffic()) as episode:
        decide = first.start(episode.control, 0)
        second.start(bench.control(0), 0)
        episode.run(decide)
        assert episode.metrics() == play(bench, first, Traffic())
