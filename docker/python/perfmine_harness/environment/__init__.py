"""Resolves dependencies, installs them into a layer, and builds a tree on top of it."""
