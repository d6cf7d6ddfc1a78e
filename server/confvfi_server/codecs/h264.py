"""H.264 profiles and parameter sets, as far as a relay needs them (ITU-T H.264, RFC 6184)."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import NamedTuple

START_CODE = b"\0\0\0\1"
IDR, SPS, PPS, DELIMITER = 5, 7, 8, 9  # NAL unit types; those up to IDR are slices
_MAX_SET_SIZE = 1024
_MAX_SETS = 32 + 256
# By profile_idc. A decoder of each also reads what real encoders write for those before it.
_PROFILES = {
    66: "Baseline",
    77: "Main",
    100: "High",
    110: "High 10",
    122: "High 4:2:2",
    244: "High 4:4:4",
}


class ProfileLevel(NamedTuple):
    """The three bytes that begin an SPS, which SDP calls `profile-level-id`."""

    profile: int
    constraints: int
    level: int

    @classmethod
    def parse(cls, text: object) -> "ProfileLevel":
        if not re.fullmatch("[0-9a-fA-F]{6}", str(text)):
            raise ValueError(f"{text} is no profile-level-id")
        return cls(*bytes.fromhex(str(text)))

    @property
    def name(self) -> str:
        return _PROFILES.get(self.profile, f"profile {self.profile}")

    def __str__(self) -> str:
        return bytes(self).hex()

    def decodes(self, stream: "ProfileLevel") -> bool:
        """Levels are not compared: browsers offer 3.1 whatever they can decode."""
        return stream._rank <= self._rank

    @property
    def _rank(self) -> int:
        if self.constraints & 0x80:  # constraint_set0_flag: it keeps to Baseline
            return 0
        return [*_PROFILES, self.profile].index(self.profile)


CONSTRAINED_BASELINE = ProfileLevel.parse("42e01f")
HIGH = ProfileLevel.parse("64001f")


def nal_units(data: bytes) -> list[bytes]:
    return [unit for unit in data.split(START_CODE)[1:] if unit]


def nal_type(unit: bytes) -> int:
    return unit[0] & 0x1F


def profile_level_of(frame: bytes) -> ProfileLevel | None:
    sets = (unit for unit in nal_units(frame) if nal_type(unit) == SPS and len(unit) > 3)
    return next((ProfileLevel(*unit[1:4]) for unit in sets), None)


class ParameterSets:
    """The newest SPS and PPS of each ID. A viewer can start only at a key frame that has them."""

    def __init__(self, sprop: str = "") -> None:
        """`sprop` is the SDP's `sprop-parameter-sets`."""
        self._units: dict[tuple[int, str], bytes] = {}
        for text in sprop.split(","):
            with suppress(ValueError):  # the stream may still bring good ones
                self._learn(nal_units(START_CODE + b64decode(text + "==")))

    def __bool__(self) -> bool:
        return {kind for kind, _ in self._units} == {SPS, PPS}

    def complete(self, frame: bytes) -> bytes:
        """A key frame gains the sets that it lacks. Sets that come with no picture give b""."""
        units = nal_units(frame)
        kinds = {nal_type(unit) for unit in units}
        self._learn(units)
        if IDR in kinds and not kinds >= {SPS, PPS}:
            known = sorted(self._units.values(), key=nal_type)
            units = known + [unit for unit in units if nal_type(unit) not in (SPS, PPS)]
            units.sort(key=lambda unit: nal_type(unit) != DELIMITER)
            return START_CODE.join([b"", *units])
        return b"" if kinds and min(kinds) > IDR else frame

    def _learn(self, units: list[bytes]) -> None:
        for unit in units:
            if (kind := nal_type(unit)) in (SPS, PPS) and len(unit) <= _MAX_SET_SIZE:
                at = 4 if kind == SPS else 1
                bits = "".join(f"{byte:08b}" for byte in unit[at : at + 3])
                key = kind, bits[: 2 * bits.find("1") + 1]  # its ID, in Exp-Golomb code
                if key in self._units or len(self._units) < _MAX_SETS:
                    self._units[key] = unit
