from hypothesis import given
from hypothesis import strategies as st

from autolab.node_agent.masking import Masker

SECRETS = st.lists(st.text("ab\n", min_size=6, max_size=9), min_size=1, max_size=3)


@given(SECRETS, st.data())
def test_however_a_log_is_written_and_read_what_is_sent_is_the_whole_of_it_masked(tmp_path_factory, secrets, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*secrets, "a", "b", " ", "\n"]), max_size=12))).encode()
    masker, log, sent, written = Masker(secrets), tmp_path_factory.getbasetemp() / "masked.log", b"", 0
    while written < len(text):
        written += data.draw(st.integers(1, 10))
        log.write_bytes(text[:written])
        sent += masker.read(log, len(sent), data.draw(st.integers(1, 20)), is_growing=True)
    sent += masker.read(log, len(sent), 1000) if text else b""
    assert sent == masker.mask(text)
    assert len(sent) == len(text)
    assert not any(secret.encode() in sent for secret in secrets)


def test_each_line_of_a_secret_is_masked_and_so_is_one_that_was_cut_off():
    masker = Masker(["first-line\nsecond-line", "hf_abcdefghijklmnopqrstuvwxyz"])
    assert masker.mask(b"[0] first-line\n[0] second-line") == b"[0] **********\n[0] ***********"
    assert masker.within({"unmet": ["key was hf_abcdefghijklm…"], "score": 1}) == {
        "unmet": ["key was ****************…"],
        "score": 1,
    }
