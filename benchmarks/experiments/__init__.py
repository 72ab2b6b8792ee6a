"""The experiments behind every quality figure in the manual."""
