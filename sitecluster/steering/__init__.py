"""What the engine, its checks and the features share: the settings, the sites and the requests in flight."""
