"""A trained model made ready to run on a device."""
