import pytest

from cardiopipe.bodynet.frames import FRAME_BYTES, Link
from cardiopipe.core.bodynet import FRAME_BITS


def test_a_frame_carries_its_reading_once():
    link = Link()
    first, second = link.seal(7, 1, True, 97.5), link.seal(8, 1, False, 97.5)
    assert 8 * (len(first) + 9) == FRAME_BITS == 376
    assert (first[5], second[5]) == (0b00, 0b01)
    assert first[18:22] != second[18:22], "a repeated nonce would give equal readings equal ciphertext"
    assert [link.open(frame) for frame in (first, first, second, first)] == [
        97.5,
        "replayed",
        97.5,
        "replayed",
    ]


def test_any_flipped_bit_is_rejected_and_does_not_lock_out_the_real_frame():
    link = Link()
    frame = link.seal(7, 2, False, 60.0)
    altered = [(int.from_bytes(frame) ^ 1 << bit).to_bytes(FRAME_BYTES) for bit in range(8 * FRAME_BYTES)]
    assert {link.open(each) for each in [*altered, frame[:-1], b""]} == {"tampered"}
    assert link.open(frame) == pytest.approx(60)


def test_each_hub_has_a_key_of_its_own():
    assert Link().open(Link().seal(1, 0, False, 60.0)) == "tampered"
