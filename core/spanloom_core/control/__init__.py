"""The control database: projects, keys and everything else that people edit."""
