"""Episodes, and the lessons that they teach: judge, distil, consolidate and recall."""
