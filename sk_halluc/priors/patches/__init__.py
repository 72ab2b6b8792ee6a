"""The algebra of overlapping Gaussian patches, which the neighbour and mixture priors share."""
