"""What perfmine runs inside a Python sandbox. Standard library only, Python 3.8 and later."""
