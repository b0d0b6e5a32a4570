"""What every ecosystem runs on the image's own Python. None of it loads the repository's code."""
