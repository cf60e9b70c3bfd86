"""What a bad link does to a stream never shows in a frame."""

from functools import cache

import pytest
from cameras import KEY_EVERY, datagrams, is_undamaged, number_of
from hypothesis import given
from hypothesis import strategies as st

from groundstation.messages import VideoPacket, decode
from groundstation.video.coding import Decoder
from groundstation.video.packets import START_CODE, Packetiser
from groundstation.video.rtp import Assembler
from groundstation.video.sources import PromptArrival

COUNT = 30
STREAMS = [("h264", ""), ("h264", "slices=4"), ("h264", "intra-refresh=1"), ("h264", "8x8dct=1"), ("hevc", "")]


@cache
def sent(codec, parameters=""):
    return datagrams(codec, COUNT, parameters)


def assembled(arriving):
    assembler = Assembler()
    return [coded for datagram in arriving for coded in assembler.add(datagram, 1.0)]


def shown(packets):
    pictures = [each.frame.to_ndarray(format="rgb24") for each in map(Decoder().decode, packets) if each]
    assert all(map(is_undamaged, pictures))
    return [number_of(pixels) for pixels in pictures]


def flat(frames):
    return [datagram for frame in frames for datagram in frame]


@pytest.mark.parametrize("stream", STREAMS)
def test_each_frame_is_shown_as_soon_as_its_last_datagram_comes(stream):
    assert shown(assembled(flat(sent(*stream)[:7]))) == list(range(7))


@given(st.sampled_from(STREAMS), st.randoms(use_true_random=False))
def test_lost_doubled_and_swapped_datagrams_never_give_a_damaged_frame(stream, random):
    early, late = flat(sent(*stream)[:8]), flat(sent(*stream)[8:])
    for _ in range(random.randint(1, 3)):
        at, burst = random.randrange(len(early) - 1), random.randint(1, 8)
        early[at : at + burst] = random.choice([[], early[at : at + burst] * 2, early[at : at + burst][::-1]])
    assert shown(assembled(early + late))[-1] == COUNT - 1


@pytest.mark.parametrize("stream", STREAMS)
def test_a_frame_that_a_server_dropped_hides_those_that_build_on_it(stream):
    packets, packetiser = assembled(flat(sent(*stream))), Packetiser(stream[0])
    numbers = shown(packetiser.pack(coded.packet.data, 0) for coded in packets[:3] + packets[4:])
    assert numbers[:3] == [0, 1, 2] and numbers[3] >= KEY_EVERY and numbers[-1] == COUNT - 1


def test_a_second_sender_on_the_port_is_ignored():
    mixed = [each for pair in zip(sent("h264"), sent("hevc"), strict=True) for each in flat(pair)]
    assert shown(assembled(mixed)) == list(range(COUNT))


@given(st.sampled_from(STREAMS), st.lists(st.binary(max_size=30), max_size=20), st.integers(0, 14))
def test_no_datagram_stops_the_receiver(stream, junk, kept_bytes):
    wire = flat(sent(*stream))
    spoiled = [datagram[:kept_bytes] + tail for datagram, tail in zip(wire, junk, strict=False)]
    assembler, decoder = Assembler(), Decoder()
    for datagram in spoiled:
        for coded in assembler.add(datagram, 1.0):
            decoder.decode(coded)
    pictures = [
        decoder.decode(coded) for datagram in flat(sent("h264", "ref=1")) for coded in assembler.add(datagram, 2)
    ]
    assert number_of(pictures[-1].frame.to_ndarray(format="rgb24")) == COUNT - 1


def test_a_key_frame_gets_the_parameter_sets_that_came_only_once():
    key = assembled(flat(sent("h264")))[KEY_EVERY].packet.data
    units = [START_CODE + unit for unit in key.split(START_CODE)[1:]]
    assert not Packetiser("h264").pack(b"".join(units[2:]), 0).packet.key_frame
    assert shown([Packetiser("h264", b"".join(units[:2])).pack(b"".join(units[2:]), 0)]) == [KEY_EVERY]


def test_packets_of_format_1_logs_still_tell_their_key_frames():
    for coded in assembled(flat(sent("h264"))):
        read = decode(coded.packet.model_dump_json(include={"kind", "data"}))
        assert isinstance(read, VideoPacket) and read == coded.packet


def test_frames_that_queued_behind_a_stall_keep_their_age():
    arrival = PromptArrival()
    for number in range(100):
        prompt_s = 50 + number / 30
        stalled_until_s = 52.0 if number > 36 else 0
        assert arrival.of(number / 30, max(prompt_s, stalled_until_s)) == pytest.approx(prompt_s, abs=0.01)
