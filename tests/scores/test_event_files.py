import struct

from hypothesis import given
from hypothesis import strategies as st

from autolab.scores.event_files import EventFile


def record(event):
    return struct.pack("<Q", len(event)) + b"crc!" + event + b"crc!"


def scalar(step, value):
    inner = b"\x0a\x04loss\x15" + struct.pack("<f", value)
    return record(b"\x10" + bytes([step]) + b"\x2a\x0d\x0a\x0b" + inner)


START = record(b"\x09" + struct.pack("<d", 100))
WHOLE = START + scalar(1, 0.5) + scalar(2, 0.25)


@given(st.lists(st.integers(0, len(WHOLE))))
def test_a_growing_file_gives_each_value_once_wherever_it_is_cut(tmp_path_factory, cuts):
    path, seen = tmp_path_factory.getbasetemp() / "growing", []
    file = EventFile(path, not_before=99)
    for cut in [*sorted(cuts), len(WHOLE)]:
        path.write_bytes(WHOLE[:cut])
        seen += [(value.name, value.printed, value.step) for value in file.new_values()]
    assert seen == [("loss", "0.5", "1"), ("loss", "0.25", "2")]
    assert list(EventFile(path, not_before=101).new_values()) == []


@given(st.binary(max_size=60))
def test_a_damaged_event_does_not_hide_those_after_it(tmp_path_factory, noise):
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(START + record(noise) + scalar(2, 0.25))
    assert list(EventFile(path, not_before=99).new_values())[-1].printed == "0.25"
