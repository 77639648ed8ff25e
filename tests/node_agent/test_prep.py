from autolab.common.git import Entry
from autolab.node_agent.prep import PrepKeys, SharedPrep


def test_the_calls_of_the_first_release_still_tell_whether_prep_serves_every_slot(tmp_path):
    shared = SharedPrep(tmp_path / "prep.json")
    keys, edited = (PrepKeys.of("python get.py", {"get.py": Entry("100644", blob, 1)}, {}) for blob in "ab")
    shared.remember(keys, left_tree_alone=True)
    assert (shared.serves_every_slot(keys), shared.serves_every_slot(edited)) == (True, False)
    shared.remember(keys, left_tree_alone=False)
    assert (shared.is_current(keys), shared.serves_every_slot(keys)) == (True, False)
