"""Finds and runs a repository's tests through pytest, versions 4 to 9."""
