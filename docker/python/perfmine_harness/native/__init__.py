"""Tells which compiled functions run, by breakpoints in the watching process's own memory. No build is instrumented."""
