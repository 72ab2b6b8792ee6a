"""Scripts that measure the package. Run them from the root of the checkout."""
