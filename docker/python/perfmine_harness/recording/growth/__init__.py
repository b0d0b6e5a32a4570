"""Ways to replace a program's literals by larger or more numerous inputs. Each is a guess, which trials check."""
