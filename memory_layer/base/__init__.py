"""Small things that every other package needs: errors, units, files and text."""
