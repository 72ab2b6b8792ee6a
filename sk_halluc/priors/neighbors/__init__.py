"""Search the training images for similar patches, and treat those as a local Gaussian."""
