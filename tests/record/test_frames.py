from agentscope.record.bpf.collector.protocol import FRAME_HEADER, Frame, take_frames

FRAMES = [(Frame.EVENTS, b"events"), (Frame.READY, b""), (Frame.PACE, b"null")]
SENT = b"".join(FRAME_HEADER.pack(frame, len(body)) + body for frame, body in FRAMES)


def test_frames_are_whole_wherever_a_read_ends():
    for cut in range(len(SENT) + 1):
        received = bytearray(SENT[:cut])
        frames = take_frames(received)
        received += SENT[cut:]
        assert (frames + take_frames(received), received) == (FRAMES, b"")
