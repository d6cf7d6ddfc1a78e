"""What aiortc's senders hear from a viewer, and what they tell it of the time."""

from collections.abc import Callable
from contextlib import suppress

from aiortc import RTCRtpSender, clock, rtp

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.common.timers import now
from confvfi_server.rtc.hooks.patching import overhear, override
from confvfi_server.stream.egress.reception import Reception, Receptions

_FIR_ENTRY = 8  # bytes, of which the first four are an SSRC


def on_key_frame_request(sender: RTCRtpSender, callback: Callable[[], None]) -> None:
    """Hear a viewer's PLI or FIR, which aiortc would only pass to an encoder of its own.

    Call it before the sender starts.
    """

    def address(packet: rtp.AnyRtcpPacket) -> None:
        """aiortc routes by a field that a FIR leaves at 0 (RFC 5104, section 4.3.1.2)."""
        if isinstance(packet, rtp.RtcpPsfbPacket) and packet.fmt == rtp.RTCP_PSFB_FIR:
            entries = range(0, len(packet.fci), _FIR_ENTRY)
            if sender._ssrc in (int.from_bytes(packet.fci[at : at + 4]) for at in entries):
                packet.media_ssrc = sender._ssrc

    override(sender, "_send_keyframe", callback)
    # Bundling may give the sender another transport before it starts.
    overhear(
        sender, "send", lambda _: overhear(sender.transport._rtp_router, "route_rtcp", address)
    )


def on_reception_report(
    sender: RTCRtpSender,
    estimate: Callable[[int], None],
    reception: Callable[[Reception], None],
    requested: Callable[[int], None],
) -> None:
    """Hear a viewer's bandwidth estimate, how its link fares, and how many packets it asks for."""
    receptions = Receptions()

    def hear(packet: rtp.AnyRtcpPacket) -> None:
        if isinstance(packet, rtp.RtcpRrPacket | rtp.RtcpSrPacket):
            for report in packet.reports:
                counts = report.highest_sequence, report.packets_lost, _round_trip(report)
                if report.ssrc == sender._ssrc and (summary := receptions.add(*counts, now())):
                    reception(summary)
        elif isinstance(packet, rtp.RtcpRtpfbPacket):
            requested(len(packet.lost))
        elif isinstance(packet, rtp.RtcpPsfbPacket) and packet.fmt == rtp.RTCP_PSFB_APP:
            with suppress(ValueError):  # another application's message
                estimate(rtp.unpack_remb_fci(packet.fci)[0])

    overhear(sender, "_handle_rtcp_packet", hear)


def correct_sender_reports(sender: RTCRtpSender, elapsed: Callable[[], int | None]) -> None:
    """aiortc reports a frame as due when it happened to leave, so jitter reaches the lip sync.

    `elapsed` tells how far the track's own clock has run past the last frame sent, if it knows.
    """

    def correct(packets: list[rtp.AnyRtcpPacket]) -> None:
        if isinstance(packets[0], rtp.RtcpSrPacket) and (ticks := elapsed()) is not None:
            last = vars(sender)["_RTCRtpSender__rtp_timestamp"]
            packets[0].sender_info.rtp_timestamp = (last + ticks) % 2**32

    overhear(sender, "_send_rtcp", correct)


def _round_trip(report: rtp.RtcpReceiverInfo) -> int | None:
    """A report counts in 65,536ths of a second, from the last sender report that got through."""
    units = rtp_step(report.lsr + report.dlsr, clock.current_ntp_time() >> 16)
    return max(0, units * CLOCK_RATE >> 16) if report.lsr else None
