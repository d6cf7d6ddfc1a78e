"""The suites of `confvfi bench` that run the whole relay."""
