"""Statistical tests of samples. They can refute a claim, and never establish one."""
