"""`make bench`. Speed and memory targets live here, and never in the tests."""
