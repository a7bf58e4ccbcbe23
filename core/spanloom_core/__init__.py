"""Settings, stores and access rules shared by every role of the platform."""
