"""The demo call's pages, rooms and socket."""
