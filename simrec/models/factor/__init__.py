"""Models that learn a vector for each user and each item, and the training loop that they share."""
