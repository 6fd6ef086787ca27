"""The machinery behind ./dev. It runs on a bare Python 3, with the standard library alone."""
