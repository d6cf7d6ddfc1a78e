"""From a publisher's RTP packets to whole frames: reordering, NACK and simulcast."""
