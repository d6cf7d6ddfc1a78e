"""The network suite of `confvfi bench`: whole calls over links that misbehave."""
