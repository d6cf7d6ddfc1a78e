"""What filling a file did."""

from dataclasses import dataclass, field

from confvfi.media.regions import Box

_ONE_SPELL_SECONDS = 2.0  # repairs closer than this count as one
_LISTED = 10


@dataclass
class TileRepair:
    """A spell in which one tile was choppy or frozen. Times are seconds from the first frame."""

    x: int
    y: int
    width: int
    height: int
    start: float
    end: float
    frames: int = 0

    def describe(self) -> str:
        place = f"{self.width}x{self.height} at {self.x},{self.y}"
        return f"Tile {place}: {self.frames} frames repaired, {self.start:.1f} to {self.end:.1f} s"


@dataclass
class Summary:
    """Every output frame is real, interpolated, predicted or held."""

    model: str
    device: str
    fps: float
    input_frames: int = 0
    output_frames: int = 0
    real: int = 0
    interpolated: int = 0
    predicted: int = 0
    held: dict[str, int] = field(default_factory=dict)  # by reason
    gaps_found: int = 0
    gaps_filled: int = 0
    freezes: int = 0
    repeats_replaced: int = 0
    tiles: list[TileRepair] = field(default_factory=list)
    seconds_taken: float = 0.0
    damaged: bool = False
    notes: list[str] = field(default_factory=list)

    def note_repair(self, tile: Box, seconds: float) -> None:
        place, seconds = (tile.left, tile.top, tile.width, tile.height), round(seconds, 3)
        own = (r for r in reversed(self.tiles) if (r.x, r.y, r.width, r.height) == place)
        repair = next(own, None)
        if repair is None or abs(seconds - repair.end) > _ONE_SPELL_SECONDS:
            self.tiles.append(repair := TileRepair(*place, seconds, seconds))
        repair.end = seconds
        repair.frames += 1

    def describe(self) -> str:
        made = [f"{self.real} real", f"{self.interpolated} interpolated"]
        if self.predicted:
            made.append(f"{self.predicted} predicted")
        made += [f"{count} held ({why.replace('_', ' ')})" for why, count in self.held.items()]
        gaps = f"Gaps: {self.gaps_found} found, {self.gaps_filled} filled"
        if self.freezes:
            gaps += f"; {self.freezes} were freezes, with {self.repeats_replaced} repeated frames"
        tiles = [repair.describe() for repair in self.tiles[:_LISTED]]
        if len(self.tiles) > _LISTED:
            tiles.append(f"and {len(self.tiles) - _LISTED} more, which --json lists")
        return "\n".join(
            [
                f"Frames: {self.input_frames} in, {self.output_frames} out at {self.fps:.5g} fps: "
                + ", ".join(made),
                gaps,
                *tiles,
                f"Time: {self.seconds_taken:.1f} s with {self.model} on {self.device}",
            ]
        )
