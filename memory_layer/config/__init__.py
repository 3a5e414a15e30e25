"""The configuration file, made of each part's own settings, and checked whole."""
