"""What the adapters share: JSON topics, message definitions, parameters and DDS settings."""
