"""OpenVINO, without its telemetry."""

import sys

# Importing openvino imports its converter, which reports to an outside server. It carries on
# without the converter if that import fails, and None here makes it fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

__all__ = ["openvino"]
