import random

import pytest

from autolab.climbs.experiments.rules.ranks import with_one_inserted
from autolab.climbs.models import Job
from tests.support.lab import ok, refusal

PEOPLE = Job.RANK_OF_PEOPLE


@pytest.mark.parametrize("seed", range(5))
def test_after_any_moves_the_ranks_give_the_order_that_was_asked_for(seed):
    chance = random.Random(seed)
    queue = sorted((chance.choice([PEOPLE, PEOPLE, 0, 0, -1]), age) for age in range(9))
    for _ in range(100):
        _, moved = queue.pop(chance.randrange(9))
        ages, index = [age for _, age in queue], chance.randrange(9)
        ages.insert(index, moved)
        queue = list(zip(with_one_inserted([rank for rank, _ in queue], index, PEOPLE), ages, strict=True))
        assert sorted(queue) == queue


def names(lab):
    return "".join(job["name"] for job in ok(lab.api.get(f"{lab.route}queue/")))


def test_experiments_run_in_the_order_that_a_person_gave_them(lab):
    jobs = {name: lab.submit({f"{name}.txt": name}, name=name) for name in "abcd"}
    moves = [("a", {"place": 99}), ("d", {"place": 2}), ("b", {"after": jobs["c"]["id"][:8]})]
    orders = []
    for name, where in [*moves, ("a", {"before": jobs["c"]["id"]})]:
        orders.append("".join(job["name"] for job in ok(lab.post(f"jobs/{jobs[name]['id']}/move/", **where))))
    assert orders == ["bcda", "bdca", "dcba", "dacb"]
    lab.run_one()
    assert names(lab) == "acb"
    assert "not in the queue" in refusal(lab.post(f"jobs/{jobs['a']['id']}/move/", after=jobs["d"]["id"]))
    assert "itself" in refusal(lab.post(f"jobs/{jobs['a']['id']}/move/", after=jobs["a"]["id"]))
    assert "exactly one" in refusal(lab.post(f"jobs/{jobs['a']['id']}/move/"))
    assert names(lab) == "acb"


def test_a_persons_new_idea_still_goes_ahead_of_the_agents_reordered_ones(lab):
    first, *_ = (Job.objects.create(climb=lab.climb, origin="agent", name=name) for name in "xyz")
    ok(lab.post(f"jobs/{first.id}/move/", place=2))
    ok(lab.post("jobs/", idea="Mine.", name="p"))
    Job.objects.create(climb=lab.climb, origin="agent", name="n")
    assert names(lab) == "pyxzn"
