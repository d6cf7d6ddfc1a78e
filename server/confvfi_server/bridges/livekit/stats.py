"""The SDK's statistics of a camera and of its copy."""

from livekit import rtc

from confvfi_server.bridges.progress import NotLive

POLL_SECONDS = 0.5


def track_of(publication: rtc.RemoteTrackPublication) -> rtc.Track:
    if not publication.track:
        raise NotLive("The camera has left, or its owner does not let the bridge subscribe")
    return publication.track


async def inbound_stats(publication: rtc.RemoteTrackPublication) -> rtc.stats.InboundRtpStreamStats:
    """All zero until the first packet."""
    reports = await track_of(publication).get_stats()
    found = (report.inbound_rtp.inbound for report in reports if report.HasField("inbound_rtp"))
    return next(found, rtc.stats.InboundRtpStreamStats())


async def round_trip(track: rtc.Track) -> float:
    """To the server, in seconds."""
    reports = await track.get_stats()
    return max(
        (report.candidate_pair.candidate_pair.current_round_trip_time for report in reports),
        default=0,
    )
