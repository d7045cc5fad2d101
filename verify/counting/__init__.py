"""The exact distribution of a sampler that was read, by counting its random inputs."""
