"""What is done with scores: comparing, explaining, validating and the papers' studies."""
