"""Every use of aiortc's and aioice's private parts. Each hook has a test, and aiortc is pinned."""

from confvfi_server.rtc.hooks.datagrams import receive_directly, take_socket
from confvfi_server.rtc.hooks.negotiation import (
    accept_all_h264_profiles,
    accept_all_payload_types,
    accept_full_intra_requests,
    accept_layer_names,
    accept_loss_protection,
    accept_vp9_and_av1,
    profile_number,
    usable_codecs,
)
from confvfi_server.rtc.hooks.packets import send_from
from confvfi_server.rtc.hooks.receiving import (
    ask_for_key_frame,
    describe_sources,
    on_sender_report,
    tap_audio,
    tap_video,
)
from confvfi_server.rtc.hooks.sending import (
    correct_sender_reports,
    on_key_frame_request,
    on_reception_report,
)
from confvfi_server.rtc.hooks.timing import tap_timestamps
from confvfi_server.rtc.hooks.transport import (
    PlainTransport,
    adopt_socket,
    gather_with,
    outlive_consent,
    packets_heard,
)

__all__ = [
    "PlainTransport",
    "accept_all_h264_profiles",
    "accept_all_payload_types",
    "accept_full_intra_requests",
    "accept_layer_names",
    "accept_loss_protection",
    "accept_vp9_and_av1",
    "adopt_socket",
    "ask_for_key_frame",
    "correct_sender_reports",
    "describe_sources",
    "gather_with",
    "on_key_frame_request",
    "on_reception_report",
    "on_sender_report",
    "outlive_consent",
    "packets_heard",
    "profile_number",
    "receive_directly",
    "send_from",
    "take_socket",
    "tap_audio",
    "tap_timestamps",
    "tap_video",
    "usable_codecs",
]
