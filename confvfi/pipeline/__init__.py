"""The live pipeline: analysis, timeline, render jobs and pacer. Start reading at `core`."""
