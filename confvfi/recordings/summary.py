"""What filling a file did."""

from dataclasses import dataclass, field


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
    seconds_taken: float = 0.0
    damaged: bool = False
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        made = [f"{self.real} real", f"{self.interpolated} interpolated"]
        if self.predicted:
            made.append(f"{self.predicted} predicted")
        made += [f"{count} held ({why.replace('_', ' ')})" for why, count in self.held.items()]
        gaps = f"Gaps: {self.gaps_found} found, {self.gaps_filled} filled"
        if self.freezes:
            gaps += f"; {self.freezes} were freezes, with {self.repeats_replaced} repeated frames"
        return "\n".join(
            [
                f"Frames: {self.input_frames} in, {self.output_frames} out at {self.fps:.5g} fps: "
                + ", ".join(made),
                gaps,
                f"Time: {self.seconds_taken:.1f} s with {self.model} on {self.device}",
            ]
        )
